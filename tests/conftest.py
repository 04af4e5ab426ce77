import json
import subprocess
import sys
from pathlib import Path

import pytest


class Command:
    """Runs `regfuzz` as a user would, in a folder of the test's own."""

    program = str(Path(sys.executable).with_name("regfuzz"))

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status):
        done = subprocess.run([self.program, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, status):
        return json.loads(self(*arguments, "--json", status=status).stdout)


@pytest.fixture
def regfuzz(tmp_path):
    return Command(tmp_path)

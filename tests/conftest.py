import json
import os
import shutil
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


def is_installed(name):
    """A program on PATH, or a library that pkg-config knows."""
    if shutil.which(name):
        return True
    return bool(shutil.which("pkg-config")) and subprocess.run(["pkg-config", "--exists", name]).returncode == 0


@pytest.fixture
def need():
    def need(*names):
        if missing := [name for name in names if not is_installed(name)]:
            give_up = pytest.fail if os.environ.get("REGFUZZ_REQUIRE_TOOLS") else pytest.skip
            give_up(f"not installed: {', '.join(missing)}")

    return need


@pytest.fixture(autouse=True)
def _needs(request, need):
    for marker in request.node.iter_markers("needs"):
        need(*marker.args)

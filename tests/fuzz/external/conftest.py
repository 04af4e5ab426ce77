import shlex
import sys

import pytest


@pytest.fixture
def command(tmp_path):
    """Makes a command from a greeting, and the Python statements that it runs for each `request`."""

    def make(statements, greeting='{"version": 1}'):
        lines = [
            "import json, os, signal, subprocess, sys, time",
            "def say(**fields): print(json.dumps({'id': request['id'], **fields}), flush=True)",
            "hello = json.loads(input())",
            f"print({greeting!r}, flush=True)",
            "for request in map(json.loads, sys.stdin):",
            *(f"    {line}" for line in statements.splitlines()),
        ]
        (tmp_path / "command.py").write_text("\n".join(lines))
        return shlex.join([sys.executable, "-I", "-S", str(tmp_path / "command.py")])

    return make

import subprocess
import time
from contextlib import ExitStack

import psutil
import pytest

ALLOCATOR = """
import os, pathlib
from regfuzz.allocator.linear_scan import allocate as correct

def allocate(function, machine):
    '''Files in the working folder switch its bugs on.'''
    families = {instruction.op.family for instruction in function.instructions()}
    for family, error in ("mul", KeyError), ("udiv", IndexError):
        if family in families and os.path.exists(f"{family}.bug"):
            raise error(family)
    if os.path.exists("once.bug"):
        os.remove("once.bug")
        raise ValueError("once")
    if os.path.isdir("pids"):
        pathlib.Path("pids", f"{os.getppid()}-{os.getpid()}").touch()
    return correct(function, machine)
"""


@pytest.fixture
def run(tmp_path):
    """The start of a command line that fuzzes an allocator with the bugs that the test switches on."""
    (tmp_path / "mine.py").write_text(ALLOCATOR)
    return "run", "--allocator", "mine.py:allocate", "--size", "12", "--seed", "1", "--oracle", "checker"


@pytest.fixture
def start(tmp_path):
    """Starts a command, and ends it with the test."""
    with ExitStack() as stack:

        def start(*command, **options):
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), cwd=tmp_path, text=True, **options))
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def wait_for():
    def wait_for(condition):
        patience = time.monotonic() + 120
        while not (result := condition()):
            assert time.monotonic() < patience
            time.sleep(0.05)
        return result

    return wait_for


@pytest.fixture
def wait_for_end(wait_for):
    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda pids: wait_for(lambda: all(map(has_ended, pids)))

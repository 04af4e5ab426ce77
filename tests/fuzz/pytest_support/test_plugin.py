"""The plugin, in a project of a user's own."""

import json
import os
import re
import subprocess
import sys

import pytest

from regfuzz.fuzz.pytest_support.profiles import PROFILES

ALLOCATORS = """
import os
from regfuzz.allocator.linear_scan import allocate as right

def recording(function, machine):
    with open(f"seen-{os.getpid()}", "a") as file:
        print(hash((tuple(each.op.name.encode().hex() for each in function.instructions()), function.types)), file=file)
    return right(function, machine)

def wrong(function, machine):
    return None
"""
PROGRAM = "function -> i64\nentry(a: i64):\n  return a\n"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "mine.py").write_text(ALLOCATORS)

    def run(*arguments, files=None, status, folder=tmp_path):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        environment |= {"PYTHONHASHSEED": "0", "COLUMNS": "500"}
        command = [sys.executable, "-m", "pytest", "-rA", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def take_seen(folder):
    """For each process, the cases that it was given."""
    seen = {path: path.read_text().split() for path in folder.glob("seen-*")}
    for path in seen:
        path.unlink()
    return list(seen.values())


def test_an_unrelated_run_imports_nothing_but_the_hooks(project, tmp_path):
    conftest = "import json, sys\ndef pytest_unconfigure():\n    json.dump(list(sys.modules), open('modules', 'w'))"
    project(files={"test_other.py": "def test_other(): pass", "conftest.py": conftest}, status=0)
    modules = json.loads((tmp_path / "modules").read_text())
    ours = {
        name for name in modules if name.startswith(("regfuzz", "unicorn", "keystone", "capstone", "click", "rich"))
    }
    assert ours == {"regfuzz", "regfuzz.fuzz", "regfuzz.fuzz.pytest_plugin"}


SHARDED = """
import os, mine
from hypothesis import given, settings, strategies

def test_fixture(regfuzz):
    regfuzz(allocator=mine.recording, cases=20, size=20, oracle="checker")
    print("worker", os.environ.get("PYTEST_XDIST_WORKER"))

@settings(max_examples=2)
@given(number=strategies.integers())
def test_given(regfuzz_shard, number): ...
"""


def test_each_xdist_worker_gets_other_cases_and_a_seed_brings_them_back(project, tmp_path):
    output = project("-n2", "--regfuzz-seed=7", files={"test_mine.py": SHARDED}, status=0)
    assert "4 passed" in output and "worker gw0" in output and "worker gw1" in output
    first, second = take_seen(tmp_path)
    assert len(first) == len(second) == 10 and not set(first) & set(second)
    seed = max(re.findall(r"--regfuzz-seed=(\d+)", output), key=int)
    assert "2 passed" in project(f"--regfuzz-seed={seed}", status=0)
    (again,) = take_seen(tmp_path)
    assert again[:10] in (first, second)


FAILING = """
import mine, pytest
from hypothesis import settings

def test_profile(): print("examples", settings().max_examples)
def test_wrong(regfuzz): regfuzz(allocator=mine.wrong, size=3)
def test_nothing(regfuzz): regfuzz()
def test_lambda(regfuzz): regfuzz(allocator=lambda function, machine: None)
def test_misspelt(regfuzz): regfuzz(alocator="mine.py:wrong")
def test_range(regfuzz): regfuzz(allocator=mine.wrong, regs=1)
def test_machine(regfuzz): regfuzz(allocator=mine.wrong, machine=object())
"""


def test_a_finding_and_each_misuse_fail_with_a_message(project, tmp_path):
    output = project(
        "--hypothesis-profile=regfuzz-ci", "--regfuzz-out=found", files={"test_mine.py": FAILING}, status=1
    )
    assert "6 failed, 1 passed" in output and f"examples {PROFILES['regfuzz-ci']}" in output
    (saved,) = (tmp_path / "found").glob("*.rf")
    assert "via --allocator mine.py:wrong" in saved.read_text() and saved.read_text().strip() in output
    for message in (
        "say what to fuzz",
        "needs a name at the top level of a module",
        "--alocator",
        "regs=1 is not a whole number from 2 to 32",
        "machine= takes what --machine does",
    ):
        assert message in output
    assert "Traceback" not in output


def test_reproducers_are_tests_for_the_targets_that_the_configuration_names(project, tmp_path):
    def for_allocator(name):
        return f"target mine.py:{name}\nvia --allocator mine.py:{name}\n{PROGRAM}"

    files = {
        "pytest.ini": "[pytest]\nregfuzz_targets =\n  --allocator mine.py:right\n  --allocator mine.py:wrong\n",
        "tests/fixed.rf": for_allocator("right"),
        "tests/open.rf": for_allocator("wrong"),
        "tests/unlisted.rf": for_allocator("recording"),
        "tests/ours.rf": f"target linear-scan\n{PROGRAM}",
        "tests/broken.rf": "function\nentry:\n  leap\n",
        "reports/runs/new.rf": for_allocator("wrong"),
    }
    (tmp_path / "tests").mkdir()
    output = project("..", files=files, status=1, folder=tmp_path / "tests")
    verdicts = {name: verdict for verdict, name in re.findall(r"(?m)^(PASSED|FAILED) \S*?(\w+)\.rf", output)}
    assert verdicts == dict.fromkeys(["fixed", "ours"], "PASSED") | dict.fromkeys(
        ["open", "unlisted", "broken"], "FAILED"
    )
    assert "open.rf fails on mine.py:wrong: malformed" in output and "broken.rf:3: " in output
    assert "add this line to regfuzz_targets" in output and not take_seen(tmp_path)
    project("tests/open.rf", "--regfuzz-target=--allocator mine.py:recording", status=0)
    assert take_seen(tmp_path)


def test_a_wrong_time_says_what_would_be_right(project):
    assert "write it like 90s, 10m or 8h" in project("--regfuzz-time=soon", status=4)

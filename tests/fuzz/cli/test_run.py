import os
import signal
import subprocess
import time

import pytest

ONE_JOB = ("--jobs", 1, "--seed", 1)

ALLOCATORS = """
import ctypes, os, pathlib
from regfuzz.allocator.linear_scan import allocate

def has(function, family):
    return any(instruction.op.family == family for instruction in function.instructions())

def two_bugs(function, machine):
    print("chatter")
    if has(function, "mul"):
        raise KeyError("mul")
    if has(function, "udiv"):
        raise IndexError("udiv")
    return allocate(function, machine)

def segfaults(function, machine):
    if has(function, "mul"):
        ctypes.string_at(0)
    return allocate(function, machine)

def loops(function, machine):
    while has(function, "mul"):
        pass
    return allocate(function, machine)

def fails_once(function, machine):
    if not os.path.exists("failed"):
        pathlib.Path("failed").touch()
        raise ValueError("once")
    return allocate(function, machine)

def records(function, machine):
    with open("seen", "a") as log:
        log.write(f"{hash((function.blocks, machine))}\\n")
    return allocate(function, machine)

def waits(function, machine):
    pathlib.Path("pid.new").write_text(str(os.getpid()))
    os.rename("pid.new", "pid")
    return allocate(function, machine)
"""


@pytest.fixture(autouse=True)
def _allocators(tmp_path):
    (tmp_path / "allocator.py").write_text(ALLOCATORS)
    (tmp_path / "strategies.py").write_text("raise SystemExit('this is the user\\'s own file')")


def test_the_default_targets_pass(regfuzz):
    summary = regfuzz.json("run", "--cases", 180, *ONE_JOB, status=0)
    assert list(summary["targets"]) == ["linear-scan", "graph-coloring", "ssa-spill", "pool", "emitter"]
    assert summary["cases"] == 180 >= summary["distinct"] > 170
    assert summary["findings"] == []


def test_the_cases_depend_on_the_seed_and_not_on_the_jobs(regfuzz, tmp_path):
    def seen(seed, jobs):
        arguments = "--allocator", "allocator.py:records", "--cases", 150, "--size", 12, "--seed", seed, "--jobs", jobs
        regfuzz("run", *arguments, status=0)
        lines = sorted((tmp_path / "seen").read_text().split())
        (tmp_path / "seen").unlink()
        return lines

    assert seen(5, 1) == seen(5, 2) != seen(6, 1)


def test_two_bugs_are_each_reported_once_with_a_count(regfuzz, tmp_path):
    summary = regfuzz.json("run", "--allocator", "allocator.py:two_bugs", "--cases", 120, *ONE_JOB, status=1)
    assert summary["cases"] == 120
    assert sorted(finding["cause"].split()[0] for finding in summary["findings"]) == ["IndexError", "KeyError"]
    for finding in summary["findings"]:
        assert finding["count"] > 1
        assert finding["instructions"] == 2
        assert "in two_bugs" in (tmp_path / finding["reproducer"]).read_text()


@pytest.mark.parametrize(("name", "kind"), [("segfaults", "crash"), ("loops", "hang")])
def test_a_crash_or_hang_is_reduced_and_the_run_goes_on(regfuzz, name, kind):
    target = "--allocator", f"allocator.py:{name}", "--timeout", "0.5"
    summary = regfuzz.json("run", *target, "--cases", 25, "--size", 10, *ONE_JOB, status=1)
    (finding,) = summary["findings"]
    assert (summary["cases"], finding["kind"], finding["instructions"]) == (25, kind, 2)
    assert kind in regfuzz("replay", *target, finding["reproducer"], status=1).stdout


def test_a_finding_that_does_not_repeat_is_kept(regfuzz, tmp_path):
    (finding,) = regfuzz.json("run", "--allocator", "allocator.py:fails_once", "--cases", 3, *ONE_JOB, status=1)[
        "findings"
    ]
    assert finding["flaky"]
    assert "Flaky" in (tmp_path / finding["reproducer"]).read_text()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_run(regfuzz, tmp_path, how):
    command = [regfuzz.program, "run", "--allocator", "allocator.py:waits", "--time", "10m", "--jobs", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "pid").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(how)
        assert ("interrupted" in process.communicate()[0]) == (how != signal.SIGKILL)
    worker = int((tmp_path / "pid").read_text())
    for _ in range(400):
        if subprocess.run(["ps", "-o", "stat=", "-p", str(worker)], capture_output=True).stdout[:1] in b"Z":
            return
        time.sleep(0.05)
    os.kill(worker, signal.SIGKILL)
    pytest.fail("the worker is still running")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--target", "linear_scan"], "Did you mean linear-scan?"),
        (["--time", "soon"], "90s, 10m or 8h"),
        (["--regs", "1"], "from 2 to 32"),
        (["--allocator", "allocator.py"], "FILE.py:NAME"),
        (["--allocator", "allocator.py:nothing"], "two_bugs"),
        (["--compiler", "cc"], "--format"),
        (["--out", "allocator.py/below"], "cannot make"),
    ],
)
def test_bad_usage_says_what_would_be_right(regfuzz, arguments, advice):
    errors = regfuzz("run", "--jobs", 1, *arguments, status=2).stderr
    assert advice in errors
    assert "Traceback" not in errors


def test_targets_are_listed(regfuzz):
    names = [line.split()[0] for line in regfuzz("targets", status=0).stdout.splitlines() if line[0] != " "]
    assert names[:6] == ["linear-scan", "graph-coloring", "ssa-spill", "pool", "emitter", "llvm:greedy"]

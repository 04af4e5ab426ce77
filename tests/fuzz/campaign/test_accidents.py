import json
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from regfuzz.fuzz.campaign.folder import read_campaign
from regfuzz.fuzz.campaign.reproducers import add_reproducer

STUCK = """
import ctypes, pathlib

def allocate(function, machine):
    pathlib.Path("stuck").touch()
    ctypes.PyDLL(None).sleep(600)  # with the GIL held
"""


def test_an_announced_finding_survives_kill_9_and_the_next_run_reduces_it(regfuzz, run, start, tmp_path):
    (tmp_path / "mul.bug").touch()
    process = start(regfuzz.program, *run, "--size", 150, "--jobs", 1, "--time", "10m", "--out", "out")
    announced = next(line for line in process.stdout if "saved as" in line).split()[2].rstrip(";")
    process.kill()
    process.wait()
    assert [finding.reproducer for finding in read_campaign(tmp_path / "out").findings()] == [Path(announced).name]
    (finding,) = regfuzz.json(*run, "--jobs", 1, "--exitfirst", "--out", "out", status=1)["findings"]
    assert (finding["reproducer"], finding["status"], finding["instructions"]) == (announced, "still failing", 2)


def test_a_worker_that_is_stuck_in_native_code_ends_with_its_parent(regfuzz, start, wait_for, wait_for_end, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    process = start(regfuzz.program, "run", "--allocator", "stuck.py:allocate", "--jobs", 1, "--timeout", "10m")
    wait_for((tmp_path / "stuck").exists)
    children = {child.pid for child in psutil.Process(process.pid).children(recursive=True)}
    process.kill()
    wait_for_end(children)


def test_a_worker_that_is_killed_is_replaced_and_is_no_finding(regfuzz, run, start, wait_for, tmp_path):
    (tmp_path / "pids").mkdir()
    process = start(regfuzz.program, *run, "--jobs", 1, "--cases", 1000, "--json")
    worker = wait_for(lambda: os.listdir(tmp_path / "pids"))[0]
    os.kill(int(worker.partition("-")[2]), signal.SIGKILL)
    output, errors = process.communicate()
    summary = json.loads(output)
    assert (process.returncode, summary["cases"], summary["findings"]) == (0, 1000, [])
    assert "another takes over" in errors


def test_a_finding_that_finds_no_room_is_printed_and_the_folder_still_opens(regfuzz, run, start, tmp_path):
    (tmp_path / "once.bug").touch()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    # Python would leave bytecode files that are cut short.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    arguments = *run, "--size", 500, "--jobs", 1, "--cases", 2, "--out", "out"
    process = start(regfuzz.program, *arguments, preexec_fn=limit_files, env=environment)
    output, errors = process.communicate()
    assert process.returncode == 3
    assert "File too large" in errors
    assert "Traceback" not in errors
    assert "could not be saved" in output and "ValueError: once" in output and "saved as" not in output
    assert [path.name for path in (tmp_path / "out").rglob("*") if path.suffix in (".rf", ".partial")] == []
    assert len(read_campaign(tmp_path / "out").runs) == 1


def test_two_runs_share_a_folder(regfuzz, run, start, tmp_path):
    (tmp_path / "mul.bug").touch()
    processes = [start(regfuzz.program, *run, "--jobs", 1, "--cases", 80, "--out", "out") for _ in range(2)]
    assert [process.communicate()[1] for process in processes] == ["", ""]
    merged = regfuzz.json("report", "out", status=1)
    assert (merged["cases"], len(merged["findings"])) == (160, 1)


def test_reproducers_that_are_added_at_once_get_different_names(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda n: add_reproducer(tmp_path, "A: b", str(n), Path("old")), range(40)))
    assert [path.read_text() for path in paths] == list(map(str, range(40)))
    assert sorted(tmp_path.iterdir()) == sorted(paths)

import json
import os
import subprocess
import sys

import pytest

distributed = pytest.importorskip("distributed")

DASK = sys.executable, "-m", "dask"
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def test_a_cluster_checks_the_same_cases_although_a_worker_is_killed(
    regfuzz, run, start, wait_for, wait_for_end, tmp_path
):
    (tmp_path / "mul.bug").touch()
    arguments = *run, "--cases", 1200, "--json"
    alone = regfuzz.json(*arguments, "--jobs", 1, "--out", "alone", status=1)

    file = tmp_path / "scheduler.json"
    start(*DASK, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file, **QUIET)
    wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads(file.read_text())["address"]
    worker = *DASK, "worker", address, *LOOPBACK, "--nthreads", 1, "--local-directory", tmp_path / "dask"
    doomed, nanny = start(*worker, "--no-nanny", **QUIET), start(*worker, **QUIET)
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)

    (tmp_path / "pids").mkdir()
    process = start(regfuzz.program, *arguments, "--scheduler", address, "--out", "far away")
    wait_for(lambda: process.poll() is not None or any(tmp_path.glob(f"pids/{doomed.pid}-*")))
    doomed.kill()
    assert process.poll() is None, process.communicate()
    output, errors = process.communicate()
    assert process.returncode == 1, errors

    def outcome(summary):
        findings = [(each["cause"], each["count"], each["instructions"]) for each in summary["findings"]]
        return summary["cases"], summary["distinct"], summary["mean_instructions"], findings

    summary = json.loads(output)
    assert outcome(summary) == outcome(alone)
    reproducer = summary["findings"][0]["reproducer"]
    assert (tmp_path / reproducer).read_text().endswith(f"'{reproducer}'\n")
    assert sorted(os.listdir(tmp_path / "far away")) == sorted(os.listdir(tmp_path / "alone"))

    ours = {int(name.partition("-")[2]) for name in os.listdir(tmp_path / "pids")}
    assert len(ours) >= 2
    wait_for_end(ours)
    assert nanny.poll() is None

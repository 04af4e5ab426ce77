"""Trials of `regfuzz run` as a whole. Each prints its figures, and exits with 1 if it misses its mark.

python benchmarks/campaigns.py kills | shards | scaling | memory | nested
"""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import psutil

REGFUZZ = str(Path(sys.executable).with_name("regfuzz"))

MANY_BUGS = """
from regfuzz.allocator.linear_scan import allocate as correct

ERRORS = [type(f"Bug{number}", (Exception,), {}) for number in range(BUGS)]

def allocate(function, machine):
    if len(function.types) % 5 == 0:
        raise ERRORS[hash(machine) % BUGS]
    return correct(function, machine)
"""

NESTED_BUG = """
from regfuzz.allocator.linear_scan import allocate as correct

def allocate(function, machine):
    families = {instruction.op.family for instruction in function.instructions()}
    if len(machine.integers) == 5:
        if not machine.scratch:
            if "switch" in families:
                if "tail_call" in families:
                    if machine.convention.saved_vector_bytes == 16:
                        if len(function.parameters) == 3:
                            raise RuntimeError("the nested bug")
    return correct(function, machine)
"""


@contextmanager
def _project(bugs: int) -> Iterator[Path]:
    """A folder with an allocator that has so many bugs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "faulty.py").write_text(f"BUGS = {bugs}{MANY_BUGS}")
        yield Path(folder)


def _json(folder: Path, *arguments: object) -> Any:
    done = subprocess.run([REGFUZZ, *map(str, arguments), "--json"], cwd=folder, capture_output=True, text=True)
    # A folder whose run was killed before its first case opens, though its report is no pass.
    if done.returncode > 1 and "No case was checked;" not in done.stderr:
        raise click.ClickException(f"regfuzz {' '.join(map(str, arguments))}: {done.stderr}")
    return json.loads(done.stdout)


def _conclude(met: bool) -> None:
    print("met" if met else "MISSED")
    sys.exit(not met)


def _is_alive(process: Any) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _kill_once(folder: Path, arguments: list[str], delay: float, after_first_line: bool) -> tuple[list[str], int]:
    """The reproducers that the run announced, and how many of its processes outlived it."""
    with subprocess.Popen([REGFUZZ, "run", *arguments], cwd=folder, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        if after_first_line:
            run.stdout.readline()
        time.sleep(delay)
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        announced = re.findall(r"saved as (\S+\.rf)", run.stdout.read())
    patience = time.monotonic() + 5
    while any(map(_is_alive, children)) and time.monotonic() < patience:
        time.sleep(0.05)
    return announced, sum(map(_is_alive, children))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--kills", default=50, show_default=True)
def kills(kills: int) -> None:
    """kill -9 a run that keeps finding bugs. Five runs in a row go on from one folder."""
    chance, target = random.Random(1), ["--allocator", "faulty.py:allocate"]
    total = lost = survivors = 0
    with _project(bugs=1000) as folder:
        for number in range(kills):
            out = f"out{number // 5}"
            arguments = [*target, "--size", "10", "--jobs", "2", "--time", "10m", "--out", out]
            # One kill in five falls in the start of the run, once there is a folder to damage.
            early = number % 5 == 2
            announced, alive = _kill_once(folder, arguments, chance.uniform(0, 0.6 if early else 2), not early)
            listed = {finding["reproducer"] for finding in _json(folder, "report", out, "--out", out)["findings"]}
            failing = set()
            if any((folder / out).glob("*.rf")):  # a file that is not whole makes this an error
                failing = {finding["reproducer"] for finding in _json(folder, "replay", *target, out)["findings"]}
            total += len(announced)
            for name in set(announced) - (listed & failing):
                lost += 1
                print(f"kill {number}: {name} {'passes' if name in listed else 'is not in the report'}", flush=True)
            survivors += alive
    print(f"{kills} kills: {total} findings announced, {lost} lost; {survivors} processes outlived their run")
    _conclude(total > 0 and lost == survivors == 0)


@main.command()
def shards() -> None:
    """Merge four shards of one seed, on an allocator with three bugs."""
    with _project(bugs=3) as folder:
        arguments = "run", "--allocator", "faulty.py:allocate", "--seed", 1, "--time", "5s", "--size", 20, "--jobs", 1
        runs = [_json(folder, *arguments, "--shard", f"{n}/4", "--out", f"shard{n}") for n in range(1, 5)]
        merged = _json(folder, "report", *(f"shard{n}" for n in range(1, 5)), "--out", "merged")
    causes = [finding["cause"] for run in runs for finding in run["findings"]]
    print(f"cases: {' + '.join(str(run['cases']) for run in runs)}; merged: {merged['cases']}")
    print(f"findings: {len(causes)} of {len(set(causes))} bugs; merged: {len(merged['findings'])}")
    once = sorted(finding["cause"] for finding in merged["findings"]) == sorted(set(causes))
    _conclude(bool(causes) and once and merged["cases"] == sum(run["cases"] for run in runs))


@main.command()
@click.option("--seeds", default=3, show_default=True)
@click.option("--seconds", default=60, show_default=True)
def nested(seeds: int, seconds: int) -> None:
    """Guided against unguided, on an allocator whose bug lies behind six conditions."""
    found = []
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "faulty.py").write_text(NESTED_BUG)
        for options in (), ("--unguided",):
            arguments = (
                "run",
                "--allocator",
                "faulty.py:allocate",
                "--oracle=checker",
                "-x",
                "--time",
                seconds,
                *options,
            )
            runs = [
                _json(Path(name), *arguments, "--jobs=1", "--seed", n, "--out", f"out{n}{options}")
                for n in range(seeds)
            ]
            found.append([finding["seconds"] for run in runs for finding in run["findings"]])
            print(f"{'un' * len(options)}guided: found with {len(found[-1])} of {seeds} seeds, after {found[-1]} s")
    _conclude(len(found[0]) > len(found[1]))


def _timed_run(jobs: int, seed: int, seconds: int) -> tuple[int, float]:
    """The cases that it checked, and the coordinator's share of a core once it had started."""
    arguments = "--time", seconds, "--jobs", jobs, "--seed", seed, "--json"
    with tempfile.TemporaryDirectory() as folder:
        command = [REGFUZZ, "run", *map(str, arguments)]
        with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            time.sleep(2)
            run.cpu_percent()
            time.sleep(seconds - 3)
            share = run.cpu_percent() / 100
            return json.loads(run.stdout.read())["cases"], share


@main.command()
@click.option("--seconds", type=click.IntRange(5), default=30, show_default=True)
@click.option("--rounds", default=2, show_default=True)
def scaling(seconds: int, rounds: int) -> None:
    """One job against two, on the default targets. It needs two idle cores."""
    cases: dict[int, list[int]] = {1: [], 2: []}
    for seed in range(rounds):
        for jobs, counts in cases.items():
            count, share = _timed_run(jobs, seed, seconds)
            counts.append(count)
            print(f"seed {seed}, --jobs {jobs}: {count:,} cases; the coordinator took {share:.1%} of a core")
    ratio = sum(cases[2]) / sum(cases[1])
    print(f"two jobs check {ratio:.2f} times the cases of one")
    _conclude(ratio >= 1.8)


def _resident_megabytes(run: Any) -> list[float]:
    """Of the coordinator, and of all below it."""
    below = 0
    for child in run.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            below += child.memory_info().rss
    return [run.memory_info().rss / 1e6, below / 1e6]


@main.command()
@click.option("--minutes", type=click.IntRange(4), default=30, show_default=True)
def memory(minutes: int) -> None:
    """The resident memory of one job on the default targets, as the median of each minute's samples."""
    totals = {}
    with tempfile.TemporaryDirectory() as folder:
        command = [REGFUZZ, "run", "--time", f"{60 * minutes + 5}s", "--jobs", "1", "--seed", "1", "--json"]
        with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            began = time.monotonic()
            for minute in range(1, minutes + 1):
                samples = []
                while time.monotonic() < began + 60 * minute:
                    samples.append(_resident_megabytes(run))
                    time.sleep(1)
                coordinator, workers = map(statistics.median, zip(*samples, strict=True))
                totals[minute] = coordinator + workers
                print(f"minute {minute}: {coordinator:.1f} + {workers:.1f} = {totals[minute]:.1f} MB", flush=True)
            summary = json.loads(run.stdout.read())
    growth = totals[minutes] / totals[3] - 1
    print(f"{summary['cases']:,} cases, {len(summary['findings'])} findings; {growth:+.1%} since minute 3")
    _conclude(abs(growth) <= 0.1)


if __name__ == "__main__":
    main()

"""How fast cases are checked, on one core and a fresh seed. Each command prints a table of docs/speed.md.

python benchmarks/speed.py ratios BASELINE.py | stages | interfaces | start
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import click

from regfuzz.allocator.aarch64.lowering import lower
from regfuzz.allocator.allocation import Allocation
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import interpret
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.native import is_compiled
from regfuzz.fuzz.compare.contestants import ALLOCATORS
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.running.drawing import dedicate_process, draw_batch
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.allocator import AllocatorTarget
from regfuzz.fuzz.targets.selection import BUILT_IN
from regfuzz.fuzz.verdict import judge
from regfuzz.strategies.programs.strategy import cases

SIZES = 20, 100, 1_000, 10_000
STAGES = "generate", "interpret", "allocate", "check", "lower", "assemble", "emulate"
SEED = random.SystemRandom().randrange(10**9)
_PROGRAMS = Path(sys.executable).parent

UNDER_GIVEN = """
import sys, time
from hypothesis import HealthCheck, given, settings
from regfuzz.fuzz.api import cases_for, verify
from regfuzz.fuzz.targets.selection import named_targets

targets, size, seconds, checked = named_targets(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), 0
for target in targets:
    deadline = time.monotonic() + seconds / len(targets)

    @settings(max_examples=10**9, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(cases_for(target, size=size))
    def test(case):
        global checked
        verify(target, case)
        checked += 1
        if time.monotonic() > deadline:
            raise KeyboardInterrupt

    try:
        test()
    except KeyboardInterrupt:
        pass
print("cases:", checked)
"""
UNDER_PYTEST = "def test(regfuzz):\n    print('cases:', regfuzz(target={!r}, size={}).cases)\n"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        cells = (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in row if isinstance(cell, float))
        print(f"| {' | '.join([*(str(cell) for cell in row if not isinstance(cell, float)), *cells])} |", flush=True)


def _timed(*command: object, files: dict[str, str] | None = None) -> tuple[str, float]:
    """What it prints in an empty folder, and its wall time from start to exit."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        began = time.monotonic()
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise click.ClickException(f"{' '.join(map(str, command))}:\n{done.stdout}{done.stderr}")
        return done.stdout, time.monotonic() - began


def _run_rate(target: str, size: int, seconds: float, *options: object) -> float:
    arguments = "--target", target, "--size", size, "--time", seconds, "--jobs", 1, "--json", *options
    output, took = _timed(_PROGRAMS / "regfuzz", "run", *arguments)
    return int(json.loads(output)["distinct"]) / took


def _printed_rate(output: str, took: float) -> float:
    return int(re.findall(r"cases: (\d+)", output)[0]) / took


@click.group(help=__doc__)
def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"Python {sys.version.split()[0]}, {'compiled' if is_compiled() else 'not compiled'}\n")


@main.command()
@click.argument("baseline", type=click.Path(exists=True, resolve_path=True))
@click.option("--seconds", default=20.0, show_default=True)
def ratios(baseline: str, seconds: float) -> None:
    """Distinct cases a second at --size 100, against a script that prints {"cases_per_second": N}."""

    def baseline_rate() -> float:
        return float(json.loads(_timed(sys.executable, baseline)[0])["cases_per_second"])

    runs = [(name, ()) for name in ALLOCATORS] + [("linear-scan", ("--oracle", "checker"))]
    baselines, rates = [baseline_rate()], {}
    for name, options in runs:
        rates[f"`{' '.join([name, *options])}`"] = _run_rate(name, 100, seconds, *options)
        baselines.append(baseline_rate())
    rates["the baseline"] = unit = statistics.median(baselines)
    _table(("target", "cases a second", "ratio"), [(name, rate, rate / unit) for name, rate in rates.items()])


@contextmanager
def _adding(seconds: dict[str, float], stage: str) -> Iterator[None]:
    began = time.process_time()
    yield
    seconds[stage] += time.process_time() - began


def _stage_milliseconds(name: str, size: int, budget: float) -> list[float]:
    seconds: Any = Counter()
    checked, strategy = 0, cases(size=size)
    while seconds.total() < budget:
        with _adding(seconds, "generate"):
            batch = draw_batch(strategy, SEED + checked, max(1, 1000 // size))
        checked += len(batch)
        for case in batch:
            function, machine = case.function, case.machine
            with _adding(seconds, "interpret"):
                for given in case.inputs:
                    interpret(function, given)
            with _adding(seconds, "allocate"):
                allocation = ALLOCATORS[name](function, machine)
            with _adding(seconds, "check"):
                check_allocation(function, machine, allocation)
            with _adding(seconds, "lower"):
                listing, frame_bytes = lower(function, machine, allocation)
            with _adding(seconds, "assemble"):
                image = Image(assemble(listing, CALLEE_SYMBOLS), 0, frame_bytes)
            with _adding(seconds, "emulate"):
                check_code(image, case)
    seconds["generate"] -= seconds["interpret"]  # choosing the inputs has run them once already
    return [1000 * seconds[stage] / checked for stage in STAGES]


def _reduction_seconds(name: str, size: int) -> float:
    """For the first case that fails when the allocator's edits on edges are lost."""

    def faulty(function: Function, machine: Machine) -> Allocation:
        blocks, slots = ALLOCATORS[name](function, machine)
        return Allocation([[step._replace(edges=[()] * len(step.edges)) for step in block] for block in blocks], slots)

    target = AllocatorTarget(name, faulty)
    drawn = (draw_batch(cases(size=size), seed, 1)[0] for seed in count(SEED))
    case, finding = next((case, finding) for case in drawn if (finding := judge(target, case)))
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        Reduction(target, case, finding, Options(), Path(folder, "case.rf")).run()
        return time.process_time() - began


@main.command()
@click.option("--seconds", default=3.0, show_default=True, help="For each row.")
def stages(seconds: float) -> None:
    """CPU milliseconds a case in each stage, and CPU seconds to reduce one failure."""
    dedicate_process()
    _stage_milliseconds("linear-scan", 100, seconds)  # fills the caches
    rows = (
        (f"`{name}`", f"{size:,}", *_stage_milliseconds(name, size, seconds), _reduction_seconds(name, size))
        for name in ALLOCATORS
        for size in SIZES
    )
    _table(("target", "size", *STAGES, "reduce (s)"), rows)


@main.command()
@click.option("--target", "targets", multiple=True, default=list(BUILT_IN), help="Repeatable.")
@click.option("--size", "sizes", multiple=True, default=SIZES, type=int, help="Repeatable.")
@click.option("--seconds", default=5.0, show_default=True, help="For each figure.")
def interfaces(targets: Sequence[str], sizes: Sequence[int], seconds: float) -> None:
    """Cases a second of wall time, from the start of the process to its end."""

    def row(target: str, size: int) -> Sequence[object]:
        test = {"test_speed.py": UNDER_PYTEST.format(target, size)}
        return (
            f"`{target}`",
            f"{size:,}",
            _run_rate(target, size, seconds),
            _printed_rate(*_timed(_PROGRAMS / "pytest", "-s", "--regfuzz-time", seconds, files=test)),
            _printed_rate(*_timed(sys.executable, "-c", UNDER_GIVEN, target, size, seconds)),
        )

    rows = (row(target, size) for target in targets for size in sizes)
    _table(("target", "size", "`regfuzz run`", "pytest fixture", "`@given`"), rows)


@main.command()
def start() -> None:
    """The median wall time of five runs."""
    commands = "--help", "run --cases 1 --jobs 1"
    rows = (
        (f"`regfuzz {words}`", statistics.median(_timed(_PROGRAMS / "regfuzz", *words.split())[1] for _ in range(5)))
        for words in commands
    )
    _table(("command", "seconds"), rows)


if __name__ == "__main__":
    main()

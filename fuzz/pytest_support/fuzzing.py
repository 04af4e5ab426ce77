"""The `regfuzz` fixture: a run like that of the command line, as a test."""

import os
import random
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.cli.options import parse_targets
from regfuzz.fuzz.pytest_support.profiles import cases_of_profile
from regfuzz.fuzz.running.coordinator import Coordinator, Job
from regfuzz.fuzz.running.summary import Summary
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.loading import reference_to
from regfuzz.fuzz.targets.selection import Selection
from regfuzz.strategies.programs.machines import MAX_REGISTERS, MIN_REGISTERS
from regfuzz.strategies.programs.strategy import MAX_SIZE

_SEEDS = 10**9
"""Shards' seeds are this far apart, so that runs with neighbouring seeds share no cases."""
_PYTHON_OBJECTS = ("allocator", "pool", "emitter", "macros")
_RANGES = {"cases": range(1, 10**12), "regs": range(MIN_REGISTERS, MAX_REGISTERS + 1), "size": range(1, MAX_SIZE + 1)}


def _require_in_range(**numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and not (isinstance(number, int) and number in _RANGES[name]):
            raise InputError(f"{name}={number!r} is not a whole number from {_RANGES[name][0]} to {_RANGES[name][-1]}")


class Fuzzer:
    def __init__(self, request: pytest.FixtureRequest, shard: int, shards: int, out: Path) -> None:
        self._request, self._shard, self._shards = request, shard, shards
        self._out = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out

    def __call__(
        self,
        *,
        cases: int | None = None,
        regs: int | None = None,
        size: int | None = None,
        **targets: object,
    ) -> Summary:
        """Fail the test on any finding. `targets` are the options of `regfuzz run`, as in `allocator=allocate`."""
        __tracebackhide__ = True
        try:
            _require_in_range(cases=cases, regs=regs, size=size)
            selection, options = self._parsed(targets)
            job = self._job(selection, replace(options, registers=regs, size=size), cases)
            summary = Coordinator(job).run()
        except InputError as error:
            raise pytest.fail.Exception(f"regfuzz: {error}", pytrace=False) from None
        if summary.interrupted:
            raise KeyboardInterrupt
        facts = f"cases: {summary.cases}; to get the same ones, run with --regfuzz-seed={job.seed} and without -n"
        self._request.node.add_report_section("call", "regfuzz", facts)
        reports = [f"{bug.reproducer}:\n{bug.reproducer.read_text(encoding='utf-8')}" for bug in summary.bugs]
        if reports:
            first = summary.bugs[0].finding
            pytest.fail("\n\n".join([f"{first.kind}: {first.message}", *reports]), pytrace=False)
        if not summary.cases:
            pytest.fail("regfuzz checked no case", pytrace=False)
        return summary

    def _parsed(self, targets: dict[str, object]) -> tuple[Selection, Options]:
        arguments = []
        for key, value in targets.items():
            if not isinstance(value, str | os.PathLike | int | float):
                if key not in _PYTHON_OBJECTS:
                    raise InputError(f"{key}= takes what --{key.replace('_', '-')} does, as a string or a path")
                value = reference_to(value, self._request.module)
            arguments.append(f"--{key.replace('_', '-')}={value}")
        selection, options = parse_targets(shlex.join(arguments))
        if selection == Selection():
            raise InputError("say what to fuzz, as in regfuzz(allocator=allocate) or regfuzz(pool=Pool)")
        return selection, options

    def _job(self, selection: Selection, options: Options, cases: int | None) -> Job:
        config = self._request.config
        seconds, seed = config.getoption("--regfuzz-time"), config.getoption("--regfuzz-seed")
        if seed is None:
            seed = random.SystemRandom().randrange(_SEEDS)
        return Job(
            selection=selection,
            options=options,
            out=self._out,
            seed=seed + _SEEDS * self._shard,
            seconds=seconds,
            cases=None if seconds else -(-(cases or cases_of_profile()) // self._shards),
            exit_first=not seconds,
        )

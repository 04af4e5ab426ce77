"""The `regfuzz` fixture: a run like that of the command line, as a test."""

import os
import random
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.cli.options import parse_targets
from regfuzz.fuzz.pytest_support.profiles import cases_of_profile
from regfuzz.fuzz.running.coordinator import Coordinator, Job
from regfuzz.fuzz.running.summary import Summary
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.loading import reference_to
from regfuzz.fuzz.targets.selection import Selection

_SEEDS = 10**9
"""Shards' seeds are this far apart, so that runs with neighbouring seeds share no cases."""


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
        timeout: float = Options.timeout,
        **targets: Callable[..., Any] | str | os.PathLike[str],
    ) -> Summary:
        """Fail the test on any finding. `targets` are the options of `regfuzz run`, as in `allocator=allocate`."""
        __tracebackhide__ = True
        try:
            job = self._job(self._selection(targets), Options(registers=regs, size=size, timeout=timeout), cases)
            summary = Coordinator(job).run()
        except InputError as error:
            raise pytest.fail.Exception(f"regfuzz: {error}", pytrace=False) from None
        if summary.interrupted:
            raise KeyboardInterrupt
        facts = f"regfuzz checked {summary.cases} cases with --regfuzz-seed={job.seed}"
        self._request.node.add_report_section("call", "regfuzz", facts)
        reports = [f"{bug.reproducer}:\n{bug.reproducer.read_text(encoding='utf-8')}" for bug in summary.bugs]
        if reports:
            first = summary.bugs[0].finding
            pytest.fail("\n\n".join([f"{first.kind}: {first.message}", *reports]), pytrace=False)
        if not summary.cases:
            pytest.fail("regfuzz checked no case", pytrace=False)
        return summary

    def _selection(self, targets: dict[str, Any]) -> Selection:
        if not targets:
            raise InputError("say what to fuzz, as in regfuzz(allocator=allocate) or regfuzz(pool=Pool)")
        arguments = []
        for key, value in targets.items():
            is_text = isinstance(value, str | os.PathLike)
            text = os.fspath(value) if is_text else reference_to(value, self._request.module)
            arguments += f"--{key.replace('_', '-')}", text
        return parse_targets(shlex.join(arguments))[0]

    def _job(self, selection: Selection, options: Options, cases: int | None) -> Job:
        if cases is not None and cases < 1:
            raise InputError(f"cases must be at least 1, not {cases}")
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

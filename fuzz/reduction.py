"""Reduces a failing case, keeping the best so far on disk."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import call
from pathlib import Path
from typing import Generic

from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.campaign.storage import replace_file
from regfuzz.fuzz.family import Case
from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.reproducer import format_reproducer
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.verdict import isolated, judge

REDUCTION_SECONDS = 120.0
_HANG_SECONDS = 0.25
"""While a hang is reduced this stands in for the timeout. The result is judged with the real one."""
_SAVE_INTERVAL = 0.2


class _OutOfTime(BaseException):
    pass


class Reduction(Generic[Case]):
    def __init__(self, target: Target[Case], case: Case, finding: Finding, options: Options, path: Path) -> None:
        self.target, self.case, self.finding, self.path = target, case, finding, path
        self._options = options
        self._trial_options = options
        if finding.kind == "hang" and target.in_process:
            self._trial_options = replace(options, timeout=min(options.timeout, _HANG_SECONDS))
        self._original = case, finding
        self._deadline = time.monotonic() + REDUCTION_SECONDS
        self._saved_at = 0.0

    def _same_finding(self, case: Case, options: Options) -> Finding | None:
        try:
            finding = judge(self.target, case, options)
        except InputError:  # a simpler case may be outside what the target takes
            return None
        return finding if finding is not None and finding.identity == self.finding.identity else None

    def _as_saved(self, case: Case) -> Case | None:
        """The text leaves out what means nothing, such as the types of deleted values, but a bug may depend on that."""
        family = self.target.family
        try:
            return family.read(significant_lines(family.write(case)))
        except InputError:  # past the limits of a file
            return None

    def repeats(self) -> bool:
        return any(self._same_finding(self.case, self._options) for _ in range(1 if self.finding.kind == "hang" else 3))

    def offer(self, case: Case) -> bool:
        """Whether the case fails in the same way. If so, and it is no longer than the best, it becomes the best."""
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        finding = self._same_finding(case, self._trial_options)
        if finding is None or (saved := self._as_saved(case)) is None:
            return False
        if saved != case and (finding := self._same_finding(saved, self._trial_options)) is None:
            return False
        if self.target.family.length(saved) <= self.target.family.length(self.case):
            self.case, self.finding = saved, finding
            if time.monotonic() > self._saved_at + _SAVE_INTERVAL:
                self.save("Not fully reduced.")
        return True

    def save(self, *notes: str) -> None:
        replace_file(self.path, format_reproducer(self.target, self.case, self.finding, self.path, notes))
        self._saved_at = time.monotonic()

    def run(self, first: Callable[[Callable[[Case], bool]], None] = lambda offer: None) -> None:
        """Reduce, starting with the cases that `first` offers, and write the finished reproducer."""
        try:
            with suppress(_OutOfTime):
                first(self.offer)
                self.target.family.reduce(self.case, self.offer)
                if self.finding.kind not in ("hang", "crash"):
                    self._demonstrate()
        except KeyboardInterrupt:
            self.save("Not fully reduced.")
            raise
        if confirmed := self._same_finding(self.case, self._options):
            self.finding = confirmed
        else:
            self.case, self.finding = self._original
        self.finish()

    def _demonstrate(self) -> None:
        def first() -> list[Case]:
            return list(islice(self.target.demonstrations(self.case, self._options), 5))

        with suppress(Found):
            any(map(self.offer, isolated(first) if self._options.isolate else first()))

    def finish(self, *notes: str) -> None:
        """Write the reproducer with all that the target can say about it."""
        self.save(*notes)
        if self.finding.kind not in ("hang", "crash") or not self.target.in_process:
            explain = partial(self.target.explain, self.case, self._options)
            with suppress(Found):
                self.save(*notes, *(isolated(explain) if self._options.isolate else explain()))
            attach = partial(self.target.attach, self.case, self._options, self.path)
            with suppress(Found):
                (isolated if self._options.isolate else call)(attach)

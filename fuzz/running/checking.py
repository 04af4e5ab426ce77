"""Checks batches of cases on one target."""

import time
from collections import Counter
from collections.abc import Iterator, MutableSequence
from dataclasses import replace
from typing import Any, NamedTuple

from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.guidance.watch import Watch
from regfuzz.fuzz.reproducer import format_reproducer
from regfuzz.fuzz.running.drawing import draw_tapes
from regfuzz.fuzz.running.messages import UNNAMED, Batch, Checked, Discovery, Failure, Identity, Stored
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.verdict import judge
from regfuzz.strategies.tape import decoder_of

NOT_REDUCED = "Not reduced yet."
_REPORT_INTERVAL = 0.5


class _Trial(NamedTuple):
    case: Any
    tape: bytes | None
    stored_as: str | None = None


class BatchChecker:
    def __init__(self, target: Target[Any], options: Options, watch: Watch, status: MutableSequence[float]) -> None:
        """`status[1]` is kept at the index of the case under way."""
        self.target, self.strategy = target, target.cases(options)
        self._options, self._watch, self._status = options, watch, status
        self._tape_length, self._decode = decoder_of(self.strategy)

    def _restore(self, stored: Stored) -> _Trial | None:
        family = self.target.family
        if len(stored.tape) == self._tape_length and family.write(case := self._decode(stored.tape)) == stored.text:
            return _Trial(case, stored.tape, stored.name)
        try:
            lines = significant_lines(stored.text, stored.name)
            return _Trial(family.read(lines), None, stored.name) if lines else None
        except InputError:
            return None

    def _trials(self, batch: Batch) -> list[_Trial | None]:
        if batch.stored:
            return list(map(self._restore, batch.stored[batch.start :]))
        tapes = draw_tapes(self._tape_length, batch.seed, batch.length, batch.parents)[batch.start :]
        return [_Trial(self._decode(tape), tape) for tape in tapes]

    def _verdicts(self, batch: Batch) -> Iterator[tuple[int, _Trial, Finding | None]]:
        options = replace(self._options, isolate=batch.isolate)
        died_at, death = batch.died or (-1, None)
        self._status[1] = batch.start
        trials = self._trials(batch)
        if not batch.isolate and not batch.stored:
            self.target.prepare([trial.case for trial in trials if trial], options)
        for index, trial in enumerate(trials, batch.start):
            if trial is None:
                continue
            self._status[1] = index
            self._watch.begin()
            try:
                finding = judge(self.target, trial.case, options)
            except InputError:
                if trial.tape is not None:
                    raise
                continue  # the target took it once, and no longer does
            yield index, trial, finding or (death if index == died_at else None)
            # The case that ended a worker gets its verdict, however late it is.
            if index >= died_at and time.monotonic() > batch.deadline:
                return

    def check(self, batch: Batch) -> Iterator[Checked]:
        """Reports every so often. The last report is `finished` or has a `failure`."""
        family, seen, verdicts = self.target.family, batch.seen, self._verdicts(batch)
        next_index, finished, failure = batch.start, False, None
        while not finished and failure is None:
            fingerprints, work, failures, discoveries = [], 0, Counter[Identity](), []
            report_at = time.monotonic() + _REPORT_INTERVAL
            for index, (case, tape, stored_as), finding in verdicts:
                signals = self._watch.signals(case, finding is None, seen)
                next_index = index + 1
                fingerprints.append(family.fingerprint(case))
                work += family.work(case)
                if finding is not None:
                    failures[finding.identity] += 1
                    if finding.identity not in batch.reported:
                        text = format_reproducer(self.target, case, finding, UNNAMED, [NOT_REDUCED])
                        failure = Failure(finding, text, family.length(case), tape)
                        break
                elif not batch.isolate and (stored_as or signals & ~seen):
                    text = "" if stored_as else family.write(case)
                    discoveries.append(Discovery(signals, text, tape, family.work(case), stored_as))
                    seen |= signals if tape else 0
                if time.monotonic() > report_at:
                    break
            else:
                finished = True
            tally = self.target.tally.copy()
            self.target.tally.clear()
            surveyed, survey = self._watch.collect()
            yield Checked(
                fingerprints, work, failures, tally, discoveries, surveyed, survey, next_index, finished, failure
            )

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
_DECODED_AT_ONCE = 10


class _Trial(NamedTuple):
    case: Any
    tape: bytes | None
    stored_as: str | None = None


class Outcome(NamedTuple):
    position: int
    case: Any
    tape: bytes | None
    finding: Finding | None
    discovery: Discovery | None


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

    def _trials(self, batch: Batch) -> Iterator[_Trial | None]:
        if batch.stored:
            yield from map(self._restore, batch.stored[batch.start :])
            return
        tapes = draw_tapes(self._tape_length, batch.seed, batch.length, batch.parents)[batch.start :]
        prepares = type(self.target).prepare is not Target.prepare and not batch.isolate
        step = batch.length if prepares else _DECODED_AT_ONCE
        for first in range(0, len(tapes), step):
            trials = [_Trial(self._decode(tape), tape) for tape in tapes[first : first + step]]
            if prepares:
                self.target.prepare([trial.case for trial in trials], self._options)
            yield from trials

    def outcomes(self, batch: Batch) -> Iterator[Outcome]:
        options, family = replace(self._options, isolate=batch.isolate), self.target.family
        (died_at, death), seen = batch.died or (-1, None), batch.seen
        self._status[1] = batch.start
        for index, trial in enumerate(self._trials(batch), batch.start):
            if trial is None:
                continue
            case, tape, stored_as = trial
            self._status[1] = index
            self._watch.begin()
            try:
                finding = judge(self.target, case, options) or (death if index == died_at else None)
            except InputError:
                if tape is not None:
                    raise
                continue  # the target took this stored case once, and no longer does
            signals, discovery = self._watch.signals(case, finding is None, seen), None
            if finding is None and not batch.isolate and (stored_as or signals & ~seen):
                discovery = Discovery(signals, "" if stored_as else family.write(case), tape, stored_as)
                seen |= signals if tape else 0
            yield Outcome(index, case, tape, finding, discovery)
            # The case that ended a worker gets its verdict, however late it is.
            if index >= died_at and time.monotonic() > batch.deadline:
                return

    def check(self, batch: Batch) -> Iterator[Checked]:
        """Reports every so often. The last report is `finished` or has a `failure`."""
        family, outcomes = self.target.family, self.outcomes(batch)
        next_index, finished, failure = batch.start, False, None
        while not finished and failure is None:
            fingerprints, work, failures, discoveries = [], 0, Counter[Identity](), []
            report_at = time.monotonic() + _REPORT_INTERVAL
            for index, case, tape, finding, discovery in outcomes:
                next_index = index + 1
                fingerprints.append(family.fingerprint(case))
                work += family.work(case)
                if discovery is not None:
                    discoveries.append(discovery)
                if finding is not None:
                    failures[finding.identity] += 1
                    if finding.identity not in batch.reported:
                        text = format_reproducer(self.target, case, finding, UNNAMED, [NOT_REDUCED])
                        failure = Failure(finding, text, family.length(case), tape)
                        break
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

"""Hunts in a process that has a fault planted. The hunt is an ordinary run: it knows the target, and not the fault."""

import math
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.guidance.guide import Guide
from regfuzz.fuzz.guidance.watch import Watch, watches_for
from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.running.checking import BatchChecker
from regfuzz.fuzz.running.drawing import dedicate_process, shrink_tape
from regfuzz.fuzz.running.messages import TargetInfo
from regfuzz.fuzz.running.schedule import Schedule
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.targets.selection import Selection, named_targets
from regfuzz.fuzz.zoo.score import Score, Search
from regfuzz.fuzz.zoo.witnesses import oracles_that_see

_OPTIONS = Options(timeout=5.0)
_SURVEY_SECONDS = 1.0
"""How long the first hunt goes on after its find, to see what else the fault is reported as."""


class Failure(NamedTuple):
    target: Target[Any]
    case: Any
    finding: Finding
    tape: bytes


class Hunt:
    def __init__(self, targets: list[Target[Any]], seed: int, watches: list[Watch] | None = None) -> None:
        """With `watches` it is guided, like a timed run in an empty folder."""
        self._guides = [Guide() for _ in targets]
        watches = watches or watches_for(targets, _OPTIONS, Selection(), guided=False)
        self._checkers = [BatchChecker(t, _OPTIONS, w, [0.0, 0.0]) for t, w in zip(targets, watches, strict=True)]
        infos = [TargetInfo(target.name, target.family.name, target.batch_size) for target in targets]
        self._verdicts = self._judge_batches(Schedule(infos, seed, None, None, math.inf))
        self._cases = 0

    def _judge_batches(self, schedule: Schedule) -> Iterator[Failure | None]:
        while batch := schedule.next_batch():
            began, checker, guide = time.process_time(), self._checkers[batch.target], self._guides[batch.target]
            discoveries = []
            for _, case, tape, finding, discovery in checker.outcomes(guide.plan(batch)):
                self._cases += 1
                discoveries += [discovery] if discovery else []
                yield None if finding is None else Failure(checker.target, case, finding, tape or b"")
            guide.learn(batch.length, discoveries)
            schedule.completed(batch, time.process_time() - began)

    def next_failure(self, seconds: float) -> tuple[Search, Failure | None]:
        """Go on for at most that many CPU seconds."""
        began = time.process_time()
        failure = None
        while failure is None and time.process_time() - began < seconds:
            failure = next(self._verdicts)
        return Search(failure is not None, self._cases, time.process_time() - began), failure


def _survey(hunt: Hunt, first: Failure) -> list[Failure]:
    failures = [first]
    left = _SURVEY_SECONDS
    while left > 0:
        search, failure = hunt.next_failure(left)
        left -= search.seconds
        failures += [failure] if failure else []
    return failures


def score_target(name: str, seeds: list[int], seconds: float, reproducer: Path) -> Score:
    """Hunt once for each seed, and reduce the first find."""
    targets = named_targets(name)
    dedicate_process()
    searches = []
    failures: list[Failure] = []
    for seed in seeds:
        hunt = Hunt(targets, seed)
        search, failure = hunt.next_failure(seconds)
        searches.append(search)
        if failure is not None and not failures:
            failures = _survey(hunt, failure)
    if not failures:
        return Score(searches)
    target, case, finding, tape = failures[0]
    began = time.process_time()
    reduction = Reduction(target, case, finding, _OPTIONS, reproducer)
    reduction.run(partial(shrink_tape, target.cases(_OPTIONS), tape))
    reduction_seconds = time.process_time() - began
    oracles = {oracle for failure in failures[:20] for oracle in oracles_that_see(*failure[:3], _OPTIONS)}
    reports = len({failure.finding.identity for failure in failures})
    length = target.family.length(reduction.case)
    return Score(searches, finding.kind, tuple(sorted(oracles)), reports, length, reduction_seconds)

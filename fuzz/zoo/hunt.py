"""Hunts in a process that has a fault planted. The hunt is an ordinary run: it knows the target, and not the fault."""

import math
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.running.drawing import dedicate_process, draw_batch, shrink_in_batch
from regfuzz.fuzz.running.messages import TargetInfo
from regfuzz.fuzz.running.schedule import Schedule
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.targets.selection import named_targets
from regfuzz.fuzz.verdict import judge
from regfuzz.fuzz.zoo.score import Score, Search
from regfuzz.fuzz.zoo.witnesses import oracles_that_see

_OPTIONS = Options(timeout=5.0)
_SURVEY_SECONDS = 1.0
"""How long the first hunt goes on after its find, to see what else the fault is reported as."""


class Failure(NamedTuple):
    target: Target[Any]
    case: Any
    finding: Finding
    batch_seed: int
    index_in_batch: int


class Hunt:
    def __init__(self, targets: list[Target[Any]], seed: int) -> None:
        self._targets = targets
        infos = [TargetInfo(target.name, target.family.name, target.batch_size) for target in targets]
        self._verdicts = self._judge_batches(Schedule(infos, seed, None, None, math.inf))
        self._cases = 0

    def _judge_batches(self, schedule: Schedule) -> Iterator[Failure | None]:
        strategies = [target.cases(_OPTIONS) for target in self._targets]
        while batch := schedule.next_batch():
            began, target = time.process_time(), self._targets[batch.target]
            cases = draw_batch(strategies[batch.target], batch.seed, batch.length)
            target.prepare(cases, _OPTIONS)
            for index, case in enumerate(cases):
                self._cases += 1
                finding = judge(target, case, _OPTIONS)
                yield None if finding is None else Failure(target, case, finding, batch.seed, index)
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
    target, case, finding, batch_seed, index = failures[0]
    began = time.process_time()
    reduction = Reduction(target, case, finding, _OPTIONS, reproducer)
    reduction.run(partial(shrink_in_batch, target.cases(_OPTIONS), batch_seed, index))
    reduction_seconds = time.process_time() - began
    oracles = {oracle for failure in failures[:20] for oracle in oracles_that_see(*failure[:3], _OPTIONS)}
    reports = len({failure.finding.identity for failure in failures})
    length = target.family.length(reduction.case)
    return Score(searches, finding.kind, tuple(sorted(oracles)), reports, length, reduction_seconds)

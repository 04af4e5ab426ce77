"""What a run has done and found so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from regfuzz.fuzz.finding import Finding

EXACTLY_COUNTED = 500_000


class DistinctCount:
    """Exact up to `EXACTLY_COUNTED`. Past that it keeps a sample, so that memory stays flat, and errs by about 0.2%."""

    def __init__(self) -> None:
        self._sample: set[int] = set()
        self._one_in = 1

    def add(self, hashes: Iterable[int]) -> None:
        self._sample.update([number for number in hashes if (number >> 8) % self._one_in == 0])
        if len(self._sample) > EXACTLY_COUNTED:
            self._one_in *= 2
            self._sample = {number for number in self._sample if (number >> 8) % self._one_in == 0}

    def __int__(self) -> int:
        return len(self._sample) * self._one_in


@dataclass
class Bug:
    """The findings of one target, kind and cause."""

    target: str
    finding: Finding
    reproducer: Path
    seconds: float
    """From the start of the run to the first failure."""
    cases: int
    """How many the run had checked by then."""
    instructions: int = 0
    count: int = 0
    flaky: bool = False
    reduction_seconds: float | None = None


@dataclass
class TargetTotals:
    cases: int = 0
    tally: Counter[str] = field(default_factory=Counter)


@dataclass
class Summary:
    seed: int
    seconds: float = 0.0
    work: int = 0
    distinct: DistinctCount = field(default_factory=DistinctCount)
    targets: dict[str, TargetTotals] = field(default_factory=dict)
    bugs: list[Bug] = field(default_factory=list)
    interrupted: bool = False

    @property
    def cases(self) -> int:
        return sum(totals.cases for totals in self.targets.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "cases": self.cases,
            "distinct": min(int(self.distinct), self.cases),
            "seconds": round(self.seconds, 3),
            "mean_instructions": round(self.work / max(self.cases, 1), 1),
            "seed": self.seed,
            "interrupted": self.interrupted,
            "targets": {name: {"cases": totals.cases, **totals.tally} for name, totals in self.targets.items()},
            "findings": [
                {
                    "target": bug.target,
                    "kind": bug.finding.kind,
                    "cause": bug.finding.cause,
                    "message": bug.finding.message,
                    "reproducer": str(bug.reproducer),
                    "instructions": bug.instructions,
                    "seconds": round(bug.seconds, 3),
                    "count": bug.count,
                    "flaky": bug.flaky,
                }
                for bug in self.bugs
            ],
        }

"""What a run has done and found so far."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from regfuzz.fuzz.campaign.records import FindingRecord, Moment, RunRecord, Status
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.running.distinct import DistinctCount
from regfuzz.fuzz.running.messages import Checked, Identity

_MOST_MOMENTS = 200


@dataclass
class Bug:
    """The findings of one target, kind and cause."""

    target: str
    finding: Finding
    reproducer: Path
    status: Status
    seconds: float
    """From the start of the run to the first failure."""
    instructions: int
    count: int = 0
    flaky: bool = False
    reduced: bool = True
    fixed_before: bool = False

    @property
    def identity(self) -> tuple[str, Identity]:
        return self.target, self.finding.identity

    def as_record(self) -> FindingRecord:
        return FindingRecord(
            target=self.target,
            kind=self.finding.kind,
            cause=self.finding.cause,
            message=self.finding.message,
            reproducer=self.reproducer.name,
            status=self.status,
            count=self.count,
            seconds=round(self.seconds, 3),
            instructions=self.instructions,
            reduced=self.reduced,
            flaky=self.flaky,
        )

    def as_json(self) -> dict[str, Any]:
        return vars(self.as_record()) | {"reproducer": str(self.reproducer)}


@dataclass
class Summary:
    record: RunRecord
    """But for its findings, which are those below."""
    bugs: list[Bug] = field(default_factory=list)
    """Those that failed in this run."""
    passed: list[Bug] = field(default_factory=list)
    """The folder's earlier findings that passed when they were replayed."""
    _distinct: DistinctCount = field(default_factory=DistinctCount)
    _moment_interval = 0.25

    @property
    def cases(self) -> int:
        return self.record.cases

    @property
    def interrupted(self) -> bool:
        return self.record.state == "interrupted"

    @property
    def news(self) -> list[Bug]:
        """The bugs that fail the run."""
        return [bug for bug in self.bugs if bug.status != "known"]

    @property
    def gone(self) -> list[Bug]:
        """Those that `passed`, unless another case has shown the same bug."""
        alive = {bug.identity for bug in self.bugs}
        return [bug for bug in self.passed if bug.identity not in alive]

    def count(self, target: str, checked: Checked) -> None:
        totals, salt = self.record.targets[target], zlib.crc32(target.encode(errors="replace"))
        totals.cases += len(checked.fingerprints)
        new = self._distinct.add([fingerprint ^ salt for fingerprint in checked.fingerprints])
        totals.distinct += new
        totals.surveyed += checked.surveyed
        self.record.instructions += checked.work
        for key, count in checked.tally.items():
            totals.tally[key] = totals.tally.get(key, 0) + count
        for (heading, name), count in checked.survey.items():
            names = totals.reached.setdefault(heading, {})
            names[name] = names.get(name, 0) + count

    def mark_time(self, seconds: float, coverage: int) -> None:
        """The timeline thins out as it grows."""
        self.record.seconds, timeline = round(seconds, 3), self.record.timeline
        moment = Moment(self.record.seconds, self.cases, coverage)
        if len(timeline) > 1 and timeline[-1].seconds < timeline[-2].seconds + self._moment_interval:
            timeline.pop()
        timeline.append(moment)
        if len(timeline) > _MOST_MOMENTS:
            timeline[:] = timeline[::2]
            self._moment_interval *= 2

    def as_record(self) -> RunRecord:
        # The estimate of a large count may pass the number of cases.
        targets = {name: replace(t, distinct=min(t.distinct, t.cases)) for name, t in self.record.targets.items()}
        return replace(self.record, targets=targets, findings=[bug.as_record() for bug in self.gone + self.bugs])

    def as_json(self) -> dict[str, Any]:
        record = self.as_record()
        return {
            "cases": record.cases,
            "distinct": record.distinct,
            "seconds": record.seconds,
            "mean_instructions": round(record.instructions / max(record.cases, 1), 1),
            "seed": record.seed,
            "interrupted": self.interrupted,
            "targets": {name: {"cases": totals.cases, **totals.tally} for name, totals in record.targets.items()},
            "findings": [bug.as_json() for bug in self.bugs],
            "fixed": [bug.as_json() for bug in self.gone if bug.status == "fixed"],
        }

"""What one run, or one shard of it, leaves in its folder. docs/campaigns.md describes the format."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from regfuzz.fuzz.finding import Finding

FORMAT_VERSION = 1

Status = Literal["new", "flaky", "still failing", "known", "fixed"]
"""`still failing` and `fixed` are said of the folder's earlier findings, and `known` of those that match `--known`."""

Count = Annotated[int, Meta(ge=0, le=2**62)]
Seconds = Annotated[float, Meta(ge=0, le=1e11)]

Reached = dict[str, dict[str, Count]]
"""Under headings, every feature and event that a case could have, with the number that had it. Zero is never."""


@dataclass(kw_only=True)
class FindingRecord:
    """The failures of one target, kind and cause."""

    target: str
    kind: str
    cause: str
    message: str
    reproducer: str
    """The name of a file at the top of the folder."""
    status: Status
    count: Count = 0
    """The generated cases that failed so. A replay is not counted."""
    seconds: Seconds = 0.0
    """From the start of the run to the first failure."""
    instructions: Count = 0
    reduced: bool = True
    flaky: bool = False
    """Whether its reproducer has failed only now and then, whatever its status is."""

    @property
    def identity(self) -> tuple[str, str, str]:
        """Findings with the same identity are one bug."""
        return self.target, *Finding(self.kind, self.message, self.cause).identity

    @property
    def fails_run(self) -> bool:
        """An earlier flaky finding that did not show in this run has a count of zero."""
        return self.status in ("new", "still failing") or (self.status == "flaky" and self.count > 0)


@dataclass(kw_only=True)
class TargetRecord:
    cases: Count = 0
    distinct: Count = 0
    tally: dict[str, Count] = field(default_factory=dict)
    """What the target itself counted."""
    surveyed: Count = 0
    """The sample of the cases in which `reached` was counted."""
    reached: Reached = field(default_factory=dict)
    branches: Count = 0
    """The different branches that were taken in the target's Python code."""
    corpus: Count = 0
    """The cases in the corpus at the end of the run."""


@dataclass(frozen=True)
class Moment:
    seconds: Seconds
    cases: Count
    coverage: Count
    """The features, events, pairs of events and branches reached by then, summed over the targets."""


@dataclass(kw_only=True)
class RunRecord:
    regfuzz: int = FORMAT_VERSION
    name: str
    """Unique to the run, so that a record in two copies of a folder is counted once."""
    seed: int
    shard: tuple[int, int] = (1, 1)
    """I of N, from 1."""
    jobs: Count = 1
    started: Seconds
    """Seconds since the epoch."""
    seconds: Seconds = 0.0
    state: Literal["running", "finished", "interrupted", "failed"] = "running"
    """A run that was killed stays `running`. In one that `failed`, regfuzz itself could not go on."""
    instructions: Count = 0
    """In all cases together."""
    targets: dict[str, TargetRecord] = field(default_factory=dict)
    timeline: list[Moment] = field(default_factory=list)
    findings: list[FindingRecord] = field(default_factory=list)

    @property
    def cases(self) -> int:
        return sum(target.cases for target in self.targets.values())

    @property
    def distinct(self) -> int:
        return sum(target.distinct for target in self.targets.values())

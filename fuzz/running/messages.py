"""What the coordinator and its workers say to each other."""

from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from regfuzz.fuzz.finding import Finding


class Batch(NamedTuple):
    """A task: check cases `start` to `length` of the batch with this seed."""

    target: int
    seed: int
    length: int
    deadline: float
    start: int = 0
    isolate: bool = False
    died: tuple[int, Finding] | None = None
    """The case on which a worker died, and how."""


class Reduce(NamedTuple):
    """A task: reduce the reproducer at `path`, which was case `index` of a batch."""

    batch: Batch
    index_in_batch: int
    finding: Finding
    path: Path


class TargetInfo(NamedTuple):
    name: str
    family: str
    batch_size: int


class Ready(NamedTuple):
    targets: list[TargetInfo]


class Failed(NamedTuple):
    """The first case of a batch with this finding. The worker waits to be told where to save it, or None."""

    index_in_batch: int
    finding: Finding


class Saved(NamedTuple):
    length: int


class Checked(NamedTuple):
    """What has been done since the last such message."""

    fingerprints: list[int]
    work: int
    failures: Counter[tuple[str, str]]
    tally: Counter[str]
    next_index: int
    state: Literal["checking", "paused", "finished"]
    """A worker pauses a batch after a new finding, so that the finding is reduced first."""


class Reduced(NamedTuple):
    finding: Finding
    length: int
    flaky: bool


class Broken(NamedTuple):
    """The worker cannot go on: bad input from the user, or a bug in regfuzz."""

    message: str
    users_fault: bool

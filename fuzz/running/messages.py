"""What the coordinator and its workers say to each other."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from regfuzz.fuzz.finding import Finding

Identity = tuple[str, str]

UNNAMED = Path("reproducer-whose-name-is-not-chosen-yet")


class Stored(NamedTuple):
    """A case of the corpus."""

    name: str
    text: str
    tape: bytes


class Batch(NamedTuple):
    """A task: check cases `start` to `length`. They depend on `seed` and `parents` alone, unless they are `stored`."""

    target: int
    seed: int
    length: int
    deadline: float
    start: int = 0
    parents: tuple[bytes, ...] = ()
    stored: tuple[Stored, ...] = ()
    seen: int = 0
    """The signals that are not worth reporting."""
    reported: frozenset[Identity] = frozenset()
    """The findings that only need counting."""
    isolate: bool = False
    died: tuple[int, Finding | None] | None = None
    """The case on which a worker died, and the finding that this is even if it does not happen again."""


class Reduce(NamedTuple):
    """A task: reduce the reproducer at `path`, whose case came from `tape`."""

    target: int
    path: Path
    finding: Finding
    tape: bytes | None = None
    isolate: bool = False


class Replay(NamedTuple):
    """A task: judge the reproducer at `path` on those of the run's targets that it is for."""

    path: Path
    isolate: bool = False


Task = Batch | Reduce | Replay


class TargetInfo(NamedTuple):
    name: str
    family: str
    batch_size: int


class Ready(NamedTuple):
    targets: list[TargetInfo]


class Failure(NamedTuple):
    finding: Finding
    text: str
    """The reproducer, as if its path were `UNNAMED`."""
    length: int
    tape: bytes | None


class Discovery(NamedTuple):
    """A case that passed, and either gave a new signal or is from the corpus."""

    signals: int
    text: str
    tape: bytes | None
    """None if the generator no longer makes this case of its stored tape."""
    stored_as: str | None


class Checked(NamedTuple):
    """What has been done since the last such message."""

    fingerprints: list[int]
    work: int
    failures: Counter[Identity]
    tally: Counter[str]
    discoveries: list[Discovery]
    surveyed: int
    survey: Counter[tuple[str, str]]
    next_index: int
    finished: bool
    failure: Failure | None
    """A finding that was not `reported`. It ends the task, so that it can be reduced before the rest is checked."""


class Reduced(NamedTuple):
    finding: Finding
    length: int
    flaky: bool


class Replayed(NamedTuple):
    verdicts: list[tuple[int, Finding | None]]
    """By the number of the target."""
    length: int
    kind: str
    """The kind of finding that the file names, if any."""
    refusals: list[str]


class Broken(NamedTuple):
    """The worker cannot go on: bad input from the user, or a fault of regfuzz or of the machine."""

    message: str
    users_fault: bool


class Died(NamedTuple):
    exit_code: int | None
    """None if it hung, and had to be killed."""
    in_code_under_test: bool
    case_index: int


Message = Ready | Checked | Reduced | Replayed | Broken | Died


def ends_task(message: Message) -> bool:
    return not isinstance(message, Checked) or message.finished or message.failure is not None

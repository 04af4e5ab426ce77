"""What a run is asked to do, and who is told how it goes."""

from dataclasses import dataclass, field
from pathlib import Path

from regfuzz.fuzz.running.summary import Bug, Summary
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection


@dataclass(frozen=True, kw_only=True)
class Job:
    selection: Selection
    out: Path
    seed: int
    options: Options = field(default_factory=Options)
    seconds: float | None = None
    cases: int | None = None
    jobs: int | None = 1
    """None is all that the cluster has."""
    exit_first: bool = False
    shard: tuple[int, int] = (1, 1)
    scheduler: str | None = None
    resume: bool = False
    """Whether to go on from the folder's findings and corpus."""
    known: tuple[Path, ...] = ()
    guidance: bool = True

    @property
    def guided(self) -> bool:
        """With a number of cases nothing is fed back, or the order in which workers answer would change the cases."""
        return self.guidance and self.cases is None


class Observer:
    """Told of events as they happen. This one ignores them."""

    def started(self, summary: Summary) -> None:
        """The first worker is ready."""

    def progress(self, summary: Summary) -> None:
        """Called several times a second."""

    def note(self, text: str) -> None:
        """Something happened that is no finding."""

    def found(self, bug: Bug) -> None:
        """Its reproducer is on disk."""

    def reduced(self, bug: Bug) -> None:
        """Its reproducer is final."""

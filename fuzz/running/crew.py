"""What the coordinator needs of its workers, wherever they run."""

import time
from abc import ABC, abstractmethod
from multiprocessing.connection import Connection

from regfuzz.fuzz.running.messages import Message, Task


class InternalError(Exception):
    """regfuzz itself failed, or the machine under it did."""


class Worker(ABC):
    """Its first message is `Ready`."""

    pipe: Connection
    """Becomes readable when there is a message."""
    ready = False
    task: Task | None = None
    began = 0.0

    @property
    def worn(self) -> bool:
        """Whether a fresh one should take its place."""
        return False

    def assign(self, task: Task) -> None:
        self.task, self.began = task, time.monotonic()
        self._send(task)

    @abstractmethod
    def _send(self, task: Task) -> None: ...

    @abstractmethod
    def receive(self) -> Message | None:
        """It does not wait. After `Died` there is no further message."""

    @abstractmethod
    def end(self) -> None: ...


class Crew(ABC):
    @abstractmethod
    def size(self) -> int:
        """How many workers there should be now."""

    @abstractmethod
    def hire(self) -> Worker: ...

    @abstractmethod
    def close(self) -> None: ...

"""Runs on a Dask worker, and passes tasks on to a worker process of our own.

The code under test may crash or hang, and its timeout needs a main thread, so it cannot run in Dask's process.
No file system is shared: a task brings its reproducer, and the answer takes back what was written.
"""

import importlib.metadata
import multiprocessing
import tempfile
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from regfuzz.fuzz.campaign.reproducers import relocated
from regfuzz.fuzz.running.messages import Batch, Broken, Died, Message, Ready, Reduce, Task, ends_task
from regfuzz.fuzz.running.process import Setup, WorkerProcess

VERSION = importlib.metadata.version("regfuzz")
_IDLE_SECONDS = 20.0
"""A process ends after this long without a task, since its run may have been killed."""


class Request(NamedTuple):
    version: str
    run: str
    setup: Setup
    task: Task | None
    """None asks only for `Ready`."""
    clock: float
    """The sender's, by which a batch's deadline is meant."""
    file: bytes


class Answer(NamedTuple):
    messages: list[Message]
    files: dict[str, bytes]
    """By their paths from the reproducer's folder."""


_lock = threading.Lock()
_idle: list["_Resident"] = []
_ended_runs: deque[str] = deque(maxlen=100)


class _Resident:
    """A worker process, kept between the tasks of one run."""

    def __init__(self, request: Request) -> None:
        # Dask's nanny starts its workers as daemons, which may have no children lest they be orphaned. Ours cannot be.
        multiprocessing.current_process().daemon = False
        self.run, self.process = request.run, WorkerProcess(request.setup)
        self._expiry: threading.Timer | None = None
        self.greeting = self._next_message()
        self.process.ready = isinstance(self.greeting, Ready)

    def _next_message(self) -> Message:
        while (message := self.process.receive()) is None:
            if self.run in _ended_runs:
                return Broken("the run has ended", users_fault=False)
            self.process.pipe.poll(0.2)
        return message

    def perform(self, task: Task) -> list[Message]:
        self.process.assign(task)
        messages = [self._next_message()]
        while not ends_task(messages[-1]):
            messages.append(self._next_message())
        return messages

    def rest(self) -> None:
        self.process.task = None
        self._expiry = threading.Timer(_IDLE_SECONDS, self._expire)
        self._expiry.daemon = True
        self._expiry.start()
        with _lock:
            _idle.append(self)

    def wake(self) -> bool:
        """Whether the caller has it now, and no other thread."""
        with _lock:
            if self not in _idle or self._expiry is None:
                return False
            _idle.remove(self)
            self._expiry.cancel()
            return True

    def _expire(self) -> None:
        if self.wake():
            self.end()

    def end(self) -> None:
        self.process.end()


def _perform(resident: _Resident, task: Task, request: Request, received: float) -> Answer:
    if isinstance(task, Batch):
        return Answer(resident.perform(task._replace(deadline=task.deadline - request.clock + received)), {})
    with tempfile.TemporaryDirectory(prefix="regfuzz-") as folder:
        path = Path(folder, task.path.name)
        path.write_bytes(request.file)
        *messages, last = resident.perform(task._replace(path=path))
        if isinstance(last, Broken):
            last = last._replace(message=last.message.replace(str(path), str(task.path)))
        files = {}
        if isinstance(task, Reduce):
            files = {
                str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
            }
            files[path.name] = relocated(files[path.name].decode(), path, task.path).encode(errors="backslashreplace")
        return Answer([*messages, last], files)


def relay(request: Request) -> Answer:
    if request.version != VERSION:
        return Answer([Broken(f"a Dask worker has regfuzz {VERSION}, not {request.version}", users_fault=True)], {})
    received = time.monotonic()
    resident = next((each for each in _idle[::-1] if each.run == request.run and each.wake()), None) or _Resident(
        request
    )
    answer = None
    try:
        if request.task is None or not isinstance(resident.greeting, Ready):
            answer = Answer([resident.greeting], {})
        else:
            answer = _perform(resident, request.task, request, received)
        return answer
    finally:
        if answer is None or isinstance(answer.messages[-1], Broken | Died) or resident.process.worn:
            resident.end()
        else:
            resident.rest()


def end_run(run: str) -> None:
    _ended_runs.append(run)
    for resident in _idle[::-1]:
        if resident.run == run and resident.wake():
            resident.end()

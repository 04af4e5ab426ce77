"""Workers that are processes of this machine."""

import math
import multiprocessing
import multiprocessing.resource_tracker
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from regfuzz.fuzz.running.crew import Crew, Worker
from regfuzz.fuzz.running.messages import Died, Message, Ready, Task
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection
from regfuzz.fuzz.zoo.fault import Fault, plant

_SPAWN = multiprocessing.get_context("spawn")

_GUARDIAN = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Ends the worker's process group when the parent's pipe closes. A thread could not, if native code held the GIL."""

_LIFE_SECONDS = 60.0
"""Workers are renewed, so that neither caches nor a leak in the code under test can grow for hours."""
_LIVES_PER_START = 25
"""One that is slow to start lives that many times as long."""


class Setup(NamedTuple):
    """All that a worker is told as it starts."""

    selection: Selection
    options: Options
    faults: Sequence[Fault]
    folder: str
    """The working folder, where the machine has it."""
    guided: bool


def _main(pipe: Connection, status: Any, setup: Setup) -> None:
    os.setpgrp()  # so that a target's own children can be ended with it, and Ctrl-C reaches only the coordinator
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops one that came before that
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    signal.signal(signal.SIGINT, handler)
    os.dup2(2, 1)  # what the code under test prints must not get into `--json`
    parent = multiprocessing.parent_process()
    assert parent is not None
    _guardian = subprocess.Popen(_GUARDIAN, stdin=parent.sentinel, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with suppress(OSError):
        os.chdir(setup.folder)
    for fault in setup.faults:
        plant(fault)
    from regfuzz.fuzz.running.worker import serve  # only now, when the faults are in place

    with suppress(ConnectionError):  # the coordinator was killed
        serve(pipe, status, setup)


class WorkerProcess(Worker):
    def __init__(self, setup: Setup) -> None:
        self.pipe, theirs = _SPAWN.Pipe()
        self._status = _SPAWN.RawArray("d", 2)
        self._process = _SPAWN.Process(target=_main, args=(theirs, self._status, setup))
        multiprocessing.resource_tracker.ensure_running()  # or it would unblock the signal
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
        self._born = time.monotonic()
        self._life = math.inf

    @property
    def worn(self) -> bool:
        return time.monotonic() > self._born + self._life

    def _send(self, task: Task | None) -> None:
        with suppress(OSError):  # `receive` will tell of its death
            self.pipe.send(task)

    def receive(self) -> Message | None:
        try:
            if self.pipe.poll():
                message: Message = self.pipe.recv()
                if isinstance(message, Ready):
                    self._life = max(_LIFE_SECONDS, _LIVES_PER_START * (time.monotonic() - self._born))
                return message
        except (EOFError, OSError):
            return self._death(patience=5)
        # A process that it forked may keep its pipe open.
        if 0 < self._status[0] < time.monotonic() or not self._process.is_alive():
            return self._death(patience=0)
        return None

    def _death(self, patience: float) -> Died:
        return Died(self._kill(patience), bool(self._status[0]), int(self._status[1]))

    def end(self) -> None:
        """An idle one gets a moment to end by itself, and so to let a target write its profile or coverage."""
        if not self.pipe.closed:
            idle = self.ready and self.task is None
            if idle:
                self._send(None)
            self._kill(patience=1.0 if idle else 0.0)

    def _kill(self, patience: float) -> int | None:
        """End it and all that it started. Returns its exit code if it had ended by itself within `patience` seconds."""
        self._process.join(patience)
        code = self._process.exitcode
        assert self._process.pid is not None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.pipe.close()
        return code


class LocalCrew(Crew):
    def __init__(self, setup: Setup, jobs: int) -> None:
        self._setup, self._jobs = setup, jobs

    def size(self) -> int:
        return self._jobs

    def hire(self) -> Worker:
        return WorkerProcess(self._setup)

    def close(self) -> None:
        """Nothing is left once the workers have ended."""

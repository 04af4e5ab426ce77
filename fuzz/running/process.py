"""The coordinator's handle on a worker process."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from regfuzz.fuzz.running.messages import Batch, Reduce
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection
from regfuzz.fuzz.zoo.fault import PLANTED, Fault, plant

_SPAWN = multiprocessing.get_context("spawn")


def _main(faults: list[Fault], pipe: Connection, status: Any, selection: Selection, options: Options) -> None:
    for fault in faults:
        plant(fault)
    from regfuzz.fuzz.running.worker import serve  # only now, when the faults are in place

    serve(pipe, status, selection, options)


class WorkerProcess:
    def __init__(self, selection: Selection, options: Options) -> None:
        self.pipe, theirs = _SPAWN.Pipe()
        self._status = _SPAWN.RawArray("d", 2)
        self._process = _SPAWN.Process(target=_main, args=(PLANTED, theirs, self._status, selection, options))
        self._process.start()
        theirs.close()
        self.ready = False
        self.task: Batch | Reduce | None = None
        self.began = 0.0

    def assign(self, task: Batch | Reduce) -> None:
        self.task, self.began = task, time.monotonic()
        self.pipe.send(task)

    @property
    def in_code_under_test(self) -> bool:
        return bool(self._status[0])

    @property
    def hangs(self) -> bool:
        return bool(0 < self._status[0] < time.monotonic())

    @property
    def case_index(self) -> int:
        return int(self._status[1])

    def end(self, patience: float = 0.0) -> int | None:
        """End it and all that it started. Returns its exit code if it had ended by itself within `patience` seconds."""
        with suppress(OSError):
            self.pipe.send(None)
        self._process.join(patience)
        code = self._process.exitcode
        assert self._process.pid is not None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.pipe.close()
        return code

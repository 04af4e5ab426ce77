"""Runs a program to its end or to a time limit, through this process's supervisor."""

import atexit
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from regfuzz.fuzz.compilers.running import supervisor

_LOG_BYTES = 1 << 16


class Ending(NamedTuple):
    status: int | None
    """Negative for a signal; None if it was stopped at the time limit."""
    log: str
    """The start of its standard output and standard error."""

    def __str__(self) -> str:
        if self.status is None:
            return "did not finish"
        if self.status < 0:
            return f"was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"


class _Supervisor:
    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="regfuzz-")
        command = [sys.executable, "-P", "-m", supervisor.__name__, self.folder]
        # In a session of its own, it survives whatever kills our process group, and can clean up.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
        )

    def ask(self, request: supervisor.Request) -> int | None:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError("the process that supervises compilers has ended")
        status: int | None = json.loads(answer)
        return status

    def close(self) -> None:
        self._process.terminate()  # a forked process may hold the pipe open
        with contextlib.suppress(BrokenPipeError):
            self._process.communicate()


_supervisors: dict[int, _Supervisor] = {}
"""By process, since a forked worker must not share its parent's."""


def _supervisor() -> _Supervisor:
    if os.getpid() not in _supervisors:
        _supervisors[os.getpid()] = _Supervisor()
    return _supervisors[os.getpid()]


@atexit.register
def _stop_supervisor() -> None:
    if running := _supervisors.pop(os.getpid(), None):
        running.close()


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    """An empty folder, which is removed even if this process is killed."""
    with tempfile.TemporaryDirectory(dir=_supervisor().folder, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run(arguments: Sequence[str], timeout: float, module: str | None = None) -> Ending:
    """Run a program without a shell; or, in a fresh process, the `main(arguments)` of one of our modules."""
    with workspace() as folder:
        log = folder / "log"
        environment = {**os.environ, "TMPDIR": str(folder)}  # a killed compiler leaves its temporary files behind
        request = supervisor.Request(list(arguments), module, str(log), os.getcwd(), environment, timeout)
        try:
            status = _supervisor().ask(request)
        except BaseException:
            _stop_supervisor()  # or its answer would be taken for that of the next request
            raise
        with log.open("a+", errors="replace") as file:
            file.seek(0)
            return Ending(status, file.read(_LOG_BYTES))

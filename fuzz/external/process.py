"""A long-lived child process that answers each line with a line. However we end, it ends, with all its children."""

import os
import selectors
import signal
import subprocess
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from regfuzz.fuzz.compilers.running.failures import details_of, failure_of
from regfuzz.fuzz.compilers.running.processes import Ending
from regfuzz.fuzz.finding import Found

MAX_LINE_BYTES = 80 << 20
MAX_LOG_BYTES = 64 << 20
"""What it may write on standard error for one request."""

_KEPT_LOG_BYTES = 1 << 13
_CHUNK = 1 << 16
_TICK = 0.1
_GUARDIAN = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""It leads the command's process group, and ends that group once our end of its pipe closes."""


def _end(owner: int, guardian: "subprocess.Popen[bytes]", child: "subprocess.Popen[bytes]", patience: float) -> None:
    if os.getpid() != owner:  # a forked process has only a copy of the handle
        return
    with guardian, child:
        assert child.stdin
        child.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            child.wait(patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(guardian.pid, signal.SIGKILL)
        child.kill()  # it may have left the group


class Process:
    def __init__(self, words: Sequence[str], folder: Path, what: str) -> None:
        """Raises `OSError` if the command cannot be started."""
        self.owner, self._what = os.getpid(), what
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        self._guardian = subprocess.Popen(_GUARDIAN, stdin=pipe, stdout=nothing, stderr=nothing, process_group=0)
        try:
            self._child = child = subprocess.Popen(
                words, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, process_group=self._guardian.pid
            )
        except BaseException:
            self._guardian.communicate()
            raise
        assert child.stdin and child.stdout and child.stderr
        self._input, self._output, self._errors = child.stdin.fileno(), child.stdout.fileno(), child.stderr.fileno()
        os.set_blocking(self._input, False)
        self._selector = selectors.PollSelector()
        self._selector.register(self._output, selectors.EVENT_READ)
        self._selector.register(self._errors, selectors.EVENT_READ)
        self._log = b""
        # At a normal end it gets a moment to exit by itself, and so to write a profile or its coverage.
        self._finalizer = weakref.finalize(self, _end, self.owner, self._guardian, child, 0.5)

    def kill(self) -> None:
        if self._finalizer.detach():
            _end(self.owner, self._guardian, self._child, 0)

    @property
    def log(self) -> tuple[str, ...]:
        """The end of what it wrote on standard error since the last request, as the details of a finding."""
        lines = details_of(self._ending())[1:]
        return ("On standard error it wrote:", *lines) if lines else ()

    def exchange(self, request: bytes, timeout: float) -> bytes:
        """Send a line, and return all that came with the next newline. After any exception, `kill` the process."""
        deadline = time.monotonic() + timeout
        unsent, answer, logged = memoryview(request), bytearray(), 0
        self._log = b""
        self._selector.register(self._input, selectors.EVENT_WRITE)
        while True:
            ended = self._child.poll() is not None
            watching = self._output in self._selector.get_map()
            ready = self._selector.select(0 if ended else _TICK if watching else 0.002)
            answered = False
            for key, _ in ready:
                if key.fd == self._input:
                    unsent = self._send(unsent)
                elif not (chunk := os.read(key.fd, _CHUNK)):
                    self._selector.unregister(key.fd)
                elif key.fd == self._errors:
                    self._log, logged = (self._log + chunk)[-_KEPT_LOG_BYTES:], logged + len(chunk)
                else:
                    answer += chunk
                    answered = b"\n" in chunk
            if answered:
                if unsent:
                    self._selector.unregister(self._input)
                    raise self._fault("malformed", f"wrote {excerpt(answer)} before it had read the request", "early")
                return bytes(answer)
            if len(answer) > MAX_LINE_BYTES:
                raise self._fault("malformed", f"wrote a line of more than {MAX_LINE_BYTES >> 20} MB", "long line")
            if logged > MAX_LOG_BYTES:
                problem = f"flooded standard error with more than {MAX_LOG_BYTES >> 20} MB, and gave no answer"
                raise self._fault("malformed", problem, "flood")
            late = time.monotonic() > deadline
            if ended and (late or not ready):
                raise self._death(answer)
            if late:
                hint = f": it wrote {excerpt(answer)}, but no newline" if answer else " (does it flush its output?)"
                raise self._fault("hang", f"did not answer within {timeout:g} s{hint}", self._what)

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            unsent = unsent[os.write(self._input, unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # how it ends will say more
            unsent = unsent[:0]
        if not unsent:
            self._selector.unregister(self._input)
        return unsent

    def _ending(self) -> Ending:
        return Ending(self._child.returncode, self._log.decode(errors="replace"))

    def _fault(self, kind: str, problem: str, cause: str) -> Found:
        return Found(kind, f"{self._what} {problem}", cause, self.log)

    def _death(self, partial: bytearray) -> Found:
        ending = self._ending()
        when = f"in the middle of the line {excerpt(partial)}" if partial else "without an answer"
        return self._fault("crash", f"{ending} {when}", failure_of(ending, 0).finding.cause)


def excerpt(output: bytes | bytearray) -> str:
    return repr(output[:60].decode(errors="replace").rstrip("\r\n")) + "..." * (len(output) > 60)

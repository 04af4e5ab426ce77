"""Turns a crash or an endless loop in the Python code under test into a finding."""

import signal
import threading
import time
import traceback
from collections.abc import MutableSequence
from pathlib import Path
from types import FrameType, TracebackType

from regfuzz.fuzz.finding import Found

GRACE_SECONDS = 3.0
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>")
"""They have frames of their own only before Python 3.12."""

_deadline: MutableSequence[float] = [0.0]


def publish_deadline(shared: MutableSequence[float]) -> None:
    """Keep in `shared[0]` the time by which the running code under test must be back, or 0 while none runs.

    With it another process can end a hang in native code, and knows whom to blame if this one dies.
    """
    global _deadline
    _deadline = shared


class TimeIsUp(BaseException):
    """Not an Exception, so that a broad `except` in the code under test lets it through."""


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise TimeIsUp


def _format_frames(frames: list[traceback.FrameSummary]) -> list[str]:
    return [f"  {frame.filename}:{frame.lineno} in {frame.name}: {frame.line}" for frame in frames[-8:]]


def crash_of(what: str, error: BaseException) -> Found:
    """An exception as a finding. Its cause is the exception's type and the function that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    # Which frame overflows the stack is an accident.
    where = (
        [frame for frame in frames if frame.name not in _COMPREHENSIONS][-1:]
        if not isinstance(error, RecursionError)
        else []
    )
    cause = " ".join([type(error).__name__, *(f"in {Path(frame.filename).name}:{frame.name}" for frame in where)])
    summary = traceback.format_exception_only(error)[0].strip().splitlines()[0]
    lines = _format_frames(frames[1:] or frames)
    return Found("crash", f"{what} raised {summary[:300]}", cause, ("Traceback, most recent call last:", *lines))


class under_test:
    """`with under_test("the allocator", options.timeout):` raises `Found` for whatever escapes its body.

    Hangs are caught in the main thread only. Do not nest.
    """

    def __init__(self, what: str, timeout: float) -> None:
        self._what = what
        self._timeout = timeout
        self._timed = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> None:
        _deadline[0] = time.monotonic() + self._timeout + GRACE_SECONDS
        if self._timed:
            self._handler = signal.signal(signal.SIGALRM, _interrupt)
            # It repeats, in case a bare `except` swallows the first one.
            self._timer = signal.setitimer(signal.ITIMER_REAL, self._timeout, 0.5)

    def __exit__(self, _type: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._timed:
            signal.setitimer(signal.ITIMER_REAL, *self._timer)
            signal.signal(signal.SIGALRM, self._handler)
        _deadline[0] = 0.0
        if isinstance(error, TimeIsUp):
            lines = _format_frames(traceback.extract_tb(trace)[1:-1])
            message = f"{self._what} did not finish within {self._timeout:g} s"
            raise Found("hang", message, self._what, ("It was stopped at:", *lines)) from None
        if isinstance(error, Exception | SystemExit) and not isinstance(error, Found):
            raise crash_of(self._what, error) from None

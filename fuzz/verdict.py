"""The one function that turns a case and a target into a verdict."""

import faulthandler
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Callable
from multiprocessing.sharedctypes import RawArray
from typing import Any, TypeVar

from regfuzz.fuzz.family import Case
from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.guard import publish_deadline
from regfuzz.fuzz.target import Options, Target

Result = TypeVar("Result")


def death(exit_code: int | None, details: tuple[str, ...] = ()) -> Finding:
    """The finding for a process that ended inside the code under test. No exit code means that it had to be killed."""
    if exit_code is None:
        return Finding("hang", "the code under test hangs, and cannot be interrupted", "native", details)
    how = f"{signal.strsignal(-exit_code)} (signal {-exit_code})" if exit_code < 0 else f"exit status {exit_code}"
    return Finding("crash", f"the code under test ended the process: {how}", how, details)


def isolated(work: Callable[[], Result]) -> Result:
    """Do `work` in a forked process. Raises `Found` if that dies, or hangs in native code."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    deadline: Any = RawArray("d", 1)
    with tempfile.TemporaryFile("w+", errors="replace") as log, receiver:
        if (child := os.fork()) == 0:
            try:
                publish_deadline(deadline)
                faulthandler.enable(log, all_threads=False)
                sender.send((work(), None))
            except BaseException as error:
                sender.send((None, error))
            finally:
                os._exit(0)
        sender.close()
        hung = False
        try:
            while not hung and not receiver.poll(0.1):
                hung = 0 < deadline[0] < time.monotonic()
            answer = None if hung else receiver.recv()
        except EOFError:
            answer = None
        finally:
            os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if answer is None:
            log.seek(0)
            raise Found(*death(None if hung else status, tuple(log.read().splitlines()[:10])))
    if answer[1] is not None:
        raise answer[1]
    result: Result = answer[0]
    return result


def judge(target: Target[Case], case: Case, options: Options | None = None) -> Finding | None:
    """None if the target gets the case right."""
    chosen = options or Options()
    try:
        if chosen.isolate:
            isolated(lambda: target.check(case, chosen))
        else:
            target.check(case, chosen)
    except Found as found:
        return found.finding
    return None

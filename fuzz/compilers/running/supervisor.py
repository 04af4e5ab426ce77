"""The process that starts compilers for a worker, one at a time.

It reads a request per line and answers with the exit status, or null for a timeout. However the worker ends,
the pipe closes; the supervisor then kills the compiler with all its children and removes the working folder.
"""

import contextlib
import importlib
import json
import os
import resource
import select
import shutil
import signal
import sys
import time
import traceback
from typing import NamedTuple, NoReturn

CANNOT_START = 127


class Request(NamedTuple):
    arguments: list[str]
    module: str | None
    log: str
    directory: str
    environment: dict[str, str]
    timeout: float


def _become(request: Request) -> NoReturn:
    arguments, module, log, directory, environment, _ = request
    status = 1
    try:
        os.setpgid(0, 0)
        for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and a child would inherit that
            signal.signal(number, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
        os.dup2(1, 2)
        os.chdir(directory)
        if module is None:
            os.execvpe(arguments[0], arguments, environment)
        sys.modules[module].main(arguments)
        status = 0
    except OSError as error:
        print(f"cannot run {arguments[0]}: {error.strerror}", file=sys.stderr)
        status = CANNOT_START
    except Exception as error:
        print(*traceback.format_exception_only(error), file=sys.stderr)
    finally:
        sys.stderr.flush()
        os._exit(status)


def _wait(child: int, timeout: float, signals: int) -> int | None:
    """The child's exit status; None if the time is up or the worker has gone."""
    deadline = time.monotonic() + timeout
    while signals in select.select([0, signals], [], [], max(deadline - time.monotonic(), 0))[0]:
        os.read(signals, 4096)
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
    return None


def serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine
    signals, wake_up = os.pipe()
    os.set_blocking(wake_up, False)
    signal.set_wakeup_fd(wake_up)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    for line in sys.stdin:
        request = Request(*json.loads(line))
        if request.module:
            importlib.import_module(request.module)  # once, so that each fork starts with it loaded
        if (child := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            _become(request)
        try:
            with contextlib.suppress(OSError):
                os.setpgid(child, child)  # both sides do it, since either may run first
            status = _wait(child, request.timeout, signals)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)
            with contextlib.suppress(ChildProcessError):
                os.waitpid(child, 0)
        os.write(1, json.dumps(status).encode() + b"\n")


if __name__ == "__main__":
    try:
        with contextlib.suppress(BrokenPipeError):
            serve()
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)

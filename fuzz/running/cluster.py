"""Workers that are the threads of a Dask cluster. Dask itself gives a lost worker's task to another."""

import logging
import multiprocessing
import signal
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from typing import Any

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.storage import replace_file
from regfuzz.fuzz.running.crew import Crew, InternalError, Worker
from regfuzz.fuzz.running.messages import Batch, Broken, Died, Message, Reduce, Task
from regfuzz.fuzz.running.process import Setup
from regfuzz.fuzz.running.relay import VERSION, Answer, Request, end_run, relay

try:
    import distributed
except ImportError:
    raise InputError("--scheduler needs Dask: pip install 'regfuzz[dask]'") from None

_CONNECT_SECONDS = 10
_COUNT_INTERVAL = 1.0
_PATIENCE = 60.0
"""How long a run waits while the cluster has no worker."""


class _RemoteWorker(Worker):
    def __init__(self, client: Any, run: str, setup: Setup) -> None:
        self._client, self._run, self._setup = client, run, setup
        self.pipe, self._bell = multiprocessing.Pipe(duplex=False)
        self._messages: deque[Message] = deque()
        self._send(None)

    def _send(self, task: Task | None) -> None:
        file = b"" if task is None or isinstance(task, Batch) else task.path.read_bytes()
        request = Request(VERSION, self._run, self._setup, task, time.monotonic(), file)
        # In a closure, because Dask would look for futures inside an argument, and rebuild its tuples.
        self._future = self._client.submit(lambda: relay(request), key=f"regfuzz-{uuid.uuid4().hex}")
        self._future.add_done_callback(self._ring)

    def _ring(self, _future: object) -> None:
        with suppress(OSError):
            self._bell.send(None)

    def _answer(self) -> list[Message]:
        try:
            answer: Answer = self._future.result(timeout=_CONNECT_SECONDS)
        except (distributed.KilledWorker, TimeoutError):  # the second, if its worker was lost with the result
            return [Died(-signal.SIGKILL, False, 0)]
        except Exception as error:
            problem = f"the cluster could not do a task: {type(error).__name__}: {error}"
            return [Broken(f"{problem}\nIs the scheduler up, and regfuzz installed on it and on every worker?", False)]
        if isinstance(self.task, Reduce):
            folder = self.task.path.parent
            for name, content in answer.files.items():
                if (folder / name).resolve().is_relative_to(folder.resolve()):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    replace_file(folder / name, content)
        return answer.messages

    def receive(self) -> Message | None:
        if not self._messages and self.pipe.poll():
            self.pipe.recv()
            self._messages += self._answer()
        return self._messages.popleft() if self._messages else None

    def end(self) -> None:
        self._future.release()
        self.pipe.close()
        self._bell.close()


class ClusterCrew(Crew):
    def __init__(self, setup: Setup, address: str, jobs: int | None) -> None:
        """By default it uses every thread of the cluster, as workers come and go."""
        self._setup, self._address, self._jobs = setup, address, jobs
        self._run = uuid.uuid4().hex
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            problem = str(error).splitlines()[0]
            raise InputError(
                f"no Dask scheduler answers at '{address}' (write it tcp://HOST:8786): {problem}"
            ) from None
        self._threads = 0
        self._counted = 0.0
        self._manned = time.monotonic()

    def size(self) -> int:
        if (now := time.monotonic()) > self._counted + _COUNT_INTERVAL:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise InternalError(f"the scheduler at {self._address} was lost: {error}") from None
            self._counted, self._manned = now, now if self._threads else self._manned
        if now > self._manned + _PATIENCE:
            raise InternalError(f"the scheduler at {self._address} has had no worker for {_PATIENCE:g} s")
        return max(1, min(self._threads, self._jobs or self._threads))

    def hire(self) -> Worker:
        return _RemoteWorker(self._client, self._run, self._setup)

    def close(self) -> None:
        def end_processes() -> None:
            with suppress(Exception):
                self._client.run(end_run, self._run, on_error="ignore")

        # A worker that does not answer is not waited for: its processes end by themselves soon.
        ending = threading.Thread(target=end_processes, daemon=True)
        ending.start()
        ending.join(3)
        self._client.close()

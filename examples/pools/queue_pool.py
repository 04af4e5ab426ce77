"""A correct pool with the least that regfuzz asks for: regfuzz run --pool examples/pools/queue_pool.py:QueuePool

It hands out the register that has been free for longest. Releasing twice does nothing.
"""

from collections import deque
from collections.abc import Sequence


class Lease:
    def __init__(self, queue: deque[str]) -> None:
        self.register = queue.popleft()  # IndexError when the pool is empty
        self._queue: deque[str] | None = queue

    def release(self) -> None:
        if self._queue is not None:
            self._queue.append(self.register)
            self._queue = None

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.release()


class QueuePool:
    def __init__(self, registers: Sequence[str]) -> None:
        self._queue = deque(registers)

    def borrow(self) -> Lease:
        return Lease(self._queue)

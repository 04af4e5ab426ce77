"""A correct pool in the style of C++: regfuzz run --pool examples/pools/bitmask_pool.py:BitmaskPool

Free registers are bits, and the highest goes first. Handles move, and have a destructor. Releasing twice raises.
"""

from collections.abc import Sequence


class Temp:
    def __init__(self, pool: "BitmaskPool", bit: int) -> None:
        self._pool = pool
        self._bit = bit

    @property
    def register(self) -> str:
        if not self._bit:
            raise ValueError("the handle is empty")
        return self._pool.names[self._bit.bit_length() - 1]

    def release(self) -> None:
        if not self._bit:
            raise ValueError("the handle is empty")
        self._reset()

    def move(self) -> "Temp":
        bit, self._bit = self._bit, 0
        return Temp(self._pool, bit)

    def assign(self, other: "Temp") -> None:
        if other is not self:
            self._reset()
            self._pool, self._bit, other._bit = other._pool, other._bit, 0

    def _reset(self) -> None:
        self._pool.free |= self._bit
        self._bit = 0

    def __enter__(self) -> "Temp":
        return self

    def __exit__(self, *_exception: object) -> None:
        self._reset()

    def __del__(self) -> None:
        self._reset()


class BitmaskPool:
    abilities = ("available",)

    def __init__(self, registers: Sequence[str]) -> None:
        self.names = tuple(registers)
        self.free = (1 << len(registers)) - 1

    def available(self) -> int:
        return self.free.bit_count()

    def borrow(self) -> Temp:
        if not self.free:
            raise MemoryError("out of scratch registers")
        bit = 1 << self.free.bit_length() - 1
        self.free ^= bit
        return Temp(self, bit)

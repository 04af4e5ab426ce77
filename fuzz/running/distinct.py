"""Counts different cases in constant memory."""

from array import array
from collections.abc import Iterable

EXACTLY_COUNTED = 500_000
_SLOTS = 1 << 20


class DistinctCount:
    """Exact up to `EXACTLY_COUNTED`. Past that it keeps a sample, and errs by about 0.2%.

    A set of as many numbers would take 35 MB, and take it gradually. This table takes 8.
    """

    def __init__(self) -> None:
        self._table = array("Q", [0]) * _SLOTS
        self._held = 0
        self._one_in = 1

    def _insert(self, hashes: Iterable[int]) -> int:
        table, one_in, new = self._table, self._one_in, 0
        for number in hashes:
            if (number >> 32) % one_in == 0:
                slot = number % _SLOTS
                while table[slot] not in (0, number):
                    slot = (slot + 1) % _SLOTS
                new += table[slot] != number
                table[slot] = number
        self._held += new
        return new

    def add(self, hashes: Iterable[int]) -> int:
        """Returns how many of these 64-bit numbers are new."""
        new = self._insert(hashes) * self._one_in
        if self._held > EXACTLY_COUNTED:
            held, self._table = self._table, array("Q", [0]) * _SLOTS
            self._held, self._one_in = 0, 2 * self._one_in
            self._insert(held)
        return new

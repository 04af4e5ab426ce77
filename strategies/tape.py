"""One coarse Hypothesis draw, which a total function decodes into a case.

A draw per field would cost thirty times as much. Decoders treat a zero byte as the simplest choice and a
record that starts with zero as absent, so that Hypothesis can shrink a case by zeroing its tape.
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import TypeVar

from hypothesis import strategies as st

Decoded = TypeVar("Decoded")


def stretch(seed: bytes) -> Iterator[int]:
    """Endless pseudo-random bytes that depend on `seed` alone."""
    blocks = (hashlib.shake_128(seed + number.to_bytes(4)).digest(512) for number in count())
    return chain.from_iterable(blocks)


def endless(tape: bytes) -> Iterator[int]:
    """The tape, and then bytes derived from it, for cases larger than Hypothesis would draw."""
    return chain(tape, stretch(tape))


def tapes(length: int, decode: Callable[[bytes], Decoded]) -> st.SearchStrategy[Decoded]:
    return st.binary(min_size=length, max_size=length).map(decode)

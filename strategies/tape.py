"""One coarse Hypothesis draw, which a total function decodes into a case.

A draw per field would cost thirty times as much. Decoders treat a zero byte as the simplest choice and a
record that starts with zero as absent, so that Hypothesis can shrink a case by zeroing its tape.
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from hypothesis import strategies as st

Decoded = TypeVar("Decoded")


class Decoder(NamedTuple, Generic[Decoded]):
    length: int
    decode: Callable[[bytes], Decoded]


_DECODERS: WeakKeyDictionary[st.SearchStrategy[Any], Decoder[Any]] = WeakKeyDictionary()


def stretch(seed: bytes) -> Iterator[int]:
    """Endless pseudo-random bytes that depend on `seed` alone."""
    blocks = (hashlib.shake_128(seed + number.to_bytes(4)).digest(512) for number in count())
    return chain.from_iterable(blocks)


def endless(tape: bytes) -> Iterator[int]:
    """The tape, and then bytes derived from it, for cases larger than Hypothesis would draw."""
    return chain(tape, stretch(tape))


def tapes(length: int, decode: Callable[[bytes], Decoded]) -> st.SearchStrategy[Decoded]:
    strategy = st.binary(min_size=length, max_size=length).map(decode)
    _DECODERS[strategy] = Decoder(length, decode)
    return strategy


def decoder_of(strategy: st.SearchStrategy[Decoded]) -> Decoder[Decoded]:
    """What is inside a strategy from `tapes`, for a fuzzer that makes and mutates tapes by itself."""
    if strategy not in _DECODERS:
        raise TypeError("this strategy does not come from `tapes`: use `adapted` in place of `map` and `one_of`")
    return _DECODERS[strategy]


def adapted(change: Callable[[Decoded], Decoded], *choices: st.SearchStrategy[Decoded]) -> st.SearchStrategy[Decoded]:
    """Like `one_of(choices).map(change)`, but still one tape, whose first byte chooses."""
    decoders = list(map(decoder_of, choices))
    length = max(decoder.length for decoder in decoders)
    return tapes(1 + length, lambda tape: change(decoders[tape[0] % len(decoders)].decode(tape[1:])))

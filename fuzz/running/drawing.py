"""Gets batches of cases from a strategy's decoder, and lets Hypothesis shrink one.

Each strategy decodes one draw of bytes. A run makes those bytes itself: it has to mutate them, and an example from
Hypothesis's engine costs a third as much as judging it.
"""

import gc
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky

from regfuzz.fuzz.family import Case
from regfuzz.fuzz.guidance.mutation import mutant
from regfuzz.strategies.tape import decoder_of

# Hypothesis's share of a reduction. It works on the tape; the reducers work on the case itself, which goes further.
_SHRINK_SECONDS, _SHRINK_CALLS = 0.5, 60


class _Enough(BaseException):
    """Ends Hypothesis's run from inside."""


class _Fails(Exception):
    pass


def draw_tapes(length: int, seed: int, count: int, parents: Sequence[bytes] = ()) -> list[bytes]:
    """Random tapes, and last a mutant of each parent. Without parents, a shorter batch is the start of a longer one."""
    chance = Random(seed)
    return [chance.randbytes(length) for _ in range(count - len(parents))] + [mutant(p, chance) for p in parents]


def draw_batch(strategy: st.SearchStrategy[Case], seed: int, count: int) -> list[Case]:
    length, decode = decoder_of(strategy)
    return list(map(decode, draw_tapes(length, seed, count)))


def shrink_tape(strategy: st.SearchStrategy[Case], failing: bytes, fails: Callable[[Case], bool]) -> None:
    """Have Hypothesis offer `fails` the cases of simpler tapes."""
    length, decode = decoder_of(strategy)
    first: bytes | None = None
    calls, deadline = 0, time.process_time() + _SHRINK_SECONDS

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=10_000,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
        print_blob=False,
        backend="hypothesis",
    )
    @hypothesis.given(st.binary(min_size=length, max_size=length))
    def each(drawn: bytes) -> None:
        # Hypothesis shrinks only what it drew. So its first random draw stands for the tape, until a byte is changed.
        nonlocal first, calls
        if first is None and not any(drawn):
            return
        first = first or drawn
        calls += 1
        if calls > _SHRINK_CALLS or time.process_time() > deadline:
            raise _Enough
        tape = bytes(
            old if now == then else min(old, now) for old, now, then in zip(failing, drawn, first, strict=True)
        )
        if tape == failing or fails(decode(tape)):
            raise _Fails

    with suppress(_Enough, _Fails, Flaky):
        each()


def dedicate_process() -> None:
    """Set up a process that does nothing but fuzz, once its targets are loaded."""
    set_hypothesis_home_dir(Path.home() / ".cache" / "regfuzz")  # or it litters the user's folder
    # Cases make many short-lived objects and hardly any cycles.
    gc.freeze()
    gc.set_threshold(200_000, 10, 10)

"""Gets batches of cases from Hypothesis, and lets it shrink one. A batch depends on its seed alone."""

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky
from hypothesis.strategies import SearchStrategy

from regfuzz.fuzz.family import Case

# Hypothesis's share of a reduction. It works on the tape; the reducers work on the case itself, which goes further.
_SHRINK_SECONDS, _SHRINK_CALLS = 0.5, 60


class _Enough(BaseException):
    """Ends Hypothesis's run from inside."""


class _Fails(Exception):
    pass


def _explore(strategy: SearchStrategy[Case], seed: int, visit: Callable[[Case], None]) -> None:
    """Visit cases until `visit` raises `_Enough`. If it raises `_Fails`, the cases from then on are shrunk ones."""
    simplest = True

    @hypothesis.seed(seed)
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
    @hypothesis.given(strategy)
    def each(case: Case) -> None:
        nonlocal simplest
        # Every run of Hypothesis starts with the same, simplest case.
        if not simplest:
            visit(case)
        simplest = False

    with suppress(_Enough, _Fails, Flaky):
        each()


def draw_batch(strategy: SearchStrategy[Case], seed: int, count: int) -> list[Case]:
    """A shorter batch with the same seed is the start of a longer one."""
    cases: list[Case] = []

    def collect(case: Case) -> None:
        cases.append(case)
        if len(cases) == count:
            raise _Enough

    _explore(strategy, seed, collect)
    return cases


def shrink_in_batch(strategy: SearchStrategy[Case], seed: int, index: int, fails: Callable[[Case], bool]) -> None:
    """Have Hypothesis offer `fails` simpler forms of a batch's case number `index`."""
    seen = 0
    deadline = 0.0

    def visit(case: Case) -> None:
        nonlocal seen, deadline
        seen += 1
        if seen == index + 1:
            deadline = time.process_time() + _SHRINK_SECONDS
        elif seen > index and (time.process_time() > deadline or seen > index + _SHRINK_CALLS):
            raise _Enough
        # Hypothesis takes failures from two different lines for two bugs.
        if seen == index + 1 or (seen > index and fails(case)):
            raise _Fails

    _explore(strategy, seed, visit)


def dedicate_process() -> None:
    """Set up a process that does nothing but fuzz, once its targets are loaded."""
    set_hypothesis_home_dir(Path.home() / ".cache" / "regfuzz")  # or it litters the user's folder
    # Cases make many short-lived objects and hardly any cycles.
    gc.freeze()
    gc.set_threshold(200_000, 10, 10)

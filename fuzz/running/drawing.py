"""Gets batches of cases from Hypothesis, and lets it shrink one. A batch depends on its seed alone."""

from collections.abc import Callable
from contextlib import suppress

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.errors import Flaky
from hypothesis.strategies import SearchStrategy

from regfuzz.fuzz.family import Case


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


def shrink_in_batch(
    strategy: SearchStrategy[Case], seed: int, index: int, fails: Callable[[Case], bool], go_on: Callable[[], bool]
) -> None:
    """Have Hypothesis offer `fails` simpler forms of a batch's case number `index`, for as long as `go_on` says."""
    skipped = 0

    def visit(case: Case) -> None:
        nonlocal skipped
        skipped += 1
        if skipped > index + 1 and not go_on():
            raise _Enough
        if skipped == index + 1 or (skipped > index and fails(case)):
            raise _Fails

    _explore(strategy, seed, visit)

"""Compiles many cases per invocation, and still blames a failure on the right one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from regfuzz.fuzz.compilers.compiler import Compiler, Settings
from regfuzz.fuzz.compilers.loading.compiled import Compiled
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.case import Case

_BATCH_INSTRUCTIONS = 5000


def batches(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Groups with the same settings and a bounded size."""
    filling: defaultdict[Settings, list[Case]] = defaultdict(list)
    for case in cases:
        filling[case.settings].append(case)
        if sum(member.function.size for member in filling[case.settings]) > _BATCH_INSTRUCTIONS:
            yield filling.pop(case.settings)
    yield from filling.values()


def compile_batch(compiler: Compiler, cases: Sequence[Case], timeout: float) -> list[Compiled | Found]:
    """The code of each case, or how the compiler fails on it."""
    try:
        return list(compiler.compile(cases, timeout))
    except Found as found:
        failure = found
    if len(cases) == 1:
        return [failure]
    # Halving would wait out a hang once for each level.
    step = 1 if failure.finding.kind == "hang" else (len(cases) + 1) // 2
    parts = [cases[start : start + step] for start in range(0, len(cases), step)]
    results = [result for part in parts for result in compile_batch(compiler, part, timeout)]
    if not any(isinstance(result, Found) for result in results):
        kind, message, cause, details = failure.finding
        if kind == "hang":  # the machine may just have been busy
            with suppress(Found):
                return list(compiler.compile(cases, timeout))
        results[0] = Found(kind, f"only in one file with {len(cases) - 1} other functions, {message}", cause, details)
    return results

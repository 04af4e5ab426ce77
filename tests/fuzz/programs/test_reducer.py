from dataclasses import replace

import pytest

from regfuzz.allocator.ir.validator import validate
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.strategies.programs.strategy import cases


def reduced(case, fails):
    best = case

    def still_fails(candidate):
        nonlocal best
        validate(candidate.written)
        require_fit(candidate.function, candidate.machine)
        assert replace(candidate).outcomes == candidate.outcomes
        if fails(candidate):
            best = candidate
        return best is candidate

    PROGRAMS.reduce(case, still_fails)
    assert PROGRAMS.read(significant_lines(PROGRAMS.write(best))) == best
    return best


def uses(family):
    return lambda case: any(instruction.op.family == family for instruction in case.written.instructions())


@pytest.mark.parametrize(("family", "length"), [("mla", 2), ("select", 3), ("switch", 3), ("call_indirect", 3)])
def test_only_what_the_failure_needs_is_left(family, length):
    case = next(filter(uses(family), draw_batch(cases(size=100), 1, 100)))
    best = reduced(case, uses(family))
    assert best.written.size <= length
    assert len(best.inputs) == 1


def test_a_bug_that_needed_many_live_values_needs_few():
    def spills(case):
        return bool(allocate(case.function, case.machine).slots)

    best = reduced(next(filter(spills, draw_batch(cases(size=300, registers=28, features=()), 1, 30))), spills)
    assert best.written.size <= 4
    assert len(best.machine.integers) <= 2


def test_a_huge_frame_reads_short_and_is_no_larger_than_it_must_be():
    text = """
    function -> i64
    block0(v0: i64):
      v1 = spread.i64 v0, 900
      v2 = mul.i64 v0, v0
      v3 = gather.i64 v1
      v4 = add.i64 v2, v3
      return v4
    """
    case = PROGRAMS.read(significant_lines(text))
    best = reduced(case, lambda case: len(allocate(case.function, case.machine).slots) >= 100)
    assert best.written.size == 3
    assert len(allocate(best.function, best.machine).slots) == 100

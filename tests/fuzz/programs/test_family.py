from dataclasses import replace

import pytest

from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import named_targets
from regfuzz.strategies import cases


def test_generated_cases_are_read_back_as_themselves():
    for case in draw_batch(cases(), 1, 150):
        PROGRAMS.require_round_trip(case)
        assert PROGRAMS.read(significant_lines(PROGRAMS.write(case))) == case


def test_a_run_stops_rather_than_blame_an_allocator_for_an_invalid_case():
    (case,) = draw_batch(cases(size=30, features=()), 1, 1)
    (block,) = case.written.blocks
    backwards = block._replace(instructions=(*block.instructions[-2::-1], block.instructions[-1]))
    invalid = replace(case, written=case.written._replace(blocks=(backwards,)))
    with pytest.raises(AssertionError, match="the generated case"):
        named_targets("linear-scan")[0].prepare([invalid] * 100, Options())

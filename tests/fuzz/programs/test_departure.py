import pytest

from regfuzz.fuzz.compare.contestants import ALLOCATORS
from regfuzz.fuzz.programs.departure import first_departure
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.strategies import cases


@pytest.mark.parametrize("name", ALLOCATORS)
def test_right_code_never_departs(name):
    for case in draw_batch(cases(size=24), seed=1, count=150):
        assert first_departure(case, ALLOCATORS[name](case.function, case.machine)) is None

import pytest

from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.reproducer import read_reproducer
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection
from regfuzz.fuzz.verdict import judge

ALLOCATOR = """
from regfuzz.allocator.linear_scan import allocate as correct

def allocate(function, machine):
    if len(function.types) > 16:
        raise OverflowError("the bit set is full")
    return correct(function, machine)
"""


@pytest.mark.parametrize("seed", range(4))
def test_the_saved_file_fails_though_the_bug_depends_on_the_count_of_values(seed, tmp_path):
    (tmp_path / "narrow.py").write_text(ALLOCATOR)
    (target,) = Selection(allocator=f"{tmp_path}/narrow.py:allocate").targets()
    options, path = Options(size=40), tmp_path / "bug.rf"
    case = next(case for case in draw_batch(target.cases(options), seed, 10) if judge(target, case, options))
    finding = judge(target, case, options)

    Reduction(target, case, finding, options, path).run()

    saved = read_reproducer(path).case
    assert saved.written.size <= 4
    assert judge(target, saved, options) == finding

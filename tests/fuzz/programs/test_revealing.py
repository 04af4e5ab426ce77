from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.programs.revealing import revealing_variants

TEXT = """
function
block0(v0: i64):
  v1 = spread.i64 v0, 3
  v2 = callee ext0
  v3 = gather.i64 v1
  return
"""


def test_no_variant_returns_a_group_or_an_address():
    variants = revealing_variants(PROGRAMS.read(significant_lines(TEXT)))
    assert {variant.written.result_type for variant in variants} == {None, I64}

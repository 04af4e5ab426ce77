"""Each translation means what the interpreter says, on real compilers."""

import math
import random
from dataclasses import replace

import pytest

from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.op import Flags
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.ops.conditions import CONDITIONS
from regfuzz.allocator.ir.parser import parse_function
from regfuzz.allocator.ir.types import DATA_TYPES, F64, I32, I64, V128
from regfuzz.allocator.ir.world import bits_of
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compilers import formats
from regfuzz.fuzz.targets.compilers import command_target
from regfuzz.strategies.programs.case import Case

EDGES = {
    I32: [0, 1, 31, 32, 2**31, 2**32 - 1, 0x1234_5678],
    I64: [0, 1, 63, 64, 2**63, 2**64 - 1, 0x0123_4567_89AB_CDEF],
    F64: [*map(bits_of, (0.0, -0.0, -1.5, 2.0**63, -(2.0**63), 1e300, -math.inf, 5e-324)), 0x7FF0_0000_0000_0001],
    V128: [0, 2**128 - 1, *(random.Random(seed).getrandbits(128) for seed in range(3))],
}
COMPILERS = ["llvm:greedy", "llc-14", "gcc", "zig", "cranelift"]


def _case(types, body):
    """The body's operands are p0, p1 and so on. It is run on all pairs of edge values."""
    parameters = ", ".join(f"p{number}: {type!s}" for number, type in enumerate(types))
    function = parse_function("\n".join(["function", f"entry({parameters}):", *body, "return"]))
    arguments = {
        tuple(EDGES[type][(i, j, i + j)[number % 3] % len(EDGES[type])] for number, type in enumerate(types))
        for i in range(9)
        for j in range(9)
    }
    return Case(function, Machine(), tuple(map(Input, sorted(arguments))))


def _op_case(op):
    body = []
    for round in range(3):
        constants = [(low, high, low + (high - low) // 3)[round] for low, high, _ in op.immediates]
        constants = [hex(number) for number in constants]
        results = [f"r{round}_{number}" for number in range(len(op.results))]
        operands = [f"p{number}" for number in range(len(op.operands))]
        body.append(f"{', '.join(results)}{' = ' * bool(results)}{op} {', '.join(operands + constants)}")
        body += [
            f"store.{t!s} {r}, {32 * round + 16 * n}" for n, (r, t) in enumerate(zip(results, op.results, strict=True))
        ]
    return _case(op.operands, body)


def _condition_case(type):
    body = [f"cmp.{type!s} p0, p1"]
    for number, condition in enumerate(CONDITIONS):
        body += [f"c{number} = cset {condition}", f"store.i64 c{number}, {8 * number}"]
    return _case((type, type), body)


def _op_cases(names):
    ops = [
        op
        for name, op in OPS.items()
        if name in names
        and set(op.operands + op.results) <= set(DATA_TYPES)
        and op.edges is None
        and op.flags not in (Flags.READS, Flags.SETS)
        and not op.variadic
        and op.feature not in ("side-exits", "padding")
    ]
    return {op.name: _op_case(op) for op in ops} | {f"cmp.{t!s}": _condition_case(t) for t in (I32, I64, F64)}


def _trusted(target, cases):
    """Zig's own back end has bugs, so its translation is tested through its LLVM back end."""
    settings = (target.compiler.control,) if target.compiler.control else ()
    return [replace(case, settings=settings) for case in cases]


def test_llvm_ir_has_every_op():
    assert formats.LLVM.ops == set(OPS)


@pytest.mark.parametrize("name", COMPILERS)
def test_each_op_on_edge_values(name, target_named, findings):
    target = target_named(name)
    cases = _op_cases(target.compiler.format.ops)
    assert len(cases) > 80
    found = findings(target, _trusted(target, cases.values()))
    assert {list(cases)[number]: finding.message for number, finding in found.items()} == {}


@pytest.mark.parametrize("name", COMPILERS)
def test_generated_programs(name, target_named, generated, findings):
    target = target_named(name)
    assert findings(target, _trusted(target, generated(target, 40, size=70))) == {}


@pytest.mark.needs("aarch64-linux-gnu-gcc")
def test_c_has_no_undefined_behaviour(generated, findings):
    checks = "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error -Werror -Wuninitialized"
    target = command_target(f"aarch64-linux-gnu-gcc {checks} -c {{input}} -o {{output}}", "c")
    cases = [*_op_cases(formats.C.ops).values(), *generated(target, 20, size=50)]
    assert findings(target, cases) == {}


FUSABLE = """function -> f64
entry(a: f64, b: f64, c: f64):
  product = mul.f64 a, b
  first = add.f64 product, c
  twice = add.f64 b, b
  second = sub.f64 twice, a
  store.f64 second, 0
  return first
input 0.1, 10.0, -1.0
input 1.7e308, 1.7e308, 0.0
"""


@pytest.mark.parametrize("name", ["llc-14", "gcc"])
def test_nothing_is_fused_although_the_flags_allow_it(name, target_named, read_case, findings):
    assert findings(target_named(name), [read_case(FUSABLE)]) == {}


# Two nested loops, each with two entries. `early` is defined on one way in, and used only after it.
IRREDUCIBLE = """function -> i64
entry(n: i64, x: i64):
  tbz.i64 x, 0, first, b(n, x)
first:
  early = mul.i64 x, x
  tbz.i64 x, 1, a(n, early), skip
skip:
  return early
a(an: i64, ax: i64):
  am = addi.i64 an, -1
  ay = rotri.i64 ax, 3
  cbz.i64 am, out(ay), more
more:
  tbz.i64 ay, 0, b(am, ay), c(am, ay)
b(bn: i64, bx: i64):
  bm = addi.i64 bn, -1
  by = add.i64 bx, bn
  cbz.i64 bm, out(by), c(bm, by)
c(cn: i64, cx: i64):
  cy = xori.i64 cx, 0x55
  low = trunc cy
  way = andi.i32 low, 3
  switch way, a(cn, cy), b(cn, cx), b(cn, cy), a(cn, cx)
out(result: i64):
  return result
input 20, 0
input 20, 6
input 30, 77
input 9, 1234
"""


@pytest.mark.parametrize("name", COMPILERS)
def test_loops_with_several_entries(name, target_named, read_case, findings):
    target = target_named(name)
    assert findings(target, _trusted(target, [read_case(IRREDUCIBLE)])) == {}


@pytest.mark.parametrize("format", [formats.LLVM, formats.C, formats.ZIG, formats.WASMTIME])
def test_a_long_chain_of_blocks_needs_no_recursion(format):
    blocks = "".join(f"b{n}:\n cbz.i64 x, out, b{n + 1}\n" for n in range(3000))
    function = parse_function(f"function\nentry(x: i64):\n jump b0\n{blocks}b3000:\n jump out\nout:\n return")
    assert format.translate([Case(function, Machine(), ())]).count("\n") > 3000


@pytest.mark.parametrize("name", ["llvm:greedy", "llc-14"])
def test_padding_stays_constant_in_llvm(name, target_named, read_case, findings):
    text = """function
    entry(x: i64):
      tbz.i64 x, 0, left, right
    left:
      pad 262150
      jump out
    right:
      pad 262161
      jump out
    out:
      return
    """
    assert findings(target_named(name), [read_case(text)]) == {}

"""What all three built-in allocators must do."""

import itertools
import random

import pytest

from regfuzz.allocator.allocation import Move, Remake
from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.op import Flags
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import I64, PTR, V128
from regfuzz.allocator.machine.demands import MachineTooSmall, smallest_machine
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Q0, SLOTS
from regfuzz.fuzz.compare.contestants import ALLOCATORS, build_with
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case
from regfuzz.strategies.programs.machines import decode_machine

pytestmark = pytest.mark.parametrize("allocate", ALLOCATORS.values(), ids=ALLOCATORS)


def checked(allocate, case):
    allocation = allocate(case.function, case.machine)
    check_allocation(case.function, case.machine, allocation)
    check_code(build_with(lambda *_: allocation, case).image, case)
    return allocation


def edits_of(placements):
    return [edit for placement in placements for edit in itertools.chain(placement.before, *placement.edges)]


def tightest_machine(function, seed):
    draw = iter(random.Random(seed).randbytes(8)).__next__
    return decode_machine(draw, 0, 0, smallest_machine(function))


def test_random_programs_on_their_own_and_on_the_smallest_machine(allocate):
    for seed in range(40):
        case = decode_case(random.Random(seed).randbytes(TAPE_BYTES), Request(size=60))
        checked(allocate, case)
        checked(allocate, Case(case.written, tightest_machine(case.function, seed), case.inputs))


def around(op, sharing, survivors):
    """A function in which `op` reads the parameters that `sharing` names, and the first `survivors` live on."""
    build = Builder(*[I64 if type is PTR else type for type in op.operands], I64, result=(I64, *op.operands)[-1])
    values = [build.op("callee", 0) if t is PTR else v for t, v in zip(op.operands, build.parameters, strict=False)]
    if op.flags is Flags.READS:
        build.emit("cmpi", build.parameters[-1], 0)
    results = build.emit(op.name, *[values[number] for number in sharing], *[low for low, *_ in op.immediates])
    kept = [value for value in (*results, *values[:survivors], build.parameters[-1]) if value.type is not PTR]
    build.emit("call", 0, *kept)
    build.ret(build.const(0, (I64, *op.operands)[-1]))
    return build.finish()


def test_every_constrained_op_on_the_smallest_machine(allocate):
    ops = [op for op in OPS.values() if not op.plain and op.edges is None and op.operands[:1] != (PTR,)]
    assert len(ops) > 40
    for op in ops:
        count = len(op.operands)
        all_alike = tuple(op.operands.index(type) for type in op.operands)
        for sharing, survivors in itertools.product({tuple(range(count)), all_alike}, {0, 1, count}):
            function = around(op, sharing, survivors)
            for seed in range(4):
                machine = tightest_machine(function, seed)
                check_allocation(function, machine, allocate(function, machine))


def test_more_spilled_values_than_a_fixed_set_of_slots_would_hold(allocate):
    """GHC once gave up with 1,525 values to spill and 1,016 slots."""
    machine = Machine()
    build = Builder(I64, result=I64)
    group = build.op("spread", *build.parameters, 1525 + len(machine.integers))
    build.ret(build.op("gather.i64", group))
    allocation = checked(allocate, Case(build.finish(), machine, (Input((0x0123456789ABCDEF,)),)))
    assert len(allocation.slots) >= 1525


def test_slots_are_shared_by_values_that_are_not_live_together(allocate):
    build = Builder(I64, result=I64)
    (value,) = build.parameters
    for _ in range(10):
        value = build.op("gather.i64", build.op("spread", value, 12))
    build.ret(value)
    assert 8 <= len(checked(allocate, Case(build.finish(), Machine.with_registers(4), (Input((5,)),))).slots) <= 12


def test_constants_are_remade_and_never_stored(allocate):
    build = Builder(I64, result=I64)
    constants = [build.const(0x1234 << number) for number in range(8)]
    build.ret(sum(constants * 2, build.parameters[0]))
    allocation = checked(allocate, Case(build.finish(), Machine.with_registers(4), (Input((5,)),)))
    assert any(isinstance(edit, Remake) for edit in edits_of(allocation.blocks[0]))
    assert not allocation.slots


def test_a_loop_that_fits_has_no_spill_code_and_no_moves(allocate):
    build = Builder(I64, result=I64)
    (seed,) = build.parameters
    bystanders = [seed + number for number in range(1, 9)]
    loop, done = build.block(I64, I64), build.block()
    build.jump(loop(build.const(5), seed + 100))
    rounds, total = build.enter(loop)
    total = total * seed + (total >> 3)
    rounds -= 1
    build.emit("cbz", rounds, done(), loop(rounds, total))
    build.enter(done)
    build.ret(sum(bystanders, total))
    allocation = checked(allocate, Case(build.finish(), Machine.with_registers(6), (Input((5,)),)))
    assert any(isinstance(edit, Move) and edit.destination >= SLOTS for edit in edits_of(allocation.blocks[0]))
    *body, branch = allocation.blocks[loop.number]
    assert [*edits_of(body), *branch.before, *branch.edges[1]] == []


def test_no_value_is_stored_twice_on_a_path(allocate):
    """Each round of the loop evicts and reloads values that are defined before it."""
    build = Builder(I64, result=I64)
    invariants = [build.parameters[0] + number for number in range(1, 7)]
    loop, done = build.block(I64), build.block()
    build.jump(loop(*build.parameters))
    (total,) = build.enter(loop)
    total = sum(invariants, total)
    build.emit("tbz", total, 8, loop(total), done())
    build.enter(done)
    build.ret(total)
    allocation = checked(allocate, Case(build.finish(), Machine.with_registers(4), (Input((5,)),)))
    moves = edits_of(allocation.blocks[loop.number])
    assert any(move.source >= SLOTS for move in moves)
    assert not any(move.destination >= SLOTS for move in moves)


def test_a_parameter_that_stays_in_memory_is_not_copied(allocate):
    build = Builder(I64, result=I64)
    values = [build.parameters[0] + number for number in range(1, 13)]
    for _ in range(3):
        block = build.block(*[I64] * len(values))
        build.jump(block(*values))
        values = build.enter(block)
    build.ret(sum(values[1:], values[0]))
    allocation = checked(allocate, Case(build.finish(), Machine.with_registers(4), (Input((5,)),)))
    assert len(allocation.slots) >= 8
    for number in 1, 2:
        moves = edits_of(allocation.blocks[number])
        assert not any(a.source >= SLOTS <= b.destination for a, b in itertools.pairwise(moves))


def test_a_value_waits_out_a_call_in_a_callee_saved_register(allocate):
    build = Builder(I64, result=I64)
    kept = build.parameters[0] + 1
    build.ret(build.op("call.i64", 0) + kept)
    assert not checked(allocate, Case(build.finish(), Machine(), (Input((5,)),))).slots


def test_a_long_chain_of_blocks_needs_no_recursion(allocate):
    build = Builder(I64, result=I64)
    (value,) = build.parameters
    for _ in range(1500):
        block = build.block(I64)
        build.jump(block(value))
        (value,) = build.enter(block)
    build.ret(value)
    assert not checked(allocate, Case(build.finish(), Machine(), (Input((5,)),))).slots


@pytest.mark.parametrize(
    ("name", "types", "machine"),
    [
        ("madd.i64", [I64] * 3, Machine((0, 1))),
        ("urem.i64", [I64] * 2, Machine((0, 1))),
        ("splat", [I64], Machine((0, 1), ())),
        ("tbl2", [V128] * 3, Machine((0, 1), tuple(range(Q0, Q0 + 12, 2)))),
    ],
)
def test_a_machine_that_is_too_small_is_refused_by_the_name_of_the_op(allocate, name, types, machine):
    build = Builder(*types, result=OPS[name].results[0])
    build.ret(build.op(name, *build.parameters))
    with pytest.raises(MachineTooSmall, match=f"{name} in block0 needs"):
        allocate(build.finish(), machine)

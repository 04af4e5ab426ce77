from dataclasses import replace

import pytest

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I64, V128
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compare.contestants import ALLOCATORS, build_with
from regfuzz.fuzz.compare.counts import Meter
from regfuzz.fuzz.compare.floor import fewest_reloads
from regfuzz.fuzz.compare.workloads import random_case
from regfuzz.fuzz.kernels import KERNELS
from regfuzz.strategies.programs.case import Case


def reloads(allocate, case):
    return Meter().measure(build_with(allocate, case).image, case).reloads


@pytest.mark.parametrize("registers", [4, 16])
def test_no_allocator_goes_below_the_floor(registers):
    for number in range(6):
        case = replace(random_case(number), machine=Machine.with_registers(registers))
        assert fewest_reloads(case) <= min(reloads(allocate, case) for allocate in ALLOCATORS.values())


def test_belady_reaches_the_floor_in_a_straight_line():
    case = KERNELS["sha256"]().case(Machine.with_registers(8))
    assert fewest_reloads(case) == reloads(ALLOCATORS["ssa-spill"], case) > 0


@pytest.mark.parametrize(("type", "floor"), [(I64, 3), (V128, 5)])
def test_a_call_spares_only_callee_saved_registers_and_no_whole_vector(type, floor):
    build = Builder()
    values = [build.load(type, 16 * number) for number in range(4)]
    build.emit("call", 0)
    for value in values:
        build.store(value, 0)
    last = build.load(type, 64)
    build.emit("call", 0)
    build.store(last, 0)
    build.ret()
    assert fewest_reloads(Case(build.finish(), Machine.with_registers(2), (Input(()),))) == floor

"""The public strategies for programs and machines."""

from collections.abc import Collection

from hypothesis import strategies as st

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.repetition import expand
from regfuzz.allocator.machine.demands import Demand, smallest_machine
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import InputError
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case, decode_function
from regfuzz.strategies.programs.expressions import decode_expression
from regfuzz.strategies.programs.features import checked_features
from regfuzz.strategies.programs.inputs import choose_inputs
from regfuzz.strategies.programs.machines import MAX_REGISTERS, MIN_REGISTERS, decode_machine, register_count
from regfuzz.strategies.tape import endless, tapes

MAX_SIZE = 100_000
MAX_DEPTH = 12


def _require(name: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= value <= highest:
        raise InputError(f"{name}={value} is out of range: expected {lowest} to {highest}")


def _request(
    registers: int | None,
    size: int | None,
    features: Collection[str] | None,
    ops: Collection[str] | None = None,
    machine: Machine | None = None,
) -> Request:
    _require("registers", registers, MIN_REGISTERS, MAX_REGISTERS)
    _require("size", size, 1, MAX_SIZE)
    if machine is not None and len(machine.integers) < MIN_REGISTERS:
        raise InputError(f"the machine needs at least {MIN_REGISTERS} allocatable integer registers")
    return Request(registers, size, checked_features(features), None if ops is None else frozenset(ops), machine)


def programs(
    *, registers: int | None = None, size: int | None = None, features: Collection[str] | None = None
) -> st.SearchStrategy[Function]:
    """Valid functions that end, with about `size` instructions and pressure around `registers`.

    Each op fits that many registers of a class. `machines(function)` gives machines for one.
    """
    request = _request(registers, size, features)
    return tapes(TAPE_BYTES, lambda tape: expand(decode_function(tape, request)[0]))


def expressions(*, registers: int = 2, depth: int = 6) -> st.SearchStrategy[Function]:
    """One-block functions that compute an expression tree, and fit a machine with `registers` registers a class."""
    _require("registers", registers, MIN_REGISTERS, MAX_REGISTERS)
    _require("depth", depth, 0, MAX_DEPTH)
    return tapes(128, lambda tape: decode_expression(tape, registers, depth))


def machines(function: Function | None = None, *, registers: int | None = None) -> st.SearchStrategy[Machine]:
    """Machines with `registers` allocatable registers a class, but never too small for `function`."""
    _require("registers", registers, MIN_REGISTERS, MAX_REGISTERS)
    demand = Demand() if function is None else smallest_machine(expand(function))

    def decode(tape: bytes) -> Machine:
        draw = endless(tape).__next__
        return decode_machine(draw, registers or register_count(draw), registers or register_count(draw), demand)

    return tapes(8, decode)


def case_of(function: Function, machine: Machine, *, seed: int = 0) -> Case:
    """A case with inputs that are chosen to take the function's branches both ways."""
    expanded = expand(function)
    inputs, outcomes = choose_inputs(expanded, seed)
    return Case(function, machine, tuple(inputs)).with_outcomes(expanded, outcomes)


def cases(
    *,
    registers: int | None = None,
    size: int | None = None,
    features: Collection[str] | None = None,
    ops: Collection[str] | None = None,
    machine: Machine | None = None,
    run_inputs: bool = True,
) -> st.SearchStrategy[Case]:
    """A program, a machine that it fits, and inputs, in one draw.

    `ops` names the ops that may be used, besides `features.ESSENTIAL_OPS`. `machine` fixes the machine.
    `run_inputs=False` saves the time of choosing inputs, for cases that will not be run.
    """
    request = _request(registers, size, features, ops, machine)
    return tapes(TAPE_BYTES, lambda tape: decode_case(tape, request, run_inputs=run_inputs))

"""Finds the first instruction at which the machine code departs from the interpreter."""

from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from regfuzz.allocator.aarch64.frame import Frame
from regfuzz.allocator.aarch64.listing import offsets_of
from regfuzz.allocator.aarch64.lowering import edits_mark, instruction_mark, lower
from regfuzz.allocator.allocation import Allocation
from regfuzz.allocator.ir.interpreter import Input, Outcome, interpret
from regfuzz.allocator.ir.printer import format_bits, format_instruction
from regfuzz.allocator.ir.types import BYTES
from regfuzz.allocator.ir.world import bits_of
from regfuzz.allocator.machine.locations import INCOMING, location_name
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.decoding import SP
from regfuzz.fuzz.emulation.emulator import Emulator, Image, thread_emulator
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.emulation import observable, run_input
from regfuzz.strategies.programs.case import Case

_MOST_STOPS = 100_000


class Departure(NamedTuple):
    message: str
    cause: str


class _Stop(NamedTuple):
    """A point that the code must pass: the start of an instruction, or its end."""

    block: int
    index_in_block: int
    at_end: bool
    bits: tuple[int, ...]
    """What the operands, or the results, must be."""


def _expected_stops(case: Case, given: Input) -> deque[_Stop]:
    stops: deque[_Stop] = deque()

    def record(block: int, values: list[Any]) -> None:
        for index, instruction in enumerate(
            case.function.blocks[block].instructions if len(stops) < _MOST_STOPS else ()
        ):
            stops.append(_Stop(block, index, False, tuple(bits_of(values[value]) for value in instruction.operands)))
            if instruction.results:
                stops.append(_Stop(block, index, True, tuple(bits_of(values[value]) for value in instruction.results)))

    interpret(case.function, given, observer=record)
    return stops


class _Tracer:
    def __init__(self, case: Case, allocation: Allocation) -> None:
        self._case, self._allocation = case, allocation
        self._frame = Frame(case.function, case.machine, allocation)
        listing, frame_bytes = lower(case.function, case.machine, allocation, marked=True)
        self.image = Image(assemble(listing, CALLEE_SYMBOLS), 0, frame_bytes)
        offsets = zip(listing, offsets_of(listing), strict=False)
        self.marks = {line: offset for line, offset in offsets if line.startswith((".edits", ".instruction"))}
        self.departure: Departure | None = None
        self._stops: deque[_Stop] = deque()
        self._last: _Stop | None = None

    def trace(self, emulator: Emulator, given: Input, outcome: Outcome) -> None:
        self._stops = _expected_stops(self._case, given)
        with suppress(Found):
            run_input(emulator, self.image, self._case, given, outcome)

    def _offset(self, stop: _Stop) -> int:
        block, index = stop.block, stop.index_in_block
        return self.marks[edits_mark(block, index + 1) if stop.at_end else instruction_mark(block, index)]

    def arrive(self, emulator: Emulator, offset: int, starts_instruction: bool) -> None:
        """Several stops share an address where there is no code between them."""
        passed = set()
        while self.departure is None and self._stops and self._offset(self._stops[0]) == offset:
            if self._stops[0][:3] in passed:
                return
            self._last = self._stops.popleft()
            passed.add(self._last[:3])
            self._compare(emulator, self._last)
        if starts_instruction and not passed and self._stops and self._last and self.departure is None:
            self.departure = Departure(f"{self._describe(self._last)} goes the wrong way", "control")

    def _describe(self, stop: _Stop) -> str:
        function = self._case.function
        instruction = function.blocks[stop.block].instructions[stop.index_in_block]
        return f"`{format_instruction(function, instruction)}` in {function.block_name(stop.block)}"

    def _compare(self, emulator: Emulator, stop: _Stop) -> None:
        function = self._case.function
        instruction = function.blocks[stop.block].instructions[stop.index_in_block]
        placement = self._allocation.blocks[stop.block][stop.index_in_block]
        values = instruction.results if stop.at_end else instruction.operands
        locations = placement.results if stop.at_end else placement.operands
        for value, location, expected in zip(values, locations, stop.bits, strict=True):
            type = function.types[value]
            if location < INCOMING:
                bits = emulator.read_register(location)
            else:
                bits = emulator.read_memory(emulator.read_register(SP) + self._frame.offset(location), BYTES[type])
            if (got := observable(bits, type)) != expected:
                what = f"{function.value_name(value)} in {location_name(location)}"
                how = f"is {format_bits(got, type)}, expected {format_bits(expected, type)}"
                message = f"{'after' if stop.at_end else 'at'} {self._describe(stop)}, {what} {how}"
                reads = "flags" if instruction.op.feature == "flags" else instruction.op.family
                self.departure = Departure(message, f"result of {reads}" if stop.at_end else "changed on its way")
                return


def first_departure(case: Case, allocation: Allocation) -> Departure | None:
    """None if every operand and result is right for as long as the code runs. The allocation must be lowerable."""
    tracer = _Tracer(case, allocation)
    # An instruction with no code shares its address with what follows, which other paths reach too.
    last_marks = {offset: mark for mark, offset in tracer.marks.items()}
    starts = {offset for offset, mark in last_marks.items() if mark.startswith(".instruction")}
    with thread_emulator().loaded(tracer.image, case.machine) as emulator:
        for offset in set(tracer.marks.values()):
            emulator.call_before(offset, partial(tracer.arrive, emulator, offset, offset in starts))
        for given, outcome in zip(case.inputs, case.outcomes, strict=True):
            if tracer.departure is None:
                tracer.trace(emulator, given, outcome)
    return tracer.departure

"""The checks that need no dataflow: the shape of an allocation, its slots, its edits and its operand constraints."""

from collections.abc import Sequence
from typing import Final, NoReturn

from regfuzz.allocator.allocation import REMAKEABLE, Allocation, Edit, Move, Placement, Remake
from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.printer import format_instruction
from regfuzz.allocator.ir.types import BYTES, REGISTER_CLASS, Type
from regfuzz.allocator.machine.constraints import Constraint, Rule
from regfuzz.allocator.machine.demands import constraints_of
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import (
    CLASS_MASKS,
    INCOMING,
    OUTGOING,
    SLOTS,
    Location,
    following,
    location_name,
)
from regfuzz.fuzz.finding import Found

MAX_SPILL_BYTES: Final = 7 << 20

# An enum's attributes are slow to read.
_REGISTER: Final = Rule.REGISTER
_ANYWHERE: Final = Rule.ANYWHERE
_FIXED: Final = Rule.FIXED
_TIED: Final = Rule.TIED
_EARLY: Final = Rule.EARLY
_FOLLOWS: Final = Rule.FOLLOWS


def _sole_class(op: Op) -> int | None:
    """For an op that stays in its block and asks for nothing but registers of one class."""
    classes = {REGISTER_CLASS[type] if type < len(REGISTER_CLASS) else None for type in op.operands + op.results}
    return classes.pop() if op.plain and op.edges is None and len(classes) == 1 else None


_SOLE_CLASS: Final = {name: _sole_class(op) for name, op in OPS.items()}


def _check_slots(allocation: Allocation) -> None:
    for number, slot in enumerate(allocation.slots):
        offset, size = slot.offset, slot.size
        if size <= 0 or not 0 <= offset <= MAX_SPILL_BYTES - size:
            raise Found(
                "bad-slot", f"slot{number} has {size} bytes at offset {offset}, outside the spill area", "range"
            )


class _Rules:
    def __init__(self, function: Function, machine: Machine, allocation: Allocation) -> None:
        self._function, self._machine, self._allocation = function, machine, allocation
        self._by_class = by_class = frozenset(machine.integers), frozenset(machine.vectors)
        self._allocatable = [by_class[register_class] for register_class in REGISTER_CLASS]
        self._usable = machine.allocatable | machine.scratch_mask | machine.passing_registers
        self._incoming = machine.convention.argument_locations(function.parameter_types, INCOMING)[1]
        self._outgoing = 0
        self._constants: dict[int, Type] = {}
        self._block = 0
        self._instruction = function.blocks[0].instructions[0]

    def _fail(self, kind: str, problem: str, cause: str) -> NoReturn:
        where = f"`{format_instruction(self._function, self._instruction)}` in {self._function.block_name(self._block)}"
        raise Found(kind, f"at {where}, {problem}", cause)

    def check(self) -> None:
        function, blocks = self._function, self._allocation.blocks
        if len(blocks) != len(function.blocks):
            raise Found("malformed", f"the allocation has {len(blocks)} blocks, not {len(function.blocks)}", "blocks")
        by_class = self._by_class
        edited: list[tuple[int, Instruction, Sequence[Edit]]] = []
        for number, (block, placements) in enumerate(zip(function.blocks, blocks, strict=True)):
            self._block = number
            if len(placements) != len(block.instructions):
                counts = f"{len(placements)} placements for its {len(block.instructions)} instructions"
                raise Found("malformed", f"{function.block_name(number)} has {counts}", "placements")
            for instruction, placement in zip(block.instructions, placements, strict=True):
                op = instruction.op
                before, reads, writes, temporaries, edges = placement
                # Most instructions want only registers, all of one class.
                register_class = _SOLE_CLASS.get(op.name)
                if (
                    register_class is None
                    or temporaries
                    or edges
                    or len(reads) != len(op.operands)
                    or len(writes) != len(op.results)
                    or not by_class[register_class].issuperset(reads)
                    or not by_class[register_class].issuperset(writes)
                ):
                    self._instruction = instruction
                    self._check_instruction(instruction, placement)
                    for edits in edges:
                        edited.append((number, instruction, edits))
                if before:
                    edited.append((number, instruction, before))
                if op.family in REMAKEABLE:
                    self._constants[instruction.results[0]] = op.results[0]
        self._check_edits(edited)

    def _check_edits(self, edited: list[tuple[int, Instruction, Sequence[Edit]]]) -> None:
        # By type, the locations that are known to be fit for it.
        places = [set(registers) for registers in self._allocatable]
        for self._block, self._instruction, edits in edited:
            for edit in edits:
                if not isinstance(edit, Move):
                    self._check_remake(edit)
                    continue
                destination, source, type = edit
                if not 0 <= type < len(places):
                    self._fail("bad-move", "a move has no type that a register can hold", "type")
                if destination >= INCOMING and source >= INCOMING:
                    problem = f"{location_name(destination)} is copied from {location_name(source)}, with no register"
                    self._fail("bad-move", problem, "memory")
                fit = places[type]
                if destination not in fit:
                    self._check_end(destination, type)
                    fit.add(destination)
                if source not in fit:
                    self._check_end(source, type)
                    fit.add(source)

    def _check_instruction(self, instruction: Instruction, placement: Placement) -> None:
        uses, defines, temporary_classes, clobbers, _ = constraints_of(instruction, self._function, self._machine)
        _, operands, results, temporaries, edges = placement
        given = len(operands), len(results), len(temporaries), len(edges)
        wanted = len(uses), len(defines), len(temporary_classes), len(instruction.edges)
        if given != wanted:
            for what, count, right in zip(("operands", "results", "temporaries", "edges"), given, wanted, strict=True):
                if count != right:
                    self._fail("malformed", f"the placement has {count} {what}, not {right}", what)
        types, allocatable = self._function.types, self._allocatable
        sides = (instruction.operands, uses, operands), (instruction.results, defines, results)
        for values, constraints, locations in sides:
            for number, value in enumerate(values):
                if constraints[number].rule is not _REGISTER or locations[number] not in allocatable[types[value]]:
                    self._check_location(value, constraints[number], locations, number, operands)
        for number, register in enumerate(temporaries):
            if register not in self._by_class[temporary_classes[number]]:
                self._fail(
                    "constraint", f"the temporary {location_name(register)} is not allocatable in its class", "class"
                )
            if register in operands or register in results or temporaries.count(register) > 1:
                self._fail("constraint", f"the temporary {location_name(register)} has another use", "temporary")
        if len(results) > 1 and len(set(results)) < len(results):
            self._fail("constraint", "two results share a register", "results")
        for number, register in enumerate(results):
            if defines[number].rule is _EARLY and (register in operands or clobbers >> register & 1):
                problem = f"the result is written early, but {location_name(register)} also holds an operand"
                self._fail("constraint", problem, "early-clobber")

    def _check_location(
        self,
        value: int,
        constraint: Constraint,
        locations: Sequence[Location],
        number: int,
        operands: Sequence[Location],
    ) -> None:
        (rule, argument), location, type = constraint, locations[number], self._function.types[value]
        if rule is _FIXED:
            wanted, cause = argument, "fixed"
            if argument < INCOMING:
                self._usable |= 1 << argument
            elif OUTGOING <= argument < SLOTS:
                self._outgoing = max(self._outgoing, 8 * (argument - OUTGOING) + BYTES[type] + 15 & ~15)
        elif rule is _ANYWHERE and (location >= SLOTS or INCOMING <= location < OUTGOING):
            self._check_memory(location, type)
            return
        elif location not in self._allocatable[type]:
            name = self._function.value_name(value)
            problem = f"{name} is in {location_name(location)}, not in an allocatable register for {type}"
            self._fail("constraint", problem, "class")
        elif rule is _TIED:
            wanted, cause = operands[argument], "tied"
        elif rule is _FOLLOWS:
            wanted, cause = following(locations[number - 1]), "tuple"
        else:
            return
        if location != wanted:
            name = self._function.value_name(value)
            self._fail(
                "constraint", f"{name} is in {location_name(location)}, but must be in {location_name(wanted)}", cause
            )

    def _check_memory(self, location: Location, type: Type) -> None:
        size, slots = BYTES[type], self._allocation.slots
        if location >= SLOTS:
            if location - SLOTS >= len(slots):
                self._fail(
                    "bad-slot", f"{location_name(location)} is used, but there are {len(slots)} slots", "missing"
                )
            offset, room = slots[location - SLOTS]
        else:
            first, extent = (OUTGOING, self._outgoing) if location >= OUTGOING else (INCOMING, self._incoming)
            offset = 8 * (location - first)
            room = max(0, extent - offset)
        if room < size:
            self._fail("bad-slot", f"{location_name(location)} has {room} bytes, too few for {type!s}", "size")
        if offset % size:
            problem = f"{location_name(location)} is at offset {offset}, which is not aligned for {type!s}"
            self._fail("bad-slot", problem, "alignment")

    def _check_remake(self, edit: Remake) -> None:
        if edit.value not in self._constants:
            self._fail("bad-move", f"v{edit.value} is remade, but it is not a constant", "not a constant")
        if edit.destination >= INCOMING:
            self._fail("bad-move", f"{location_name(edit.destination)} is remade in memory, with no register", "memory")
        self._check_end(edit.destination, self._constants[edit.value])

    def _check_end(self, location: Location, type: Type) -> None:
        """The source or the destination of an edit."""
        if location >= INCOMING:
            self._check_memory(location, type)
        elif location < 0 or not CLASS_MASKS[REGISTER_CLASS[type]] >> location & 1:
            self._fail("bad-move", f"{type!s} is moved through {location_name(location)}", "class")
        elif not self._usable >> location & 1:
            self._fail("bad-move", f"a move uses {location_name(location)}, which is not allocatable", "register")


def check_rules(function: Function, machine: Machine, allocation: Allocation) -> None:
    """An allocation that passes can be lowered."""
    _check_slots(allocation)
    _Rules(function, machine, allocation).check()

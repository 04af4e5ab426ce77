"""The checks that need no dataflow: the shape of an allocation, its slots, its edits and its operand constraints."""

from collections.abc import Sequence
from typing import NoReturn

from regfuzz.allocator.allocation import REMAKEABLE, Allocation, Edit, Move, Placement, Remake
from regfuzz.allocator.ir.function import Function, Instruction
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
    members,
)
from regfuzz.fuzz.finding import Found

MAX_SPILL_BYTES = 7 << 20


def _check_slots(allocation: Allocation) -> None:
    for number, (offset, size) in enumerate(allocation.slots):
        if size <= 0 or not 0 <= offset <= MAX_SPILL_BYTES - size:
            raise Found(
                "bad-slot", f"slot{number} has {size} bytes at offset {offset}, outside the spill area", "range"
            )


class _Rules:
    def __init__(self, function: Function, machine: Machine, allocation: Allocation) -> None:
        self._function, self._machine, self._allocation = function, machine, allocation
        by_class = [frozenset(members(machine.allocatable & mask)) for mask in CLASS_MASKS]
        self._by_class = by_class
        self._allocatable = [by_class[register_class] for register_class in REGISTER_CLASS]
        self._usable = machine.allocatable | machine.scratch_mask | machine.passing_registers
        self._incoming = machine.convention.argument_locations(function.parameter_types, INCOMING)[1]
        self._outgoing = 0
        self._constants: dict[int, Type] = {}
        self._block = 0
        self._instruction = function.blocks[0].instructions[0]
        self._legal_edits: set[Edit] = set()

    def _fail(self, kind: str, problem: str, cause: str) -> NoReturn:
        where = f"`{format_instruction(self._function, self._instruction)}` in {self._function.block_name(self._block)}"
        raise Found(kind, f"at {where}, {problem}", cause)

    def check(self) -> None:
        function, blocks, types = self._function, self._allocation.blocks, self._function.types
        if len(blocks) != len(function.blocks):
            raise Found("malformed", f"the allocation has {len(blocks)} blocks, not {len(function.blocks)}", "blocks")
        allocatable = self._allocatable
        edited: list[tuple[int, Instruction, Sequence[Edit]]] = []
        for number, (block, placements) in enumerate(zip(function.blocks, blocks, strict=True)):
            self._block = number
            if len(placements) != len(block.instructions):
                counts = f"{len(placements)} placements for its {len(block.instructions)} instructions"
                raise Found("malformed", f"{function.block_name(number)} has {counts}", "placements")
            for instruction, placement in zip(block.instructions, placements, strict=True):
                op, results, operands, _, edges = instruction
                before, reads, writes, temporaries, edge_edits = placement
                simple = op.plain and len(reads) == len(operands) and len(writes) == len(results) and not temporaries
                if simple:
                    for value, location in zip(operands + results, (*reads, *writes), strict=True):
                        if location not in allocatable[types[value]]:
                            simple = False
                if not simple or edges or edge_edits:
                    self._instruction = instruction
                    self._check_instruction(instruction, placement)
                    edited += [(number, instruction, edits) for edits in edge_edits]
                if before:
                    edited.append((number, instruction, before))
                if op.family in REMAKEABLE:
                    self._constants[results[0]] = op.results[0]
        for self._block, self._instruction, edits in edited:
            for edit in edits:
                if edit not in self._legal_edits:
                    self._check_edit(edit)
                    self._legal_edits.add(edit)

    def _check_instruction(self, instruction: Instruction, placement: Placement) -> None:
        uses, defines, temporary_classes, clobbers, _ = constraints_of(instruction, self._function, self._machine)
        _, operands, results, temporaries, edges = placement
        for what, given, wanted in (
            ("operands", operands, uses),
            ("results", results, defines),
            ("temporaries", temporaries, temporary_classes),
            ("edges", edges, instruction.edges),
        ):
            if len(given) != len(wanted):
                self._fail("malformed", f"the placement has {len(given)} {what}, not {len(wanted)}", what)
        for values, constraints, locations in (instruction.operands, uses, operands), (instruction.results, defines, results):  # fmt: skip
            for number, constraint in enumerate(constraints):
                self._check_location(values[number], constraint, locations, number, operands)
        for register_class, register in zip(temporary_classes, temporaries, strict=True):
            if register not in self._by_class[register_class]:
                self._fail(
                    "constraint", f"the temporary {location_name(register)} is not allocatable in its class", "class"
                )
            if register in operands or register in results or temporaries.count(register) > 1:
                self._fail("constraint", f"the temporary {location_name(register)} has another use", "temporary")
        if len(results) > 1 and len(set(results)) < len(results):
            self._fail("constraint", "two results share a register", "results")
        for (rule, _), register in zip(defines, results, strict=True):
            if rule is Rule.EARLY and (register in operands or clobbers >> register & 1):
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
        if rule is Rule.FIXED:
            wanted, cause = argument, "fixed"
            if location < INCOMING:
                self._usable |= 1 << argument
            elif OUTGOING <= argument < SLOTS:
                self._outgoing = max(self._outgoing, 8 * (argument - OUTGOING) + BYTES[type] + 15 & ~15)
        elif rule is Rule.ANYWHERE and (location >= SLOTS or INCOMING <= location < OUTGOING):
            self._check_memory(location, type)
            return
        elif location not in self._allocatable[type]:
            name = self._function.value_name(value)
            self._fail("constraint", f"{name} is in {location_name(location)}, not in an allocatable register for {type!s}", "class")  # fmt: skip
        elif rule is Rule.TIED:
            wanted, cause = operands[argument], "tied"
        elif rule is Rule.FOLLOWS:
            wanted, cause = following(locations[number - 1]), "tuple"
        else:
            return
        if location != wanted:
            name = self._function.value_name(value)
            self._fail(
                "constraint", f"{name} is in {location_name(location)}, but must be in {location_name(wanted)}", cause
            )

    def _check_memory(self, location: Location, type: Type) -> None:
        name, size = location_name(location), BYTES[type]
        if location >= SLOTS:
            if location - SLOTS >= len(self._allocation.slots):
                self._fail("bad-slot", f"{name} is used, but there are {len(self._allocation.slots)} slots", "missing")
            offset, room = self._allocation.slots[location - SLOTS]
        else:
            first, extent = (OUTGOING, self._outgoing) if location >= OUTGOING else (INCOMING, self._incoming)
            offset = 8 * (location - first)
            room = max(0, extent - offset)
        if room < size:
            self._fail("bad-slot", f"{name} has {room} bytes, too few for {type!s}", "size")
        if offset % size:
            self._fail("bad-slot", f"{name} is at offset {offset}, which is not aligned for {type!s}", "alignment")

    def _check_edit(self, edit: Edit) -> None:
        if isinstance(edit, Move):
            type, ends = edit.type, edit[:2]
        elif edit.value in self._constants:
            type, ends = self._constants[edit.value], edit[:1]
        else:
            self._fail("bad-move", f"v{edit.value} is remade, but it is not a constant", "not a constant")
        if min(ends) >= INCOMING:
            problem = (
                "is remade in memory" if isinstance(edit, Remake) else f"is copied from {location_name(edit.source)}"
            )
            self._fail("bad-move", f"{location_name(edit.destination)} {problem}, with no register", "memory")
        for location in ends:
            if location >= INCOMING:
                self._check_memory(location, type)
            elif not CLASS_MASKS[REGISTER_CLASS[type]] >> location & 1:
                self._fail("bad-move", f"{type!s} is moved through {location_name(location)}", "class")
            elif not self._usable >> location & 1:
                self._fail("bad-move", f"a move uses {location_name(location)}, which is not allocatable", "register")


def check_rules(function: Function, machine: Machine, allocation: Allocation) -> None:
    """An allocation that passes can be lowered."""
    _check_slots(allocation)
    _Rules(function, machine, allocation).check()

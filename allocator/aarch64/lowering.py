"""From a function and its allocation to assembly text."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from regfuzz.allocator.aarch64.expansions import EXPANSIONS
from regfuzz.allocator.aarch64.frame import Frame
from regfuzz.allocator.aarch64.listing import Listing
from regfuzz.allocator.aarch64.moves import NAMES, Mover
from regfuzz.allocator.aarch64.relaxation import SHORTEST_REACH, opposite, relax
from regfuzz.allocator.allocation import Allocation, Edit, Move, Placement
from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.ir.ops.conditions import CONDITIONS
from regfuzz.allocator.ir.types import I64, PTR
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING

_CALL_TARGET, _CALL_CARRIER = 17, 16
"""Every call destroys these, so they are free just before one."""

_SMALLEST_JUMP_TABLE: Final = 4

_number_of = [str(register % 32) for register in range(INCOMING)].__getitem__


class Lowered(NamedTuple):
    listing: Listing
    frame_bytes: int


def edits_mark(block: int, index: int) -> str:
    """The label line before the edits of an instruction, in a marked listing."""
    return f".edits{block}_{index}:"


def instruction_mark(block: int, index: int) -> str:
    """The label line between an instruction's edits and its own code, in a marked listing."""
    return f".instruction{block}_{index}:"


class _Lowering:
    def __init__(self, function: Function, machine: Machine, allocation: Allocation) -> None:
        self._function, self._convention, self._allocation = function, machine.convention, allocation
        self._frame = Frame(function, machine, allocation)
        self._epilogue = self._frame.epilogue()
        self._mover = Mover(function, machine, self._frame)
        self._lines = self._mover.lines
        self._stubs: list[tuple[str, Sequence[Edit], Listing]] = []
        self._labels = 0
        self._padding = 0

    def run(self, marked: bool) -> Lowered:
        lines, mover = self._lines, self._mover
        lines += self._frame.prologue()
        for number, (block, placements) in enumerate(zip(self._function.blocks, self._allocation.blocks, strict=True)):
            self._next_block = f".block{number + 1}"
            lines.append(f".block{number}:")
            for index, (instruction, placement) in enumerate(zip(block.instructions, placements, strict=True)):
                if marked:
                    lines.append(edits_mark(number, index))
                if placement.before:
                    mover.edits(placement.before)
                if marked:
                    lines.append(instruction_mark(number, index))
                op = instruction.op
                if op.assembly:
                    registers = *placement.results, *placement.operands, *placement.temporaries
                    fields = list(map(_number_of, registers))
                    if op.immediates:
                        names = op.immediates[0].names
                        fields += [names[instruction.immediates[0]]] if names else map(str, instruction.immediates)
                    lines += op.assembly.format(*fields).split("\n")
                elif op.family in EXPANSIONS:
                    EXPANSIONS[op.family](mover, instruction, placement)
                else:
                    _CONTROL[op.family](self, instruction, placement)
        for label, edits, ending in self._stubs:
            lines.append(f"{label}:")
            mover.edits(edits)
            lines += ending
        near = 4 * len(lines) + self._padding < SHORTEST_REACH
        return Lowered(lines if near else relax(lines), self._frame.size)

    def _label(self, purpose: str) -> str:
        self._labels += 1
        return f".{purpose}{self._labels}"

    def _stub(self, purpose: str, edits: Sequence[Edit], ending: Listing) -> str:
        """The label of code that goes after the last block."""
        self._stubs.append((self._label(purpose), edits, ending))
        return self._stubs[-1][0]

    def _edge_label(self, instruction: Instruction, placement: Placement, edge: int) -> str:
        """Where to branch to take an edge. Its edits get a stub, since other edges must not run them."""
        target = f".block{instruction.edges[edge].target}"
        return self._stub("edge", placement.edges[edge], [f"b {target}"]) if placement.edges[edge] else target

    def _follow(self, instruction: Instruction, placement: Placement, edge: int = 0) -> None:
        self._mover.edits(placement.edges[edge])
        if (target := f".block{instruction.edges[edge].target}") != self._next_block:
            self._lines.append(f"b {target}")

    def _two_way(self, instruction: Instruction, placement: Placement) -> None:
        op = instruction.op
        if op.family == "branch":
            test = f"b.{CONDITIONS[instruction.immediates[0]]}"
        else:
            test = f"{op.family} {NAMES[op.operands[0]][placement.operands[0]]},"
            test += "".join([f" #{bit}," for bit in instruction.immediates])
        if f".block{instruction.edges[0].target}" == self._next_block:
            self._lines.append(opposite(f"{test} .", self._edge_label(instruction, placement, 1)))
            self._follow(instruction, placement, 0)
        else:
            self._lines.append(f"{test} {self._edge_label(instruction, placement, 0)}")
            self._follow(instruction, placement, 1)

    def _switch(self, instruction: Instruction, placement: Placement) -> None:
        (index,), (address,) = placement.operands, placement.temporaries
        *cases, default = [self._edge_label(instruction, placement, edge) for edge in range(len(instruction.edges))]
        if len(instruction.edges) < _SMALLEST_JUMP_TABLE:
            for number, label in enumerate(cases):
                self._lines += f"cmp w{index}, #{number}", f"b.eq {label}"
            self._lines.append(f"b {default}")
            return
        table = self._label("table")
        self._lines += f"cmp w{index}, #{len(cases)}", f"b.hs {default}", f"adr x{address}, {table}"
        self._lines += f"add x{address}, x{address}, w{index}, uxtw #2", f"br x{address}", f"{table}:"
        self._lines += [f"b {label}" for label in cases]

    def _return(self, _instruction: Instruction, _placement: Placement) -> None:
        self._lines += *self._epilogue, "ret"

    def _call(self, instruction: Instruction, placement: Placement) -> None:
        if instruction.immediates:
            self._lines.append(f"bl ext{instruction.immediates[0]}")
        elif placement.operands[0] < INCOMING:
            self._lines.append(f"blr x{placement.operands[0]}")
        else:
            self._mover.move(_CALL_TARGET, placement.operands[0], PTR)
            self._lines.append(f"blr x{_CALL_TARGET}")

    def _tail_call(self, instruction: Instruction, placement: Placement) -> None:
        types = [self._function.types[value] for value in instruction.operands[len(instruction.op.operands) :]]
        needed = self._convention.argument_locations(types, OUTGOING)[1]
        if needed > self._convention.argument_locations(self._function.parameter_types, INCOMING)[1]:
            # The caller left no room for the stack arguments, so our frame has to stay.
            self._call(instruction, placement)
            self._return(instruction, placement)
            return
        # The target goes first: it may be in an incoming argument, or in a register that is about to be restored.
        edits = [] if instruction.immediates else [Move(_CALL_TARGET, placement.operands[0], PTR)]
        for word in range(needed // 8):
            edits += Move(_CALL_CARRIER, OUTGOING + word, I64), Move(INCOMING + word, _CALL_CARRIER, I64)
        self._mover.edits(edits)
        jump = f"b ext{instruction.immediates[0]}" if instruction.immediates else f"br x{_CALL_TARGET}"
        self._lines += *self._epilogue, jump

    def _side_exit(self, instruction: Instruction, placement: Placement) -> None:
        type = instruction.op.operands[-1]
        leave = Move(self._convention.result_location(type), placement.operands[-1], type)
        label = self._stub("exit", [leave], [*self._epilogue, "ret"])
        if instruction.op.family == "exit_if":
            self._lines.append(f"b.{CONDITIONS[instruction.immediates[0]]} {label}")
        else:
            result, left, right = (f"x{register}" for register in (*placement.results, *placement.operands[:2]))
            self._lines += f"udiv {result}, {left}, {right}", f"cbz {right}, {label}"
            self._lines.append(f"msub {result}, {result}, {right}, {left}")

    def _pad(self, instruction: Instruction, _placement: Placement) -> None:
        label, size = self._label("padded"), 4 * instruction.immediates[0]
        self._padding += size
        self._lines += f"b {label}", f".skip {size}", f"{label}:"


_CONTROL: dict[str, Callable[[_Lowering, Instruction, Placement], None]] = {
    "jump": _Lowering._follow,
    "branch": _Lowering._two_way,
    "cbz": _Lowering._two_way,
    "tbz": _Lowering._two_way,
    "switch": _Lowering._switch,
    "return": _Lowering._return,
    "call": _Lowering._call,
    "call_indirect": _Lowering._call,
    "tail_call": _Lowering._tail_call,
    "tail_call_indirect": _Lowering._tail_call,
    "exit_if": _Lowering._side_exit,
    "rem_or_exit": _Lowering._side_exit,
    "pad": _Lowering._pad,
}


def lower(function: Function, machine: Machine, allocation: Allocation, *, marked: bool = False) -> Lowered:
    """`marked` adds labels that say where each instruction's code is. They change no byte."""
    return _Lowering(function, machine, allocation).run(marked)

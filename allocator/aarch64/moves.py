"""Code for moves, spills, reloads and constants. None of it touches the flags."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Final

from regfuzz.allocator.aarch64.frame import Frame
from regfuzz.allocator.aarch64.immediates import fits_offset, move_immediate
from regfuzz.allocator.aarch64.listing import Listing
from regfuzz.allocator.allocation import REMAKEABLE, Edit, Move
from regfuzz.allocator.ir.function import Function, Instruction, Value
from regfuzz.allocator.ir.types import BYTES, V128, Type
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Q0, Location
from regfuzz.allocator.scratch.pool import ScratchPool

NAMES: Final = tuple(tuple(f"{prefix}{location % 32}" for location in range(INCOMING)) for prefix in "wxxdq")
"""The name of a register, by the type that it holds and then by location."""

_COPIES: Final = ("mov w%d, w%d", "mov x%d, x%d", "mov x%d, x%d", "fmov d%d, d%d", "mov v%d.16b, v%d.16b")


class Mover:
    """Appends to `lines`."""

    def __init__(self, function: Function, machine: Machine, frame: Frame) -> None:
        self.lines: Listing = []
        self._function, self._machine, self._frame = function, machine, frame
        self._constants: dict[Value, Instruction] = {}
        self._sequence: Sequence[Edit] = ()
        self._near: list[dict[Location, str]] = [{} for _ in NAMES]
        """By type, the addresses that have turned out to fit a load or store."""

    @contextmanager
    def temporary(self, *in_use: Location) -> Iterator[str]:
        """An x register for a few instructions. If no scratch register is free, one waits in the emergency slot."""
        carrying = [edit.destination for edit in self._sequence]
        free = [f"x{r}" for r in self._machine.scratch if r < Q0 and r not in in_use and r not in carrying]
        pool = ScratchPool(free)
        if pool.available():
            with pool.borrow() as handle:
                yield handle.register
        else:
            victim = next(r for r in range(Q0) if r not in in_use and not self._machine.reserved >> r & 1)
            self.lines.append(f"str x{victim}, [sp, #{self._frame.emergency}]")
            yield f"x{victim}"
            self.lines.append(f"ldr x{victim}, [sp, #{self._frame.emergency}]")

    def edits(self, edits: Sequence[Edit]) -> None:
        self._sequence = edits
        for edit in edits:
            if isinstance(edit, Move):
                self.move(edit[0], edit[1], edit[2])
            else:
                if not self._constants:
                    instructions = self._function.instructions()
                    self._constants = {i.results[0]: i for i in instructions if i.op.family in REMAKEABLE}
                self.constant(edit.destination, self._constants[edit.value])
        self._sequence = ()

    def move(self, destination: Location, source: Location, type: Type) -> None:
        if source >= INCOMING:
            self._access("ldr", destination, source, type)
        elif destination >= INCOMING:
            self._access("str", source, destination, type)
        elif destination != source:
            self.lines.append(_COPIES[type] % (destination % 32, source % 32))

    def _access(self, mnemonic: str, register: Location, memory: Location, type: Type) -> None:
        if near := self._near[type].get(memory):
            self.lines.append(f"{mnemonic} {NAMES[type][register]}, {near}")
        elif fits_offset(offset := self._frame.offset(memory), BYTES[type]):
            near = self._near[type][memory] = f"[sp, #{offset}]"
            self.lines.append(f"{mnemonic} {NAMES[type][register]}, {near}")
        elif mnemonic == "ldr" and register < Q0:
            self._far_access(mnemonic, NAMES[type][register], f"x{register}", offset)
        else:
            with self.temporary(register) as spare:
                self._far_access(mnemonic, NAMES[type][register], spare, offset)

    def _far_access(self, mnemonic: str, register: str, spare: str, offset: int) -> None:
        index = f"w{spare[1:]}"
        self.lines += *move_immediate(index, offset), f"{mnemonic} {register}, [sp, {index}, uxtw]"

    def constant(self, register: Location, instruction: Instruction) -> None:
        op, type, bits = instruction.op, instruction.op.results[0], instruction.immediates[0]
        if register < Q0:
            self.lines += move_immediate(NAMES[type][register], op.meaning(bits))
        elif bits == 0:
            self.lines.append(f"movi v{register - Q0}.2d, #0")
        else:
            with self.temporary() as half:
                self.lines += *move_immediate(half, bits % 2**64), f"fmov d{register - Q0}, {half}"
                if type is V128 and bits >> 64:
                    self.lines += *move_immediate(half, bits >> 64), f"mov v{register - Q0}.d[1], {half}"

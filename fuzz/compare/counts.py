"""Counts what machine code does as it runs, so that an allocator and a whole compiler are measured alike."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import unicorn

from regfuzz.allocator.machine.locations import LINK_REGISTER
from regfuzz.fuzz.emulation.decoding import SP, Decoded, decode
from regfuzz.fuzz.emulation.emulator import Emulator, Image
from regfuzz.fuzz.emulation.layout import CALLER_FRAME, CODE, STACK_BYTES
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.strategies.programs.case import Case

_MOVE = re.compile(r"f?mov ([xwdv])(\d+)(?:\.\d+b)?, \1(?!\2\b)\d+(?:\.\d+b)?")


class Counts(NamedTuple):
    reloads: int = 0
    """Registers loaded from the stack, other than callee-saved ones being restored."""
    spills: int = 0
    """Registers stored to the stack, other than callee-saved ones being saved."""
    moves: int = 0
    saves: int = 0
    """Callee-saved registers saved, the link register included. Each is restored too."""
    instructions: int = 0
    frame_bytes: int = 0


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


class Meter(Emulator):
    """An emulator that records each run."""

    def measure(self, image: Image, case: Case) -> Counts:
        """The sum over the case's inputs, and the deepest frame. Raises `Found` if the code is wrong."""
        self._traces: list[list[int]] = []
        self._on_stack: set[int] = set()
        self._frame_bytes = 0
        check_code(image, case, self)
        executed = Counter([address for trace in self._traces for address in trace])
        reloads = spills = moves = 0
        for address, times in executed.items():
            instruction = self._decoded(address)
            moves += times * bool(_MOVE.fullmatch(instruction.text))
            if address in self._on_stack:
                registers = times * (2 if instruction.mnemonic.endswith("p") else 1)
                reloads += registers * instruction.mnemonic.startswith("ld")
                spills += registers * instruction.mnemonic.startswith("st")
        preserved = case.machine.convention.callee_saved | 1 << LINK_REGISTER
        saves = sum(self._saves(trace, preserved) for trace in self._traces)
        return Counts(reloads - saves, spills - saves, moves, saves, executed.total(), self._frame_bytes)

    def _decoded(self, address: int) -> Decoded:
        instruction = decode(self._word_at(address))
        assert instruction is not None, "it has been executed"
        return instruction

    def _saves(self, trace: list[int], preserved: int) -> int:
        """A save stores a register that still holds what the caller left in it."""
        saves = 0
        for address in dict.fromkeys(trace):
            instruction = self._decoded(address)
            if address in self._on_stack and instruction.mnemonic.startswith("st"):
                saves += sum(preserved >> register & 1 for register in instruction.reads - {instruction.base})
            for register in instruction.writes:
                preserved &= ~(1 << register)
        return saves

    def _watch(self) -> None:
        super()._watch()
        access = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        self._hooks += (
            self._engine.hook_add(unicorn.UC_HOOK_CODE, self._on_code, None, CODE, CODE + len(self._image.code)),
            self._engine.hook_add(access, self._on_access, None, CALLER_FRAME - STACK_BYTES, CALLER_FRAME),
        )

    def _execute(self, limit: int, record_bytes: int) -> None:
        self._traces.append([])
        super()._execute(limit, record_bytes)

    def _on_code(self, _engine: Any, address: int, _size: int, _data: Any) -> None:
        if not self._traces[-1]:
            self._entry_sp = self.read_register(SP)
        self._traces[-1].append(address)

    def _on_access(self, _engine: Any, _access: int, _address: int, _size: int, _value: int, _data: Any) -> None:
        # What a callee accesses is put down to the call, which is neither a load nor a store.
        address = self._traces[-1][-1]
        if address not in self._on_stack and (instruction := self._decoded(address)).base is not None:
            self._on_stack.add(address)
            pushed = min(instruction.step or 0, 0) if instruction.base == SP else 0
            self._frame_bytes = max(self._frame_bytes, self._entry_sp - self.read_register(SP) - pushed)

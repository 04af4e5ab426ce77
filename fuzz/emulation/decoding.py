"""What one machine instruction does to registers and memory, from Capstone."""

from functools import cache, lru_cache
from typing import NamedTuple

import capstone
from capstone import arm64

from regfuzz.allocator.machine.locations import Q0, Location

SP: Location = 31

_WRITES_NO_OPERAND = frozenset({"cmp", "cmn", "tst"})
"""Aliases of which Capstone says that they write their first operand."""


class Decoded(NamedTuple):
    mnemonic: str
    text: str
    mentions: frozenset[Location]
    """Every register among the operands."""
    writes: frozenset[Location]
    base: Location | None
    """The base register, if it accesses memory."""
    displacement: int | None
    """The offset of the access from the base; None if it is in a register."""
    step: int | None
    """The constant that it adds to its base register, or to sp; None if it adds no constant."""


@cache
def _capstone() -> capstone.Cs:
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    disassembler.detail = True
    return disassembler


@cache
def _location(register: int) -> Location | None:
    name: str = _capstone().reg_name(register) or ""
    if name[1:].isdigit():
        return int(name[1:]) + (0 if name[0] in "wx" else Q0)
    return {"sp": SP, "wsp": SP, "fp": 29, "lr": 30}.get(name)


def _locations(registers: list[int]) -> frozenset[Location]:
    return frozenset(location for location in map(_location, registers) if location is not None)


@lru_cache(maxsize=50_000)
def decode(word: int) -> Decoded | None:
    """None if the word is no instruction."""
    instruction = next(_capstone().disasm(word.to_bytes(4, "little"), 0), None)
    if instruction is None:
        return None
    operands = instruction.operands
    mentioned = [operand.reg for operand in operands if operand.type == arm64.ARM64_OP_REG]
    writes = _locations([] if instruction.mnemonic in _WRITES_NO_OPERAND else instruction.regs_access()[1])
    memory = next((operand.mem for operand in operands if operand.type == arm64.ARM64_OP_MEM), None)
    constant = operands[-1] if operands and operands[-1].type == arm64.ARM64_OP_IMM else None
    base = displacement = step = None
    if memory is not None:
        mentioned += [memory.base, memory.index]
        base = _location(memory.base)
        displacement = None if memory.index else memory.disp
        if instruction.writeback:
            writes |= _locations([memory.base])
            step = constant.imm if constant else memory.disp if operands[-1].type == arm64.ARM64_OP_MEM else None
    elif constant and instruction.mnemonic in ("add", "sub") and instruction.op_str.startswith("sp, sp,"):
        step = (constant.imm << constant.shift.value) * (-1 if instruction.mnemonic == "sub" else 1)
    text = f"{instruction.mnemonic} {instruction.op_str}".strip()
    return Decoded(instruction.mnemonic, text, _locations(mentioned), writes, base, displacement, step)

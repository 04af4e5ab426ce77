"""Code for the ops whose instructions depend on a constant, or on where an operand is."""

from collections.abc import Callable
from typing import Final

from regfuzz.allocator.aarch64.immediates import add_offset, fits_add, fits_logical, fits_offset, move_immediate
from regfuzz.allocator.aarch64.moves import NAMES, Mover
from regfuzz.allocator.allocation import Placement
from regfuzz.allocator.ir.function import Instruction
from regfuzz.allocator.ir.ops.floating import canonical
from regfuzz.allocator.ir.types import BYTES, F64, I64
from regfuzz.allocator.ir.world import BUFFER_ADDRESS, INDEX_MASK
from regfuzz.allocator.machine.locations import INCOMING, Location

_MNEMONICS: Final = {"addi": ("add", "sub"), "cmpi": ("cmp", "cmn"), "andi": ("and", ""), "xori": ("eor", "")}


def _with_immediate(mover: Mover, instruction: Instruction, placement: Placement) -> None:
    type, value = instruction.op.operands[0], instruction.immediates[0]
    bits = 8 * BYTES[type]
    registers = [*placement.results, *placement.operands]
    names = ", ".join([NAMES[type][register] for register in registers])
    mnemonic, negated = _MNEMONICS[instruction.op.family]
    if fits_add(value) if negated else fits_logical(value, bits):
        mover.lines.append(f"{mnemonic} {names}, #{value:#x}")
    elif negated and fits_add(2**bits - value):
        mover.lines.append(f"{negated} {names}, #{2**bits - value:#x}")
    else:
        with mover.temporary(*registers) as temporary:
            name = names[0] + temporary[1:]
            mover.lines += *move_immediate(name, value), f"{mnemonic} {names}, {name}"


def _base_address(mover: Mover, base: Location, index: Location | None) -> None:
    if index is None:
        mover.lines.append(f"movz x{base}, #{BUFFER_ADDRESS >> 16:#x}, lsl #16")
    else:
        mover.lines += f"and x{base}, x{index}, #{INDEX_MASK:#x}", f"orr x{base}, x{base}, #{BUFFER_ADDRESS:#x}"


def _access(mover: Mover, instruction: Instruction, placement: Placement) -> None:
    op, offset = instruction.op, instruction.immediates[0]
    type, data = (op.results + op.operands)[0], (*placement.results, *placement.operands)[0]
    base = placement.temporaries[0] if placement.temporaries else data
    _base_address(mover, base, placement.operands[-1] if op.family[-1] == "x" else None)
    if not fits_offset(offset, BYTES[type]):
        mover.lines += add_offset(f"x{base}", f"x{base}", offset)
        offset = 0
    if type is F64 and not op.results:
        mover.lines += canonical(str(data % 32), str(placement.temporaries[1] % 32)).split("; ")
        data = placement.temporaries[1]
    mover.lines.append(f"{'ldr' if op.results else 'str'} {NAMES[type][data]}, [x{base}, #{offset}]")


def _load_pair(mover: Mover, instruction: Instruction, placement: Placement) -> None:
    (base,), (first, second) = placement.temporaries, placement.results
    _base_address(mover, base, None)
    mover.lines += add_offset(f"x{base}", f"x{base}", instruction.immediates[0])
    mover.lines.append(f"ld1 {{v{first % 32}.16b, v{second % 32}.16b}}, [x{base}]")


def _add_any(mover: Mover, _instruction: Instruction, placement: Placement) -> None:
    (result,), (left, right) = placement.results, placement.operands
    if right >= INCOMING:
        mover.move(result, right, I64)
        right = result
    mover.lines.append(f"add x{result}, x{left}, x{right}")


def _movk(mover: Mover, instruction: Instruction, placement: Placement) -> None:
    half, number = instruction.immediates
    mover.lines.append(f"movk {NAMES[instruction.op.results[0]][placement.results[0]]}, #{half:#x}, lsl #{16 * number}")


def _constant(mover: Mover, instruction: Instruction, placement: Placement) -> None:
    mover.constant(placement.results[0], instruction)


def _copy(mover: Mover, instruction: Instruction, placement: Placement) -> None:
    mover.move(placement.results[0], placement.operands[0], instruction.op.results[0])


EXPANSIONS: dict[str, Callable[[Mover, Instruction, Placement], None]] = {
    **dict.fromkeys(_MNEMONICS, _with_immediate),
    **dict.fromkeys(["load", "loadx", "store", "storex"], _access),
    "load_pair": _load_pair,
    "add_any": _add_any,
    "movk": _movk,
    "const": _constant,
    "callee": _constant,
    "copy": _copy,
}
"""By op family."""

"""Which constants and offsets AArch64 instructions can hold, and how to build the others."""

from functools import lru_cache


def fits_add(value: int) -> bool:
    """Whether add, sub and cmp can hold this unsigned value: 12 bits, optionally shifted by 12."""
    return 0 <= value < 4096 or (value % 4096 == 0 and 0 < value < 4096**2)


def fits_logical(value: int, bits: int) -> bool:
    """Whether and, orr and eor can hold this value: a repeated, rotated run of ones."""
    while bits > 2 and value >> bits // 2 == value % (1 << bits // 2):
        bits //= 2
        value >>= bits
    rotated = value >> 1 | (value & 1) << bits - 1
    return (value ^ rotated).bit_count() == 2


def fits_offset(offset: int, size: int) -> bool:
    """Whether a load or store of `size` bytes can hold this offset: 12 bits scaled, or 9 bits signed."""
    return (offset % size == 0 and 0 <= offset < 4096 * size) or -256 <= offset < 256


@lru_cache(maxsize=4096)
def _immediate_moves(value: int, prefix: str) -> str:
    """Lines with @ in place of the register."""
    bits = 32 if prefix == "w" else 64
    halves = [(shift, value >> shift & 0xFFFF) for shift in range(0, bits, 16)]
    set_halves = [pair for pair in halves if pair[1] != 0]
    clear_halves = [pair for pair in halves if pair[1] != 0xFFFF]
    if min(len(set_halves), len(clear_halves)) > 1 and fits_logical(value, bits):
        return f"orr @, {prefix}zr, #{value:#x}"
    if len(clear_halves) < len(set_halves):
        (shift, half), *rest = clear_halves or halves[:1]
        first = f"movn @, #{half ^ 0xFFFF:#x}, lsl #{shift}"
    else:
        (shift, half), *rest = set_halves or halves[:1]
        first = f"movz @, #{half:#x}, lsl #{shift}"
    return "\n".join([first, *(f"movk @, #{half:#x}, lsl #{shift}" for shift, half in rest)])


def move_immediate(register: str, value: int) -> list[str]:
    """Instructions that put an unsigned value in a w or x register, and touch nothing else."""
    return _immediate_moves(value, register[0]).replace("@", register).split("\n")


def add_offset(destination: str, base: str, offset: int) -> list[str]:
    """Instructions that add a signed offset of up to 24 bits, with no further register. Either may be sp."""
    mnemonic = "sub" if offset < 0 else "add"
    high, low = divmod(abs(offset), 4096)
    lines = []
    if high:
        lines.append(f"{mnemonic} {destination}, {base}, #{high}, lsl #12")
        base = destination
    if low or base != destination:
        lines.append(f"{mnemonic} {destination}, {base}, #{low}")
    return lines

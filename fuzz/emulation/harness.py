"""Guest code around the code under test: entry, exit, and callees that destroy all that they may.

Doing this in the guest spares a call into Unicorn per register. A callee works through a list of records that
the host has prepared, one per expected call: it takes its result from the record and writes there what it saw.
"""

import struct
from functools import cache, lru_cache

from regfuzz.allocator.aarch64.immediates import move_immediate
from regfuzz.allocator.aarch64.listing import Listing
from regfuzz.allocator.ir.world import CALLEES
from regfuzz.allocator.machine.convention import Convention
from regfuzz.allocator.machine.locations import CLASS_MASKS, Q0, Location, location_name, mask_of, members
from regfuzz.fuzz.emulation import layout
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.layout import register_offset

GIVEN = struct.Struct("<qQ16s")
"""The start of a record: the bytes of stack arguments (negative after the last call); the flags to leave, with
bit 0 set if the result goes in a vector register; and the result."""
SEEN = struct.Struct("<QQ")
"""Next, written by the callee: its own number plus one, and SP. Then the argument registers and stack arguments."""
ARGUMENTS = GIVEN.size + SEEN.size


def argument_offsets(convention: Convention) -> tuple[dict[Location, int], int]:
    """Where each argument register lies in a record, and where the stack arguments start."""
    registers = convention.integer_arguments + convention.vector_arguments
    return {register: ARGUMENTS + 16 * n for n, register in enumerate(registers)}, ARGUMENTS + 16 * len(registers)


def _transfer(mnemonic: str, registers: int) -> Listing:
    """Load or store registers at their places in the register file that x16 points to."""
    lines = []
    for register in members(registers):
        if registers >> register & 1:
            paired = register != 30 and registers >> register + 1 & 1
            names = ", ".join(map(location_name, range(register, register + 1 + paired)))
            lines.append(f"{mnemonic}{'p' if paired else 'r'} {names}, [x16, #{register_offset(register)}]")
            registers &= ~(3 << register)
    return lines


_ALL_BUT_VENEER = (CLASS_MASKS[0] | CLASS_MASKS[1]) & ~mask_of([16, 17])


def _control(address: int) -> str:
    return f"[x16, #{address - layout.CONTEXT}]"


@cache
def fixed_code() -> dict[int, bytes]:
    """The code that is the same for every machine, by address."""
    context = move_immediate("x16", layout.CONTEXT)
    enter = [
        *context,
        "ldr x17, [x16, #248]",
        "mov sp, x17",
        "movz x17, #0x6000, lsl #16",
        "msr nzcv, x17",
        "msr fpcr, xzr",
        *_transfer("ld", _ALL_BUT_VENEER),
        f"ldr x17, {_control(layout.ENTRY_POINT)}",
        "ldr x16, [x16, #128]",
        "br x17",
    ]
    leave = [
        *context,
        *_transfer("st", _ALL_BUT_VENEER),
        "mov x17, sp",
        "str x17, [x16, #248]",
        f"str x16, {_control(layout.RETURNED)}",
        "b .stop",
    ]
    thunks = [
        line
        for callee in range(CALLEES)
        for line in (*context, f"ldr x16, {_control(layout.CALLEE_BODY)}", f"movz x17, #{callee + 1}", "br x16")
    ]
    return {
        layout.CALLEE_THUNKS: assemble(thunks),
        layout.ENTER: assemble(enter),
        layout.LEAVE: assemble(leave, {".stop": layout.STOP - layout.LEAVE}),
        layout.STOP: assemble(["nop"]),
    }


@lru_cache(maxsize=256)
def callee_body(convention: Convention, reserved: int, address: int) -> bytes:
    """The code of every callee. Reserved registers are left alone, even if no convention protects them."""
    offsets, stack_start = argument_offsets(convention)
    destroyed = convention.call_clobbers & ~reserved & _ALL_BUT_VENEER & ~(1 << 30)
    spare = next(register for register in members(destroyed) if register != convention.integer_result)
    a, n, r = f"x{convention.integer_result}", f"x{spare}", "x17"  # a word in transit, a count, the record
    junk = move_immediate("x16", layout.CALLEE_JUNK)
    below_sp = 64 + -(-convention.red_zone // 16) * 16
    lines = [
        *move_immediate("x16", layout.NEXT_CALL),
        "ldr x16, [x16]",
        f"str x17, [x16, #{GIVEN.size}]",
        "mov x17, sp",
        f"str x17, [x16, #{GIVEN.size + 8}]",
        *(f"str {location_name(register)}, [x16, #{offset}]" for register, offset in offsets.items()),
        f"mov {r}, x16",
        f"ldr {n}, [{r}]",
        f"tbz {n}, #63, .expected",  # later bodies lie too far from .stop for a tbnz
        "b .stop",
        ".expected:",
        f"add x16, {r}, #{stack_start}",
        f"add {a}, x16, {n}",
        *move_immediate(n, layout.NEXT_CALL),
        f"str {a}, [{n}]",
        f"ldr {n}, [{r}]",
        # A callee owns its stack arguments, and the stack below SP.
        ".copy:",
        f"cbz {n}, .copied",
        f"sub {n}, {n}, #8",
        f"ldr {a}, [sp, {n}]",
        f"str {a}, [x16, {n}]",
        f"mvn {a}, {a}",
        f"str {a}, [sp, {n}]",
        "b .copy",
        ".copied:",
        *junk,
        f"ldp {a}, {n}, [x16]",
        *[f"stp {a}, {n}, [sp, #-16]!"] * (below_sp // 16),
        f"add sp, sp, #{below_sp}",
        f"ldr {n}, [{r}, #8]",
        f"msr nzcv, {n}",
        *(f"mov v{register - Q0}.d[1], {a}" for register in members(convention.call_truncates & ~reserved)),
        *_transfer("ld", destroyed),
        f"ldr x16, [{r}, #8]",
        "tbnz x16, #0, .vector",
        f"ldr {a}, [{r}, #16]",
        "ret",
        ".vector:",
        f"ldr {location_name(convention.vector_result)}, [{r}, #16]",
        "ret",
    ]
    return assemble(lines, {".stop": layout.STOP - address})

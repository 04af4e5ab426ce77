"""The guest's address space, and the junk that fills whatever a program has no right to read."""

import hashlib

from regfuzz.allocator.ir.world import CALLEE_ADDRESSES
from regfuzz.allocator.machine.locations import Q0, Location

CALLEE_THUNKS = CALLEE_ADDRESSES[0]
ENTER = CALLEE_THUNKS + 0x400
LEAVE = CALLEE_THUNKS + 0x800
STOP = CALLEE_THUNKS + 0xC00
CALLEE_BODIES = CALLEE_THUNKS + 0x1000
CALLEE_BODY_BYTES = 0x800
HARNESS_BYTES = 0x1_0000

REGISTERS_BYTES = 32 * 8 + 32 * 16
"""A register file in memory: x0 to x30, SP, then q0 to q31."""

CONTEXT = 0x8_0000
"""The register file on entry and on return, then the control words below."""
ENTRY_POINT = CONTEXT + REGISTERS_BYTES
CALLEE_BODY = ENTRY_POINT + 8
NEXT_CALL = ENTRY_POINT + 16
RETURNED = ENTRY_POINT + 24
CONTEXT_BYTES = REGISTERS_BYTES + 32
CALLEE_JUNK = CONTEXT + 0x800

CODE = 0x10_0000
CODE_BYTES = 32 << 20

CALL_RECORDS = 0x4000_0000
CALL_RECORDS_BYTES = 256 << 20

CALLER_FRAME = 0x7F_0000_0000
"""The end of the incoming stack arguments. It is above 4 GB, so that a truncated address faults."""
CALLER_FRAME_BYTES = 1 << 20
STACK_BYTES = 20 << 20

CALLEE_SYMBOLS = {f"ext{number}": address - CODE for number, address in enumerate(CALLEE_ADDRESSES)}
"""For the assembler."""


def junk(label: str, size: int) -> bytes:
    return hashlib.shake_128(label.encode()).digest(size)


ENTRY_JUNK = junk("registers", REGISTERS_BYTES)


def register_offset(register: Location) -> int:
    return 8 * register if register < Q0 else 256 + 16 * (register - Q0)

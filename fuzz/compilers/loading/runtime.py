"""The symbols that an object may leave undefined: the program's world, and what compilers call unasked."""

import struct
from functools import cache

from regfuzz.allocator.ir.world import BUFFER_ADDRESS, CALLEE_ADDRESSES
from regfuzz.fuzz.compilers.symbols import BUFFER, CALLEE_TABLE, Callee
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.layout import junk

_MEMSET = [".next:", "cbz x2, .done", "sub x2, x2, #1", "strb w1, [x0, x2]", "b .next", ".done:", "ret"]
_MEMMOVE = [
    *("cmp x0, x1", "b.hi .down", "mov x4, x0"),
    *(".up:", "cbz x2, .done", "sub x2, x2, #1", "ldrb w3, [x1], #1", "strb w3, [x4], #1", "b .up"),
    *(".down:", "cbz x2, .done", "sub x2, x2, #1", "ldrb w3, [x1, x2]", "strb w3, [x0, x2]", "b .down"),
    *(".done:", "ret"),
]


@cache
def library() -> dict[str, bytes]:
    """What is added to an image that refers to it."""
    return {
        CALLEE_TABLE: struct.pack(f"<{len(CALLEE_ADDRESSES)}Q", *CALLEE_ADDRESSES),
        "memset": assemble(_MEMSET),
        "memmove": assemble(_MEMMOVE),
        "memcpy": assemble(_MEMMOVE),
        "__stack_chk_guard": junk("canary", 8),
        "__stack_chk_fail": assemble(["brk #1"]),
    }


def fixed_address(symbol: str) -> int | None:
    callee = Callee.from_symbol(symbol)
    return CALLEE_ADDRESSES[callee.number] if callee else BUFFER_ADDRESS if symbol == BUFFER else None

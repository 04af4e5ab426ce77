"""Runs the functions of a module that Wasmtime has compiled, without Wasmtime.

They follow its own convention and expect its context, so each gets an adapter from AAPCS64, and each callee one back.
"""

import struct
from collections.abc import Sequence

from regfuzz.allocator.aarch64.immediates import move_immediate
from regfuzz.allocator.aarch64.listing import Listing
from regfuzz.allocator.ir.types import REGISTER_CLASS, V128, Type
from regfuzz.allocator.ir.world import BUFFER_ADDRESS, CALLEE_ADDRESSES
from regfuzz.allocator.machine.convention import AAPCS64, Convention
from regfuzz.allocator.machine.locations import FRAME_POINTER, OUTGOING, location_name
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.loading.compiled import Compiled, image_for
from regfuzz.fuzz.compilers.loading.elf import LinkedObject
from regfuzz.fuzz.compilers.symbols import Callee, subject
from regfuzz.fuzz.compilers.translation.wasm import MEMORY_PROBE
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.decoding import SP, decode
from regfuzz.fuzz.emulation.layout import CODE
from regfuzz.strategies.programs.case import Case

_WASMTIME = Convention(integer_arguments=(4, 5, 6, 7), integer_result=2)
"""x2 and x3 hold the context, and a callee pops its stack arguments."""
_CONTEXT_WORDS = 128


def _move_sp(mnemonic: str, size: int) -> Listing:
    return [f"{mnemonic} sp, sp, #{size >> 12}, lsl #12", f"{mnemonic} sp, sp, #{size & 0xFFF}"]


def _adapter(types: Sequence[Type], result: Type | None, outer: Convention, inner: Convention, context: int) -> Listing:
    """Takes a call in one convention and passes it on to `.inner` in the other, by way of a copy on the stack."""
    sources, incoming_bytes = outer.argument_locations(types, OUTGOING)
    destinations, outgoing_bytes = inner.argument_locations(types, OUTGOING)
    frame = outgoing_bytes + 16 * len(types) + 16
    saves, restores = [], []
    for number, (type, source, destination) in enumerate(zip(types, sources, destinations, strict=True)):
        copy = f"[sp, #{outgoing_bytes + 16 * number}]"
        carrier = "q31" if type is V128 else "x16"
        if source < OUTGOING:
            saves.append(f"str {location_name(source)}, {copy}")
        else:
            saves += [f"ldr {carrier}, [sp, #{frame + 8 * (source - OUTGOING)}]", f"str {carrier}, {copy}"]
        if destination < OUTGOING:
            restores.append(f"ldr {location_name(destination)}, {copy}")
        else:
            restores += [f"ldr {carrier}, {copy}", f"str {carrier}, [sp, #{8 * (destination - OUTGOING)}]"]
    lines = [*_move_sp("sub", frame), f"str x30, [sp, #{frame - 16}]", *saves, *restores]
    if inner is _WASMTIME:
        lines += [*move_immediate("x2", context), "mov x3, x2"]
        frame -= outgoing_bytes
    lines += ["bl .inner", f"ldr x30, [sp, #{frame - 16}]"]
    if result is not None and not REGISTER_CLASS[result]:
        lines.append(f"mov x{outer.integer_result}, x{inner.integer_result}")
    return [*lines, *_move_sp("add", frame + incoming_bytes * (outer is _WASMTIME)), "ret"]


def _memory_offset(linked: LinkedObject) -> int:
    """Where the context holds the address of the memory. The probe loads that, and then from the memory."""
    extent = linked.extent(MEMORY_PROBE)
    probe = [decode(word) for (word,) in struct.iter_unpack("<I", linked.code[extent.start : extent.stop])]
    match [i for i in probe if i and i.base not in (None, SP, FRAME_POINTER)]:
        case [*_, base, access] if access.base in base.writes and base.displacement in range(0, 8 * _CONTEXT_WORDS, 8):
            return base.displacement or 0
    raise InputError("this version of Wasmtime passes its context in a way that regfuzz does not know")


def _add_context(linked: LinkedObject) -> int:
    """A context with the buffer as its memory. All its other words point to zeros, which makes the stack limit 0."""
    words = [CODE + linked.append(bytes(8 * _CONTEXT_WORDS))] * _CONTEXT_WORDS
    words[_memory_offset(linked) // 8] = BUFFER_ADDRESS
    return CODE + linked.append(struct.pack(f"<{_CONTEXT_WORDS}Q", *words))


def load(content: bytes, cases: Sequence[Case]) -> list[Compiled]:
    linked = LinkedObject(content)
    del linked.code[max((extent.stop for extent in linked.functions.values()), default=0) :]  # padding to 64 KiB
    linked.functions = {name.rpartition("::")[2]: extent for name, extent in linked.functions.items()}
    context = _add_context(linked)

    def add(adapter: Listing, inner: int) -> int:
        return linked.append(assemble(adapter, {".inner": inner - linked.append(b"")}))

    for name, extent in linked.functions.items():
        if callee := Callee.from_symbol(name):
            adapter = _adapter(callee.argument_types, callee.result_type, _WASMTIME, AAPCS64, context)
            distance = add(adapter, CALLEE_ADDRESSES[callee.number] - CODE) - extent.start
            linked.code[extent.start : extent.start + 4] = assemble(["b .adapter"], {".adapter": distance})
    entries = []
    for number, case in enumerate(cases):
        extent = linked.extent(subject(number))
        adapter = _adapter(case.written.parameter_types, case.written.result_type, AAPCS64, _WASMTIME, context)
        entries.append((case.function, add(adapter, extent.start), extent))
    code = bytes(linked.code)
    return [Compiled(image_for(function, code, entry), extent) for function, entry, extent in entries]

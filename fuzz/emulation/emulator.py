"""Runs one function in Unicorn, and reports whatever breaks the ABI."""

import struct
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import unicorn
from unicorn import arm64_const

from regfuzz.allocator.ir.types import BYTES, Type
from regfuzz.allocator.ir.world import INITIAL_BUFFER
from regfuzz.allocator.machine.convention import Convention
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, LINK_REGISTER, Q0, Location, location_name, members
from regfuzz.fuzz.emulation import harness, layout
from regfuzz.fuzz.emulation.calls import CallScript, ExpectedCall, SeenCall
from regfuzz.fuzz.emulation.decoding import SP, decode
from regfuzz.fuzz.emulation.layout import CALLER_FRAME, CODE, register_offset
from regfuzz.fuzz.emulation.memory import GuestMemory
from regfuzz.fuzz.emulation.screen import screen
from regfuzz.fuzz.emulation.watchdog import Watchdog
from regfuzz.fuzz.finding import Found

_LOADS_PER_ENGINE = 1000
"""An engine's memory grows with each piece of code that it translates, so it is replaced now and then."""
_CONTROL = struct.Struct("<4Q")
_WORD = struct.Struct("<Q")
_PROBES = ("str wzr,", "str xzr,", "ldr wzr,", "ldr xzr,")
_STACK_JUNK = layout.junk("stack", 1 << 16)


class Image(NamedTuple):
    """Code and read-only data, to be placed at `layout.CODE`."""

    code: bytes
    entry: int = 0
    stack_bytes: int = 1 << 18
    """How much stack to fill with junk before each run: at least the size of the frame."""


class Run(NamedTuple):
    """The state after the function has returned, or has made one call more than expected."""

    returned: bool
    register_file: bytes
    memory: bytes
    calls: list[SeenCall]

    def register(self, register: Location) -> int:
        """The bits of a register other than x16 and x17, which the return destroys."""
        start = register_offset(register)
        return int.from_bytes(self.register_file[start : start + (8 if register < Q0 else 16)], "little")


class _Start(NamedTuple):
    """What the guest's memory holds when a run begins."""

    context: bytes
    stack: bytes
    buffer: bytes
    records: bytes


@lru_cache(maxsize=64)
def _preserved_bits(convention: Convention, reserved: int) -> int:
    """A mask over a register file of what a function must leave as it found it, SP included."""
    mask = 2**64 - 1 << 8 * register_offset(SP)
    for register in members(convention.callee_saved | reserved):
        size = 8 if register < Q0 else 16 if reserved >> register & 1 else convention.saved_vector_bytes
        mask |= (1 << 8 * size) - 1 << 8 * register_offset(register)
    return mask


class Emulator:
    """Use `thread_emulator().loaded(image, machine)`; a new one costs as much as a whole case.

    Two engines share the memory. Code that needs no hook is first tried on the quick one, which counts nothing.
    Unless it returns there, it is run again on the other, which has the hooks and says what went wrong.
    """

    def __init__(self) -> None:
        self._memory = GuestMemory()
        self._watchdog = Watchdog()
        self._code_bytes = 0
        self._start_engines()

    def _start_engines(self) -> None:
        self._quick_engine, self._engine = self._memory.new_engine(), self._memory.new_engine()
        self._engine.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._on_bad_access)
        self._translated: dict[unicorn.Uc, tuple[int, int]] = {}
        """For each engine, the number of the load that it ran last, and the size of that code."""
        self._callee_bodies: dict[tuple[Convention, int], int] = {}
        self._loads = 0

    @contextmanager
    def loaded(self, image: Image, machine: Machine) -> Iterator["Emulator"]:
        """Make `image` the code that `run` calls. Only the machine's convention and reserved registers matter."""
        if len(image.code) > layout.CODE_BYTES:
            raise Found("fault", f"{len(image.code)} bytes of code are more than the emulator holds", "code size")
        self._loads += 1
        if self._loads > _LOADS_PER_ENGINE or len(self._callee_bodies) > 24:
            self._start_engines()
        self._image, self._machine = image, machine
        self._callee_body = self._install_callees()
        # Zeros are undefined instructions, so that running off the end never reaches an earlier case.
        code = image.code.ljust(self._code_bytes, b"\0")
        self._code_bytes = len(image.code)
        self._memory.code[: len(code)] = code
        self._hooks: list[int] = []
        try:
            self._watch()
            yield self
        finally:
            for hook in self._hooks:
                self._engine.hook_del(hook)

    def _install_callees(self) -> int:
        key = self._machine.convention, self._machine.reserved
        if (address := self._callee_bodies.get(key)) is None:
            address = layout.CALLEE_BODIES + layout.CALLEE_BODY_BYTES * len(self._callee_bodies)
            self._memory.write(address, harness.callee_body(*key, address))
            self._callee_bodies[key] = address
        return address

    def _watch(self) -> None:
        code = self._image.code
        suspicions = screen(code, self._machine.reserved)
        if suspicions.stack:
            access = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
            bounds = CALLER_FRAME - layout.STACK_BYTES, CALLER_FRAME
            self._hooks.append(self._engine.hook_add(access, self._on_stack_access, None, *bounds))
        if suspicions.reserved_writers:
            for index, word in enumerate(memoryview(code)[: len(code) & ~3].cast("I")):
                if word in suspicions.reserved_writers:
                    self.call_before(4 * index, self._on_reserved_write)

    def call_before(self, offset: int, callback: Callable[[], None]) -> None:
        """Have `callback` called whenever the instruction at `offset` is next. Use it before the first run."""
        address = CODE + offset
        self._hooks.append(self._engine.hook_add(unicorn.UC_HOOK_CODE, lambda *_: callback(), None, address, address))

    def read_register(self, register: Location) -> int:
        """For callbacks; 31 is SP."""
        names = {29: "X29", 30: "X30", SP: "SP"}
        name = names.get(register) or location_name(register).upper()
        return int(self._engine.reg_read(getattr(arm64_const, f"UC_ARM64_REG_{name}")))

    def read_memory(self, address: int, size: int) -> int:
        return int.from_bytes(self._engine.mem_read(address, size), "little")

    def run(
        self,
        arguments: Mapping[Location, tuple[Type, int]],
        *,
        limit: int,
        memory: bytes = INITIAL_BUFFER,
        calls: Sequence[ExpectedCall] = (),
    ) -> Run:
        """Call the function with the bits of `arguments` in their registers and stack words, and junk all around.

        Raises `Found` if it breaks the ABI, faults, or executes more than `limit` instructions.
        """
        script = CallScript(calls, self._machine.convention)
        self._start = start = self._starting_state(arguments, memory, script.records)
        self._found: Found | None = None
        self._set_up()
        self._execute(limit, len(script.records))
        if self._found is not None:
            raise self._found
        after, returned = self._memory.context[: layout.CONTEXT_BYTES], self._has_returned()
        if not returned and self._program_counter() != layout.STOP:
            raise Found("endless-loop", f"the code was still running after {limit} instructions")
        seen = script.seen(self._memory.records[: len(script.records)])
        if returned:
            self._check_preserved(start.context, after)
        return Run(returned, after, self._memory.buffer[:], seen)

    def _execute(self, limit: int, record_bytes: int) -> None:
        if not self._hooks:
            with suppress(unicorn.UcError):
                self._watchdog.run(self._refreshed(self._quick_engine), layout.ENTER, layout.STOP)
            if self._has_returned():
                return
            self._set_up()
        try:
            self._refreshed(self._engine).emu_start(layout.ENTER, layout.STOP, count=limit + 200 + 2 * record_bytes)
        except unicorn.UcError as error:
            what = "raised an exception" if error.errno == unicorn.UC_ERR_EXCEPTION else f"failed: {error}"
            self._stop("fault", f"{self._instruction()} {what}", "exception")

    def _refreshed(self, engine: unicorn.Uc) -> unicorn.Uc:
        """Unicorn would otherwise run its translation of the old code."""
        load, size = self._translated.get(engine, (0, 0))
        if load != self._loads:
            engine.ctl_remove_cache(CODE, CODE + max(size, self._code_bytes) + 4)
            self._translated[engine] = self._loads, self._code_bytes
        return engine

    def _has_returned(self) -> bool:
        return bool(_WORD.unpack_from(self._memory.context, layout.RETURNED - layout.CONTEXT)[0])

    def _starting_state(self, arguments: Mapping[Location, tuple[Type, int]], buffer: bytes, records: bytes) -> _Start:
        registers = bytearray(layout.ENTRY_JUNK)
        incoming = bytearray()
        for location, (type, bits) in arguments.items():
            size = BYTES[type]
            if location < INCOMING:
                area, start = registers, register_offset(location)
            else:
                area, start = incoming, 8 * (location - INCOMING)
                incoming += _STACK_JUNK[len(incoming) : start + size + 15 & ~15]
            area[start : start + size] = bits.to_bytes(size, "little")
        _WORD.pack_into(registers, register_offset(LINK_REGISTER), layout.LEAVE)
        _WORD.pack_into(registers, register_offset(SP), CALLER_FRAME - len(incoming))
        registers += _CONTROL.pack(CODE + self._image.entry, self._callee_body, layout.CALL_RECORDS, 0)
        depth = min(self._image.stack_bytes + 512, layout.STACK_BYTES - len(incoming))
        stack = _STACK_JUNK[-(depth % len(_STACK_JUNK) or 1) :] + _STACK_JUNK * (depth // len(_STACK_JUNK))
        return _Start(bytes(registers), (stack + incoming)[-layout.STACK_BYTES :], buffer, records)

    def _set_up(self) -> None:
        memory, (context, stack, buffer, records) = self._memory, self._start
        memory.context[: len(context)] = context
        memory.stack[-len(stack) :] = stack
        memory.buffer[: len(buffer)] = buffer
        memory.records[: len(records)] = records

    def _check_preserved(self, before: bytes, after: bytes) -> None:
        changed = int.from_bytes(before, "little") ^ int.from_bytes(after, "little")
        changed &= _preserved_bits(self._machine.convention, self._machine.reserved)
        if not changed:
            return
        start = register_offset(SP)
        if drift := _WORD.unpack_from(after, start)[0] - _WORD.unpack_from(before, start)[0]:
            raise Found("sp-not-restored", f"SP is off by {drift} bytes on return")
        byte = next(members(changed)) // 8
        register = byte // 8 if byte < 256 else Q0 + (byte - 256) // 16
        cause = "vector" if register >= Q0 else "integer"
        raise Found("callee-saved-clobbered", f"callee-saved {location_name(register)} is not restored", cause)

    def _program_counter(self) -> int:
        return int(self._engine.reg_read(arm64_const.UC_ARM64_REG_PC))

    def _word_at(self, address: int) -> int:
        return int.from_bytes(self._image.code[address - CODE : address - CODE + 4], "little")

    def _instruction(self) -> str:
        address = self._program_counter()
        if address < CODE and address >= layout.CALLEE_THUNKS:
            return "a callee"
        decoded = decode(self._word_at(address)) if address >= CODE else None
        return f"`{decoded.text if decoded else 'undefined instruction'}` at {address - CODE:+#x}"

    def _stop(self, kind: str, message: str, cause: str = "") -> None:
        self._found = self._found or Found(kind, message, cause)
        self._engine.emu_stop()

    def _on_bad_access(self, _engine: Any, access: int, address: int, _size: int, _value: int, _data: Any) -> bool:
        if access in (unicorn.UC_MEM_FETCH_UNMAPPED, unicorn.UC_MEM_FETCH_PROT):
            self._stop("fault", f"the code jumped to {address:#x}", "jump")
        elif CALLER_FRAME <= address < CALLER_FRAME + layout.CALLER_FRAME_BYTES:
            where = f"{address - CALLER_FRAME} bytes past the incoming arguments"
            self._stop("caller-frame-access", f"{self._instruction()} accesses the caller's frame, {where}")
        else:
            self._stop("fault", f"{self._instruction()} accesses the invalid address {address:#x}", "access")
        return False

    def _on_stack_access(self, engine: Any, _access: int, address: int, _size: int, _value: int, _data: Any) -> None:
        sp = engine.reg_read(arm64_const.UC_ARM64_REG_SP)
        if address >= sp and sp % 16 == 0:
            return
        counter = self._program_counter()
        instruction = decode(self._word_at(counter)) if counter >= CODE else None
        if instruction is None:
            return
        if instruction.base == SP and sp % 16:
            self._stop("sp-misaligned", f"{self._instruction()} runs with SP at {sp % 16} modulo 16", "access")
        pushed = min(instruction.step or 0, 0) if instruction.base == SP else 0
        # A stack probe touches whole pages ahead of SP with the zero register, and keeps nothing there.
        probe = instruction.text.startswith(_PROBES) and (sp - address) % 4096 == 0
        if address < sp + pushed - self._machine.convention.red_zone and not probe:
            self._stop("below-sp", f"{self._instruction()} accesses memory {sp - address} bytes below SP")

    def _on_reserved_write(self) -> None:
        instruction = decode(self._word_at(self._program_counter()))
        assert instruction is not None
        register = min(register for register in instruction.writes if self._machine.reserved >> register & 1)
        self._stop("reserved-written", f"{self._instruction()} writes the reserved register {location_name(register)}")


_threads = threading.local()


def thread_emulator() -> Emulator:
    """This thread's emulator."""
    if not hasattr(_threads, "emulator"):
        _threads.emulator = Emulator()
    emulator: Emulator = _threads.emulator
    return emulator

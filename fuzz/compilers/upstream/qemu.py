"""A second opinion: qemu-user runs the code from the very registers and memory that Unicorn would start with."""

import shutil
import struct
from typing import NamedTuple

from regfuzz.allocator.aarch64.immediates import move_immediate
from regfuzz.allocator.ir.world import BUFFER_ADDRESS, BUFFER_BYTES
from regfuzz.fuzz.compilers.running import processes
from regfuzz.fuzz.emulation import layout
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Emulator
from regfuzz.fuzz.finding import Found

UNSEEN_KINDS = ("below-sp", "sp-misaligned", "reserved-written")
"""Only our watch sees these: a process that does such things runs on."""

_READABLE, _EXECUTABLE, _WRITABLE = 4, 5, 6
_PAGE = 0x1000
_ET_EXEC, _EM_AARCH64 = 2, 183
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_OPENAT, _WRITE, _EXIT, _MMAP = 56, 64, 93, 222
_CREATE_FOR_WRITING = 0o101
_READ_AND_WRITE, _FIXED_PRIVATE_ANONYMOUS = 3, 0x32
_START, _PATH = layout.STOP - 0x100, layout.STOP + 0x200
_STACK_COPY = layout.CODE + layout.CODE_BYTES
_INSTRUCTIONS_PER_SECOND = 20_000_000


class _Segment(NamedTuple):
    address: int
    content: bytes
    permissions: int


def _executable(segments: list[_Segment], entry: int) -> bytes:
    """A static ELF program. Its segments start on page boundaries."""
    identity = b"\x7fELF\x02\x01\x01"
    sizes = _HEADER.size, _SEGMENT.size, len(segments), 0, 0, 0
    headers = _HEADER.pack(identity, _ET_EXEC, _EM_AARCH64, 1, entry, _HEADER.size, 0, 0, *sizes)
    body = b""
    for address, content, permissions in segments:
        content += bytes(-len(content) % _PAGE)
        headers += _SEGMENT.pack(1, permissions, _PAGE + len(body), address, address, len(content), len(content), _PAGE)
        body += content
    return headers.ljust(_PAGE, b"\0") + body


def _system_call(number: int, *arguments: int, first: int = 0) -> list[str]:
    moves = [line for n, argument in enumerate(arguments, first) for line in move_immediate(f"x{n}", argument)]
    return [*moves, f"movz x8, #{number}", "svc #0"]


def _start(used_stack: int) -> bytes:
    """Code that sets up the stack. As a segment so far from the others, it would take qemu-user seconds to load."""
    bottom = layout.CALLER_FRAME - layout.STACK_BYTES
    lines = _system_call(_MMAP, bottom, layout.STACK_BYTES, _READ_AND_WRITE, _FIXED_PRIVATE_ANONYMOUS, 0, 0)
    for register, value in ("x0", layout.CALLER_FRAME - used_stack), ("x1", _STACK_COPY), ("x2", used_stack):
        lines += move_immediate(register, value)
    lines += [".copy:", "sub x2, x2, #8", "ldr x3, [x1, x2]", "str x3, [x0, x2]", "cbnz x2, .copy", "b .enter"]
    return assemble(lines, {".enter": layout.ENTER - _START})


def _dump(regions: list[tuple[int, int]]) -> bytes:
    """Code that writes memory to the file whose name is at `_PATH`, and exits."""
    lines = [*_system_call(_OPENAT, 0, _PATH, _CREATE_FOR_WRITING, 0o600), "mov x19, x0"]
    for region in regions:
        lines += ["mov x0, x19", *_system_call(_WRITE, *region, first=1)]
    return assemble([*lines, *_system_call(_EXIT, 0)])


def qemu_program() -> str | None:
    return shutil.which("qemu-aarch64") or shutil.which("qemu-aarch64-static")


class Qemu(Emulator):
    """Unicorn holds the memory and executes nothing."""

    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program

    def _segments(self, record_bytes: int) -> list[_Segment]:
        used_stack = min(self._image.stack_bytes // _PAGE * _PAGE + 3 * _PAGE, layout.STACK_BYTES)
        self._engine.mem_write(_START, _start(used_stack))
        segments = [
            _Segment(address, bytes(self._engine.mem_read(address, size)), permissions)
            for address, size, permissions in (
                (layout.CALLEE_THUNKS, layout.HARNESS_BYTES, _EXECUTABLE),
                (layout.CONTEXT, _PAGE, _WRITABLE),
                (layout.CODE, len(self._image.code), _EXECUTABLE),
                (BUFFER_ADDRESS, BUFFER_BYTES, _WRITABLE),
                (layout.CALL_RECORDS, record_bytes, _WRITABLE),
            )
        ]
        stack = bytes(self._engine.mem_read(layout.CALLER_FRAME - used_stack, used_stack))
        return sorted([*segments, _Segment(_STACK_COPY, stack, _READABLE)])

    def _execute(self, limit: int, record_bytes: int) -> None:
        results = [(layout.CONTEXT, _PAGE), (BUFFER_ADDRESS, BUFFER_BYTES), (layout.CALL_RECORDS, record_bytes)]
        with processes.workspace() as folder:
            program, dump = folder / "program", folder / "dump"
            self._engine.mem_write(layout.STOP, _dump(results))
            self._engine.mem_write(_PATH, bytes(dump) + b"\0")
            program.write_bytes(_executable(self._segments(record_bytes), _START))
            program.chmod(0o700)
            ending = processes.run([self._program, str(program)], 2 + limit / _INSTRUCTIONS_PER_SECOND)
            if ending.status is None:
                raise Found("endless-loop", "the code did not end")
            if ending.status < 0:
                raise Found("fault", f"the process {ending}")
            if ending.status or not dump.exists():
                raise ChildProcessError(f"it {ending}: {ending.log.strip()[:200]}")
            with dump.open("rb") as file:
                for address, size in results:
                    self._engine.mem_write(address, file.read(size))

    def _program_counter(self) -> int:
        return layout.STOP

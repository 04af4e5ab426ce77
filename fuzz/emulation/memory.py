"""The guest's memory. It belongs to the host, so engines can share it and reaching it needs no call into Unicorn."""

import ctypes
import mmap

import unicorn

from regfuzz.allocator.ir.world import BUFFER_ADDRESS, BUFFER_BYTES
from regfuzz.fuzz.emulation import harness, layout

_CODE = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
_DATA = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


class GuestMemory:
    def __init__(self) -> None:
        self._regions: list[tuple[int, mmap.mmap, int]] = []
        self.harness = self._region(layout.CALLEE_THUNKS, layout.HARNESS_BYTES, _CODE)
        self.code = self._region(layout.CODE, layout.CODE_BYTES, _CODE)
        self.context = self._region(layout.CONTEXT, 0x1000, _DATA)
        self.buffer = self._region(BUFFER_ADDRESS, BUFFER_BYTES, _DATA)
        self.records = self._region(layout.CALL_RECORDS, layout.CALL_RECORDS_BYTES, _DATA)
        self.stack = self._region(layout.CALLER_FRAME - layout.STACK_BYTES, layout.STACK_BYTES, _DATA)
        for address, content in harness.fixed_code().items():
            self.write(address, content)
        self.write(layout.CALLEE_JUNK, layout.junk("callee", layout.REGISTERS_BYTES))

    def _region(self, address: int, size: int, permissions: int) -> mmap.mmap:
        region = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # private, so that a forked worker has its own
        self._regions.append((address, region, permissions))
        return region

    def write(self, address: int, content: bytes) -> None:
        start, region, _ = max((entry for entry in self._regions if entry[0] <= address), key=lambda entry: entry[0])
        region[address - start : address - start + len(content)] = content

    def new_engine(self) -> unicorn.Uc:
        engine = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
        engine.ctl_set_tcg_buffer_size(64 << 20)
        for address, region, permissions in self._regions:
            engine.mem_map_ptr(address, len(region), permissions, ctypes.addressof(ctypes.c_char.from_buffer(region)))
        return engine

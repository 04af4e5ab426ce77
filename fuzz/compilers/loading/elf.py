"""Links an AArch64 ELF object at the emulator's code address."""

import io
from collections.abc import Sequence
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.descriptions import describe_reloc_type
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.loading import runtime
from regfuzz.fuzz.compilers.loading.compiled import Compiled, image_for
from regfuzz.fuzz.compilers.loading.relocations import RELOCATIONS
from regfuzz.fuzz.compilers.symbols import subject
from regfuzz.fuzz.emulation.layout import CODE, CODE_BYTES
from regfuzz.strategies.programs.case import Case

_DAMAGE = ELFError, AssertionError, LookupError, OverflowError, ValueError
"""pyelftools checks little, and follows a wrong offset or index wherever it leads."""
_NO_RELOCATION = 0
_NOT_RUN = (".eh_frame", ".note", ".wasmtime", ".name.wasm", ".rodata.wasm")


class LinkedObject:
    """Raises `InputError` for whatever it cannot link, so that this is never taken for a miscompile."""

    def __init__(self, content: bytes) -> None:
        self.code = bytearray()
        self.functions: dict[str, range] = {}
        """The offsets in `code` of each symbol that is defined there."""
        self._starts: dict[int, int] = {}
        self._added: dict[str, int] = {}
        self._got_slots: dict[int, int] = {}
        try:
            self._link(ELFFile(io.BytesIO(content)))
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"the compiler's output is not an ELF object: {error}") from None

    def append(self, content: bytes, alignment: int = 16) -> int:
        """Returns its offset."""
        self.code += bytes(-len(self.code) % max(alignment, 1))
        self.code += content
        return len(self.code) - len(content)

    def extent(self, name: str) -> range:
        if name not in self.functions:
            raise InputError(f"the compiler's output does not define the function {name}")
        return self.functions[name]

    def _link(self, elf: ELFFile) -> None:
        self._elf = elf
        if (elf["e_machine"], elf.elfclass, elf.little_endian) != ("EM_AARCH64", 64, True):
            found = f"{elf.elfclass}-bit {'little' if elf.little_endian else 'big'}-endian {elf.get_machine_arch()}"
            raise InputError(f"the compiler's output is for {found}, not for 64-bit little-endian AArch64")
        if elf["e_type"] != "ET_REL":
            raise InputError("the compiler's output is already linked; it must be an object file")
        sections = list(elf.iter_sections())
        for index, section in enumerate(sections):
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and not section.name.startswith(_NOT_RUN):
                if len(self.code) + section["sh_size"] + section["sh_addralign"] > CODE_BYTES:
                    raise InputError(f"the compiler's output is larger than the limit of {CODE_BYTES} bytes")
                if section.compressed or len(data := section.data()) != section["sh_size"]:
                    raise InputError(f"the compiler's output is damaged: {section.name!a} is cut short or compressed")
                self._starts[index] = self.append(data, section["sh_addralign"])
        tables = [section for section in sections if isinstance(section, SymbolTableSection)]
        self._symbols = [symbol for table in tables[:1] for symbol in table.iter_symbols()]
        for symbol in self._symbols:
            if symbol["st_shndx"] in self._starts:
                start = self._starts[symbol["st_shndx"]] + symbol["st_value"]
                end = self._starts[symbol["st_shndx"]] + sections[symbol["st_shndx"]]["sh_size"]
                if start + symbol["st_size"] <= end:  # an anchor may lie past its section, but no function does
                    self.functions[symbol.name] = range(start, start + symbol["st_size"] if symbol["st_size"] else end)
        self._got = self.append(b"")
        wanted = [s for s in sections if isinstance(s, RelocationSection) and s["sh_info"] in self._starts]
        entries = [(section, entry) for section in wanted for entry in section.iter_relocations()]
        for section, entry in entries:
            if not section.is_RELA():
                raise InputError(f"the compiler's output has relocations without addends, in {section.name}")
            if entry["r_info_type"] != _NO_RELOCATION:
                if entry["r_offset"] + 4 > sections[section["sh_info"]]["sh_size"]:
                    raise InputError(f"the compiler's output is damaged: {section.name!a} points outside its section")
                self._relocate(self._starts[section["sh_info"]] + entry["r_offset"], entry)

    def _address(self, symbol: Any) -> int:
        name = symbol.name
        if symbol["st_shndx"] in self._starts:
            return CODE + self._starts[symbol["st_shndx"]] + int(symbol["st_value"])
        if symbol["st_shndx"] == "SHN_ABS":
            return int(symbol["st_value"])
        if name == "_GLOBAL_OFFSET_TABLE_":
            return CODE + self._got
        if name in runtime.library():
            if name not in self._added:
                self._added[name] = self.append(runtime.library()[name])
            return CODE + self._added[name]
        if (address := runtime.fixed_address(name)) is None:
            raise InputError(f"the compiler's output needs the symbol '{name}', which regfuzz does not provide")
        return address

    def _relocate(self, offset: int, entry: Any) -> None:
        number, symbol = entry["r_info_type"], self._symbols[entry["r_info_sym"]]
        what = f"relocation {number} ({describe_reloc_type(number, self._elf)}) against '{symbol.name}'"
        if number not in RELOCATIONS:
            raise InputError(f"the compiler's output has {what}, which regfuzz does not know")
        relocation = RELOCATIONS[number]
        address = self._address(symbol) + entry["r_addend"]
        if relocation.through_got:
            if address not in self._got_slots:
                self._got_slots[address] = self.append(address.to_bytes(8, "little"), 8)
            address = CODE + self._got_slots[address]
        size = 8 if relocation.width == 64 else 4
        word = int.from_bytes(self.code[offset : offset + size], "little")
        try:
            word = relocation.applied(word, address, CODE + offset, CODE + self._got)
        except InputError as error:
            raise InputError(f"in the compiler's output, {what} {error}") from None
        self.code[offset : offset + size] = word.to_bytes(size, "little")


def load(content: bytes, cases: Sequence[Case]) -> list[Compiled]:
    linked = LinkedObject(content)
    code = bytes(linked.code)
    extents = [linked.extent(subject(number)) for number in range(len(cases))]
    return [Compiled(image_for(c.function, code, e.start), e) for c, e in zip(cases, extents, strict=True)]

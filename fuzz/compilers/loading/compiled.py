"""What a loader gives for each function."""

from typing import NamedTuple

from regfuzz.allocator.ir.function import Function
from regfuzz.fuzz.emulation.decoding import decode
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS

_CALLEE_NAMES = {offset: name for name, offset in CALLEE_SYMBOLS.items()}


class Compiled(NamedTuple):
    image: Image
    """It may hold the other functions of the batch too."""
    extent: range
    """The offsets in the image of what the compiler made of this function."""

    @property
    def words(self) -> list[int]:
        return list(memoryview(self.image.code)[self.extent.start : self.extent.stop & ~3].cast("I"))

    def listing(self) -> str:
        lines = []
        for offset, word in zip(self.extent[::4], self.words, strict=False):
            instruction = decode(word)
            text = instruction.text if instruction else f".word {word:#x}"
            if instruction and instruction.target is not None:
                target = offset + instruction.target
                text = text.rpartition("#")[0] + _CALLEE_NAMES.get(target, f"{target:#x}")
            lines.append(f"{offset:6x}  {text}\n")
        return "".join(lines)


def image_for(function: Function, code: bytes, entry: int) -> Image:
    # An unoptimised build gives a slot to each temporary of a translation.
    return Image(code, entry, stack_bytes=function.locals + 64 * len(function.types) + 8192)

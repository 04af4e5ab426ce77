"""What a compiler reads and writes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from regfuzz.allocator.ir.function import Function
from regfuzz.fuzz.compilers.loading import elf, wasmtime
from regfuzz.fuzz.compilers.loading.compiled import Compiled
from regfuzz.fuzz.compilers.translation import c, llvm, wasm, zig
from regfuzz.fuzz.compilers.upstream.c_driver import C_DRIVER
from regfuzz.fuzz.compilers.upstream.driver import Driver
from regfuzz.fuzz.compilers.upstream.wast_driver import WAST_DRIVER
from regfuzz.strategies.programs.case import Case


class Format(NamedTuple):
    source_name: str
    output_name: str
    ops: frozenset[str]
    """The names of the ops that it can express."""
    translate: Callable[[Sequence[Case]], str]
    """One source text for a batch."""
    load: Callable[[bytes, Sequence[Case]], list[Compiled]]
    """The code of each case in a batch. Raises `InputError` if the output cannot be used."""
    driver: Driver | None
    largest_group: int | None = 130
    """The most values that a `spread` keeps alive. LLVM's time grows with their square, and would pass for a hang."""


def _of_functions(translate: Callable[[Sequence[Function]], str]) -> Callable[[Sequence[Case]], str]:
    return lambda cases: translate([case.function for case in cases])


LLVM = Format("case.ll", "case.o", llvm.OPS, _of_functions(llvm.translate), elf.load, C_DRIVER)
C = Format("case.c", "case.o", c.OPS, _of_functions(c.translate), elf.load, C_DRIVER)
ZIG = Format("case.zig", "case.o", zig.OPS, _of_functions(zig.translate), elf.load, C_DRIVER)
WASMTIME = Format("case.wat", "case.cwasm", wasm.OPS, _of_functions(wasm.translate), wasmtime.load, WAST_DRIVER, None)

FORMATS = {"llvm": LLVM, "c": C, "zig": ZIG}
"""Those that `--format` takes."""

"""Who is compared. A contestant is anything that makes machine code for a case."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from regfuzz.allocator import graph_coloring, linear_scan, ssa_spill
from regfuzz.allocator.aarch64.lowering import lower
from regfuzz.allocator.allocation import Allocator
from regfuzz.fuzz.compilers.named.yardstick import compile_within_machine
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS
from regfuzz.strategies.programs.case import Case

ALLOCATORS: dict[str, Allocator] = {
    "linear-scan": linear_scan.allocate,
    "graph-coloring": graph_coloring.allocate,
    "ssa-spill": ssa_spill.allocate,
}


class Built(NamedTuple):
    image: Image
    seconds: float
    """CPU time of the allocation, or of as little around it as can be measured."""


class Contestant(NamedTuple):
    name: str
    build: Callable[[Case], Built]
    """It may use no more registers than the case's machine has."""
    missing: Callable[[], str | None] = lambda: None
    """How to install it, if it is not there."""
    note: str = ""
    """For the report: what to keep in mind about its figures."""


def build_with(allocate: Allocator, case: Case) -> Built:
    function = case.function
    start = time.process_time()
    allocation = allocate(function, case.machine)
    seconds = time.process_time() - start
    listing, frame_bytes = lower(function, case.machine, allocation)
    return Built(Image(assemble(listing, CALLEE_SYMBOLS), 0, frame_bytes), seconds)


_YARDSTICK = Contestant(
    "llvm:greedy",
    lambda case: Built(*compile_within_machine(case)),
    NAMED_COMPILERS["llvm:greedy"].missing,
    "a yardstick, not a like-for-like rival. It is LLVM's whole back end at `-O2`, which also selects, schedules and"
    " hoists instructions, and its time is the wall time of all that. It gets the machine's integer registers and as"
    " many vector registers, though always the first ones, so that small machines have no callee-saved one. Where it"
    " runs out of registers it gets the scratch registers, and then more vector registers.",
)
CONTESTANTS = [*(Contestant(name, partial(build_with, allocate)) for name, allocate in ALLOCATORS.items()), _YARDSTICK]

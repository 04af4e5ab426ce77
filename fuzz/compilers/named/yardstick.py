"""LLVM's greedy allocator on the registers of one of our machines, for `regfuzz compare`."""

import time
from collections.abc import Sequence
from dataclasses import replace

from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.description import ALL_VECTORS
from regfuzz.allocator.machine.locations import FRAME_POINTER, Location
from regfuzz.fuzz.compilers.named.llvm import Llvm
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.case import Case

_TIMEOUT = 120
_LIMITED = "limited"


class _Limited(Llvm):
    """LLVM can withhold any integer register. Of the vector registers it can only keep to its first few."""

    def __init__(self, integers: Sequence[Location], vectors: int) -> None:
        super().__init__("greedy")
        self._withheld = [number for number in range(FRAME_POINTER) if number not in integers]
        names = ",".join([*(f"X{number}" for number in self._withheld), "FP", "LR"])
        stress = [f"-stress-regalloc={vectors}"] * (vectors < len(ALL_VECTORS))
        self.flags = {_LIMITED: ["-mattr=+reserve-x18", f"-reserve-regs-for-regalloc={names}", *stress]}

    def source(self, cases: Sequence[Case]) -> str:
        # LLVM takes a withheld register that nothing writes for a constant, and leaves a parameter there across calls.
        clobbers = ",".join(f"~{{x{number}}}" for number in self._withheld if number in AAPCS64.integer_arguments)
        first = f'  call void asm sideeffect "", "{clobbers}"()\n' * bool(clobbers)
        return super().source(cases).replace("\nblock0:\n", f"\nblock0:\n{first}")

    def timed(self, case: Case) -> tuple[Image, float]:
        start = time.monotonic()
        (compiled,) = self.compile([replace(case, settings=(_LIMITED,))], _TIMEOUT)
        return compiled.image, time.monotonic() - start


def compile_within_machine(case: Case) -> tuple[Image, float]:
    """The code and the seconds that it took. Where LLVM gives up, it gets more registers until they will do."""
    machine = case.machine
    for vectors in range(len(machine.vectors), len(ALL_VECTORS) + 1):
        for integers in machine.integers, machine.integers + machine.scratch:
            try:
                return _Limited(integers, vectors).timed(case)
            except Found as found:
                if "ran out of registers" not in found.finding.message:
                    raise
                failure = found
    raise failure

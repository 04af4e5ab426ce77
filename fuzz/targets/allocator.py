"""A register allocator as a target: its allocation is checked symbolically, then lowered, assembled and run."""

from collections.abc import Collection

from hypothesis.strategies import SearchStrategy

from regfuzz.allocator.aarch64.lowering import lower
from regfuzz.allocator.allocation import Allocation, Allocator
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.guard import under_test
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.fuzz.target import Options, Target
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.strategy import cases


class AllocatorTarget(Target[Case]):
    def __init__(
        self, name: str, allocate: Allocator, *, features: Collection[str] | None = None, machine: Machine | None = None
    ) -> None:
        self.name, self._allocate, self._features, self._machine = name, allocate, features, machine

    def cases(self, options: Options) -> SearchStrategy[Case]:
        return cases(registers=options.registers, size=options.size, run_inputs=not options.checker_only)

    def check(self, case: Case, options: Options) -> None:
        with under_test("the allocator", options.timeout):
            allocation = self._allocate(case.function, case.machine)
        check_allocation(case.function, case.machine, allocation)
        if not options.checker_only:
            with under_test("the lowering", options.timeout):
                listing, frame_bytes = lower(case.function, case.machine, allocation)
            check_code(Image(assemble(listing, CALLEE_SYMBOLS), 0, frame_bytes), case)

    def show(self, case: Case, options: Options) -> str:
        return ""

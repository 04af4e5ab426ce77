"""A register allocator as a target: its allocation is checked symbolically, then lowered, assembled and run."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hypothesis.strategies import SearchStrategy

from regfuzz.allocator.aarch64.lowering import Lowered, lower
from regfuzz.allocator.allocation import Allocation, Allocator
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.text import format_machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.finding import WRONG_OUTPUT, Found
from regfuzz.fuzz.guard import crash_of, under_test
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.fuzz.own.allocations import read_allocation
from regfuzz.fuzz.own.support import Support, support_of
from regfuzz.fuzz.programs.departure import first_departure
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.programs.revealing import revealing_variants
from regfuzz.fuzz.programs.side_by_side import side_by_side
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.verdict import judge
from regfuzz.strategies.programs.case import Case

_SAMPLED_BATCH = 50
_LONGEST_SHOWN = 40
"""A reproducer shows the allocation only if it has at most this many instructions."""


class AllocationTarget(Target[Case]):
    """Any allocator: a subclass says which cases it takes, and how one becomes an allocation."""

    family = PROGRAMS
    accepted: Allocation | None = None
    """The last allocation that passed the checker, from which guidance reads its events."""

    @abstractmethod
    def support(self, options: Options) -> Support: ...

    @abstractmethod
    def allocate(self, case: Case, options: Options) -> Allocation:
        """Every case fits its machine, so a refusal is a finding like any other exception."""

    def cases(self, options: Options) -> SearchStrategy[Case]:
        return self.support(options).cases(options)

    def prepare(self, cases: Sequence[Case], options: Options) -> None:
        """An invalid case would raise a false alarm, and an unreadable one would lose its finding, so sample them."""
        if len(cases) >= _SAMPLED_BATCH:
            PROGRAMS.require_round_trip(min(cases[:2], key=PROGRAMS.work))

    def _lower(self, case: Case, allocation: Allocation, options: Options, *, marked: bool = False) -> Lowered:
        with under_test("the lowering", options.timeout):
            return lower(case.function, case.machine, allocation, marked=marked)

    def emulate(self, case: Case, allocation: Allocation, options: Options) -> None:
        listing, frame_bytes = self._lower(case, allocation, options)
        check_code(Image(assemble(listing, CALLEE_SYMBOLS), 0, frame_bytes), case)

    def check(self, case: Case, options: Options) -> None:
        self.support(options).require(case)
        allocation = self.allocate(case, options)
        try:
            check_allocation(case.function, case.machine, allocation)
        except (AttributeError, TypeError, ValueError):
            read_allocation(allocation, case.function)  # says what is ill typed; only now, because it is slow
            raise
        self.accepted = allocation
        if options.checker_only:
            return
        try:
            self.emulate(case, allocation, options)
        except Found as found:
            # The allocation is proved right, so where the code departs tells one bug of the lowering from another.
            if found.finding.kind in WRONG_OUTPUT and (departure := first_departure(case, allocation)):
                raise Found(*found.finding._replace(cause=departure.cause)) from None
            raise

    def _columns(self, case: Case, allocation: Allocation, options: Options) -> list[str]:
        """Raises `Found` if the allocation is too malformed to be shown."""
        listing = []
        with suppress(Found):
            listing = self._lower(case, allocation, options, marked=True).listing
        with under_test("showing the allocation", options.timeout):
            return side_by_side(case.function, allocation, listing)

    def show(self, case: Case, options: Options) -> str:
        try:
            columns = self._columns(case, self.allocate(case, options), options)
        except Found:
            return PROGRAMS.write(case)
        return "\n".join([format_machine(case.machine), *columns])

    def _miscomputes(self, case: Case, options: Options) -> bool:
        try:
            self.support(options).require(case)
            allocation = self.allocate(case, options)
            self.emulate(case, allocation, options)
        except Found as found:
            return found.finding.kind in WRONG_OUTPUT
        except InputError:
            pass
        return False

    def demonstrations(self, case: Case, options: Options) -> Iterable[Case]:
        """The checker needs no wrong output, so reduction may have removed it. A reader wants to see one."""
        if self._miscomputes(case, options):
            return ()
        return (variant for variant in revealing_variants(case) if self._miscomputes(variant, options))

    def explain(self, case: Case, options: Options) -> list[str]:
        """What the oracle that did not raise the finding has to say, and the allocation itself."""
        lines = []
        with suppress(Found):
            allocation = self.allocate(case, options)
            try:
                check_allocation(case.function, case.machine, allocation)
                lines.append("Checker: the allocation is right, so the fault lies after it.")
            except Found as rejected:
                if rejected.finding.kind == "malformed":
                    return []
                try:
                    self.emulate(case, allocation, options)
                    lines.append("Emulation: the code happens to be right on these inputs.")
                except Found as found:
                    lines.append(f"Emulation: {found.finding.message}.")
            with suppress(Found), under_test("tracing", options.timeout):
                if departure := first_departure(case, allocation):
                    lines.append(f"First departure from the interpreter: {departure.message}.")
            if case.function.size <= _LONGEST_SHOWN:
                lines += "", *self._columns(case, allocation, options), ""
        return lines

    def attach(self, case: Case, options: Options, reproducer: Path) -> None:
        from regfuzz.fuzz.report.charts.allocations import chart_allocation
        from regfuzz.fuzz.report.charts.model import save_chart

        allocation = self.allocate(case, options)
        finding = judge(self, case, replace(options, isolate=False))
        if finding is None or finding.kind == "malformed":
            return
        listing, departure = [], None
        with suppress(Found):
            listing = self._lower(case, allocation, options, marked=True).listing
            with under_test("tracing", options.timeout):
                departure = first_departure(case, allocation) if finding.kind != "lost-value" else None
        with under_test("charting", options.timeout):  # an allocation that breaks the rules may break this too
            where = departure.message if departure else ""
            chart = chart_allocation(case.function, case.machine, allocation, finding, where, listing)
        save_chart(reproducer, *chart)


class AllocatorTarget(AllocationTarget):
    """A Python function whose results are known to be well typed."""

    def __init__(self, name: str, allocate: Allocator, *, machine: Machine | None = None) -> None:
        self.name, self._allocate = name, allocate
        self._support = replace(support_of(allocate), machine=machine)

    def support(self, options: Options) -> Support:
        return self._support

    def allocate(self, case: Case, options: Options) -> Allocation:
        function = case.function
        with under_test("the allocator", options.timeout):
            return self._allocate(function, case.machine)


class UsersAllocator(AllocatorTarget):
    """A Python function that may return anything."""

    def allocate(self, case: Case, options: Options) -> Allocation:
        function = case.function
        try:
            with under_test("the allocator", options.timeout):
                return read_allocation(self._allocate(function, case.machine), function)
        except (Exception, KeyboardInterrupt):
            raise
        except BaseException as error:  # such as a Rust panic, through PyO3
            raise crash_of("the allocator", error) from None

"""A whole compiler as a target. There is no allocation to check, so emulation has to see everything."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hypothesis import strategies as st

from regfuzz.allocator.ir.function import Instruction
from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.batches import batches, compile_batch
from regfuzz.fuzz.compilers.compiler import Compiler
from regfuzz.fuzz.compilers.loading.compiled import Compiled
from regfuzz.fuzz.compilers.spills import has_spills
from regfuzz.fuzz.compilers.upstream.bundle import portable_command, write_bundle
from regfuzz.fuzz.compilers.verdicts import finding_of, judge
from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.target import Options, Target
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.strategy import case_of, cases
from regfuzz.strategies.tape import adapted

SPILLED = "spilled"
_SHAPES = ((None, None), (14, 90), (24, 140), (30, 220))
"""Registers to press on, and size. A compiler has more registers than most of our machines, and removes some values."""


def _with_groups_up_to(limit: int | None, case: Case) -> Case:
    if limit is None or case.function is case.written:
        return case

    def limited(instruction: Instruction) -> Instruction:
        too_large = instruction.op.family == "spread" and instruction.immediates[0] > limit
        return instruction._replace(immediates=(limit,)) if too_large else instruction

    blocks = tuple(
        block._replace(instructions=tuple(map(limited, block.instructions))) for block in case.written.blocks
    )
    return case_of(case.written._replace(blocks=blocks), case.machine)


def _judge_with_evidence(compiled: Compiled, case: Case) -> None:
    """For wrong code that the compiler does not make again from this function alone."""
    try:
        judge(compiled, case)
    except Found as found:
        kind, message, cause, details = found.finding
        evidence = "Compiled alone it passes. In one file with other functions, its code was:"
        raise Found(kind, message, cause, (*details, evidence, *compiled.listing().splitlines())) from None


class CompilerTarget(Target[Case]):
    family = PROGRAMS
    batch_size = 64

    def __init__(self, name: str, compiler: Compiler) -> None:
        self.name = name
        self.compiler = compiler
        self._prepared: dict[Case, Compiled | Found] = {}

    def cases(self, options: Options) -> st.SearchStrategy[Case]:
        shapes = dict.fromkeys((options.registers or registers, options.size or size) for registers, size in _SHAPES)
        ops = self.compiler.format.ops
        return adapted(self._configured, *[cases(registers=r, size=s, ops=ops, machine=Machine()) for r, s in shapes])

    def _configured(self, case: Case) -> Case:
        case = _with_groups_up_to(self.compiler.format.largest_group, case)
        # A draw of its own would make Hypothesis repeat programs with other settings.
        choice = zlib.crc32(repr((case.inputs, case.written.types)).encode()) % len(self.compiler.profiles)
        settings = self.compiler.fitted(tuple(self.compiler.profiles[choice].split()), case.function)
        return replace(case, settings=settings).with_outcomes(case.function, case.outcomes)

    def _require_suitable(self, case: Case) -> None:
        for word in case.settings:
            if word not in self.compiler.flags:
                known = f"expected any of {', '.join(self.compiler.flags)}" if self.compiler.flags else "it takes none"
                raise InputError(f"'{word[:40]}' is not a setting of the target {self.name}: {known}")
        if case.machine.convention != AAPCS64:
            raise InputError(f"the target {self.name} has only the AAPCS64 calling convention")
        if missing := {instruction.op.name for instruction in case.function.instructions()} - self.compiler.format.ops:
            raise InputError(f"the target {self.name} cannot compile {', '.join(sorted(missing))}")

    def prepare(self, cases: Sequence[Case], options: Options) -> None:
        self._prepared = {}
        if options.checker_only:  # `check` refuses that, and should not keep the user waiting
            return
        for case in cases:
            self._require_suitable(case)
        for batch in batches(cases):
            self._prepared.update(zip(batch, compile_batch(self.compiler, batch, options.timeout), strict=True))

    def _compile_alone(self, case: Case, options: Options) -> Compiled:
        self._require_suitable(case)
        return self.compiler.compile([case], options.timeout)[0]

    def check(self, case: Case, options: Options) -> None:
        if options.checker_only:
            raise InputError(f"the target {self.name} shows no allocation, so the checker alone cannot judge it")
        # Each is used once, so that a second check shows whether the case also fails in a file of its own.
        prepared = self._prepared.pop(case, None)
        if isinstance(prepared, Found):
            raise prepared
        compiled = prepared or self._compile_alone(case, options)
        self.tally[SPILLED] += has_spills(compiled.words)
        if prepared is None:
            judge(compiled, case, quickly=True)
        elif finding_of(prepared, case):
            judge(self._compile_alone(case, options), case, quickly=True)
            _judge_with_evidence(prepared, case)

    def _examine(self, case: Case, options: Options) -> tuple[Finding | None, str]:
        """What is wrong, and the listing of the code, if there is any."""
        listing = ""
        try:
            compiled = self._compile_alone(case, options)
            listing = compiled.listing()
            judge(compiled, case)
        except Found as found:
            return found.finding, listing
        return None, listing

    def show(self, case: Case, options: Options) -> str:
        finding, listing = self._examine(case, options)
        outcome = listing or "\n".join([finding.message, *finding.details] if finding else [])
        return f"{self.compiler.source([case])}\n$ {portable_command(self.compiler, case)}\n\n{outcome}"

    @cached_property
    def _version(self) -> str:
        return self.compiler.version()

    def _provenance(self, case: Case, options: Options) -> list[str]:
        lines = [f"Compiler: {self._version}"]
        if (control := self.compiler.control) and control not in case.settings:
            finding, _ = self._examine(replace(case, settings=(*case.settings, control)), options)
            verdict = f"fails too: {finding.message}" if finding else "passes"
            lines.append(f"The same source built with {' '.join(self.compiler.flags[control])} {verdict}.")
        return lines

    def explain(self, case: Case, options: Options) -> list[str]:
        finding, _ = self._examine(case, options)
        # `check` has given qemu-user's opinion on all other kinds.
        opinion = finding.details[-1:] if finding and finding.kind == "endless-loop" else ()
        return [*opinion, *self._provenance(case, options), f"Command: {portable_command(self.compiler, case)}"]

    def attach(self, case: Case, options: Options, reproducer: Path) -> None:
        finding, listing = self._examine(case, options)
        if finding is not None:
            folder = reproducer.with_name(f"{reproducer.stem}.upstream")
            write_bundle(folder, self.compiler, case, finding, self._provenance(case, options), listing)

"""LLVM through llvmlite, with one of its four register allocators."""

from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.types import REGISTER_CLASS
from regfuzz.fuzz.compilers import formats
from regfuzz.fuzz.compilers.compiler import Compiler, Settings
from regfuzz.fuzz.compilers.running import processes
from regfuzz.fuzz.compilers.translation.llvm import translate
from regfuzz.strategies.programs.case import Case

_SCRIPT = "llvmlite_llc"
_STRESS = {f"stress-{count}": count for count in (6, 8, 12)}
_ALWAYS_ENOUGH = "stress-12"
_TABLES = ("tbl2", "tbl4")
_FLAGS = {
    **{f"o{level}": [f"-O{level}"] for level in (1, 3)},
    **{word: [f"-stress-regalloc={count}"] for word, count in _STRESS.items()},
    "few-integers": [f"-mattr={','.join(f'+reserve-x{number}' for number in (*range(9, 16), 18, *range(22, 29)))}"],
    "global-isel": ["-global-isel", "-global-isel-abort=0"],
    "verify": ["-verify-machineinstrs"],
    "pic": ["-relocation-model=pic"],
    "cortex-a57": ["-mcpu=cortex-a57"],
    "split-for-size": ["-split-spill-mode=size"],
}
_ATTRIBUTES = {
    "frame-pointer": '"frame-pointer"="all"',
    "minsize": "minsize optsize",
    "probe-stack": '"probe-stack"="inline-asm"',
}
_PROFILES = (
    "",
    "stress-6",
    "stress-6 global-isel",
    "stress-6 o1 frame-pointer verify",
    "stress-8 o3 probe-stack",
    "stress-8 minsize split-for-size",
    "stress-8 global-isel o3 pic verify",
    "few-integers cortex-a57 frame-pointer probe-stack",
)
_UNOPTIMISED_PROFILES = ("o0", "o0 stress-8 frame-pointer verify", "o0 stress-6 selection-dag")


def _least_stress(function: Function) -> int:
    """Stress cuts each class down to its first registers, and LLVM gives up if arguments leave too few of those.

    Vector arguments take the first of their class, and integer ones the first that may hold a tail call's pointer.
    A table needs a run of registers, with room to move its neighbours.
    """
    calls = [instruction for instruction in function.instructions() if instruction.op.variadic]
    integers_matter = any(call.op.family == "tail_call_indirect" for call in calls)  # it may be live at any call
    taken = [0, *(len(i.operands) + 3 for i in function.instructions() if i.op.family in _TABLES)]
    for call in calls:
        vectors = sum(REGISTER_CLASS[function.types[value]] for value in call.operands)
        taken += [vectors, (len(call.operands) - vectors) * integers_matter]
    return max(taken) + 3


class Llvm(Compiler):
    format = formats.LLVM

    def __init__(self, allocator: str) -> None:
        self._allocator = [f"-regalloc={allocator}"]
        self._is_basic = allocator == "basic"
        self.flags = {**_FLAGS, **dict.fromkeys(_ATTRIBUTES, ())}
        self.profiles = _PROFILES
        if allocator == "fast":  # the others need the analyses of an optimising pipeline
            self._allocator.append("-optimize-regalloc=0")
            self.flags = {**self.flags, "o0": ["-O0"], "selection-dag": ["-global-isel=0"]}
            self.profiles = _PROFILES + _UNOPTIMISED_PROFILES

    def fitted(self, settings: Settings, function: Function) -> Settings:
        # It never moves a short interval, so a few of those can leave no run of registers for a table.
        if self._is_basic and any(instruction.op.family in _TABLES for instruction in function.instructions()):
            return tuple(word for word in settings if word not in _STRESS)
        least = _least_stress(function)
        return tuple(_ALWAYS_ENOUGH if _STRESS.get(word, least) < least else word for word in settings)

    def source(self, cases: Sequence[Case]) -> str:
        attributes = [_ATTRIBUTES[word] for word in cases[0].settings if word in _ATTRIBUTES]
        return translate([case.function for case in cases], attributes)

    def command(self, settings: Settings, source: Path, output: Path) -> list[str]:
        flags = [*self._allocator, *self.flags_of(settings), "-filetype=obj"]
        return ["python", f"{_SCRIPT}.py", *flags, str(source), "-o", str(output)]

    def run(self, command: list[str], timeout: float) -> processes.Ending:
        # A fork of a process that has LLVM loaded spares the start of Python.
        return processes.run(command[2:], timeout, module=f"{__package__}.{_SCRIPT}")

    def support_files(self) -> dict[str, str]:
        return {f"{_SCRIPT}.py": resources.files(__package__).joinpath(f"{_SCRIPT}.py").read_text()}

    def version(self) -> str:
        from llvmlite.binding import llvm_version_info

        return f"LLVM {'.'.join(map(str, llvm_version_info))} (llvmlite {metadata.version('llvmlite')})"

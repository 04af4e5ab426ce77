"""GCC for AArch64."""

from pathlib import Path

from regfuzz.fuzz.compilers import formats
from regfuzz.fuzz.compilers.compiler import Compiler, Settings, stated_version


def _keeping(temporaries: int, saved: int) -> list[str]:
    """Flags that leave the argument registers, and so many others of each class."""
    integers = [*range(9 + temporaries, 16), 18, *range(19 + saved, 29)]
    vectors = [*range(8 + saved, 16), *range(16 + temporaries, 32)]
    return [*(f"-ffixed-x{number}" for number in integers), *(f"-ffixed-v{number}" for number in vectors)]


_FLAGS = {
    **{f"o{level}": [f"-O{level}"] for level in "013s"},
    "few-registers": _keeping(0, 2),
    "half-the-registers": _keeping(3, 5),
    "no-frame-pointer": ["-fomit-frame-pointer"],
    "priority": ["-fira-algorithm=priority"],
    "all-regions": ["-fira-region=all"],
    "rename": ["-frename-registers"],
    "no-pressure-scheduling": ["-fschedule-insns", "-fno-sched-pressure"],
    "probe-stack": ["-fstack-clash-protection"],
    "no-pic": ["-fno-pic"],
}


class Gcc(Compiler):
    format = formats.C
    flags = _FLAGS
    profiles = (
        "",
        "few-registers",
        "few-registers o1 no-frame-pointer",
        "few-registers o3 all-regions probe-stack",
        "few-registers os priority no-pic",
        "half-the-registers no-pressure-scheduling no-frame-pointer rename",
    )

    def __init__(self, program: str) -> None:
        self._program = program

    def command(self, settings: Settings, source: Path, output: Path) -> list[str]:
        return [self._program, "-O2", "-fno-ipa-icf", *self.flags_of(settings), "-c", str(source), "-o", str(output)]

    def version(self) -> str:
        return stated_version(self._program, "--version")

"""GCC for AArch64."""

from pathlib import Path

from regfuzz.fuzz.compilers import formats
from regfuzz.fuzz.compilers.compiler import Compiler, Settings, stated_version


def _fixed(prefix: str, *numbers: int) -> list[str]:
    return [f"-ffixed-{prefix}{number}" for number in numbers]


_FLAGS = {
    **{f"o{level}": [f"-O{level}"] for level in "013s"},
    # The argument registers always stay.
    "few-integers": _fixed("x", *range(9, 16), 18, *range(21, 29)),
    "some-integers": _fixed("x", *range(12, 16), 18, *range(24, 29)),
    "few-vectors": _fixed("v", *range(10, 32)),
    "some-vectors": _fixed("v", *range(10, 16), *range(18, 32)),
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
        "few-integers some-vectors",
        "few-integers few-vectors o1 no-frame-pointer",
        "few-integers some-vectors o3 all-regions probe-stack",
        "few-integers some-vectors os priority no-pic",
        "some-integers no-pressure-scheduling no-frame-pointer rename",
    )

    def __init__(self, program: str) -> None:
        self._program = program

    def command(self, settings: Settings, source: Path, output: Path) -> list[str]:
        return [self._program, "-O2", "-fno-ipa-icf", *self.flags_of(settings), "-c", str(source), "-o", str(output)]

    def version(self) -> str:
        return stated_version(self._program, "--version")

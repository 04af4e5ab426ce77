"""Cranelift through the wasmtime program, with either algorithm of regalloc2."""

from pathlib import Path

from regfuzz.fuzz.compilers import formats
from regfuzz.fuzz.compilers.compiler import Compiler, Settings, stated_version

_FLAGS = {
    "single-pass": ["-O", "regalloc-algorithm=single-pass"],
    "o0": ["-O", "opt-level=0"],
    "verify": ["-C", "cranelift-debug-verifier=y", "-C", "cranelift-regalloc_checker=true"],
}
_ALWAYS = ("compile", "--target", "aarch64-unknown-linux-gnu", "-C", "parallel-compilation=n,cache=n")


class Cranelift(Compiler):
    format = formats.WASMTIME
    flags = _FLAGS
    profiles = ("", "o0", "verify", "single-pass", "single-pass o0", "single-pass o0 verify")

    def __init__(self, program: str) -> None:
        self._program = program

    def command(self, settings: Settings, source: Path, output: Path) -> list[str]:
        return [self._program, *_ALWAYS, *self.flags_of(settings), str(source), "-o", str(output)]

    def version(self) -> str:
        return stated_version(self._program, "--version")

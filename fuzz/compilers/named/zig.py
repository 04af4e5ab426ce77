"""Zig's own AArch64 back end."""

from pathlib import Path

from regfuzz.fuzz.compilers import formats
from regfuzz.fuzz.compilers.compiler import Compiler, Settings, stated_version

_FLAGS = {"llvm": ["-fllvm"]}
_ALWAYS = ("build-obj", "-target", "aarch64-linux-none", "-O", "ReleaseFast", "-fstrip", "-fno-compiler-rt")


class Zig(Compiler):
    format = formats.ZIG
    flags = _FLAGS
    control = "llvm"

    def __init__(self, program: str) -> None:
        self._program = program

    def command(self, settings: Settings, source: Path, output: Path) -> list[str]:
        back_end = self.flags_of(settings) or ["-fno-llvm", "-fno-lld"]
        cache = ["--cache-dir", str(source.with_name("cache"))]  # or each batch would leave an entry in the user's
        return [self._program, *_ALWAYS, *back_end, *cache, str(source), f"-femit-bin={output}"]

    def as_typed(self, program: str) -> list[str]:
        return ["python", "-m", "ziglang"] if Path(program).parent.name == "ziglang" else super().as_typed(program)

    def version(self) -> str:
        return f"Zig {stated_version(self._program, 'version')}"

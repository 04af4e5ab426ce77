"""Real compilers as targets. Nothing heavy is imported until one is built."""

import shutil
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from regfuzz.allocator.source import InputError

if TYPE_CHECKING:
    from regfuzz.fuzz.compilers.compiler import Compiler
    from regfuzz.fuzz.compilers.target import CompilerTarget


class NamedCompiler(NamedTuple):
    name: str
    summary: str
    installation: str
    locate: Callable[[], str | None]
    """Finds its program or package."""
    build: Callable[[str], "Compiler"]
    """Takes what `locate` found."""

    def missing(self) -> str | None:
        """How to install it, if it is not there."""
        return None if self.locate() else self.installation

    def target(self) -> "CompilerTarget":
        from regfuzz.fuzz.compilers.target import CompilerTarget

        location = self.locate()
        if location is None:
            raise InputError(f"{self.name} is not installed: {self.installation}")
        return CompilerTarget(self.name, self.build(location))


def _package(name: str) -> str | None:
    spec = find_spec(name)
    return spec.origin if spec else None


def _zig_program() -> str | None:
    package = _package("ziglang")
    return str(Path(package).with_name("zig")) if package else shutil.which("zig")


def _llvm(allocator: str, _package: str) -> "Compiler":
    from regfuzz.fuzz.compilers.named.llvm import Llvm

    return Llvm(allocator)


def _gcc(program: str) -> "Compiler":
    from regfuzz.fuzz.compilers.named.gcc import Gcc

    return Gcc(program)


def _zig(program: str) -> "Compiler":
    from regfuzz.fuzz.compilers.named.zig import Zig

    return Zig(program)


def _cranelift(program: str) -> "Compiler":
    from regfuzz.fuzz.compilers.named.cranelift import Cranelift

    return Cranelift(program)


NAMED_COMPILERS = {
    compiler.name: compiler
    for compiler in (
        *(
            NamedCompiler(
                f"llvm:{allocator}",
                f"LLVM's {allocator} allocator, through llvmlite",
                'pip install ".[llvm]"',
                partial(_package, "llvmlite"),
                partial(_llvm, allocator),
            )
            for allocator in ("greedy", "basic", "fast", "pbqp")
        ),
        NamedCompiler(
            "gcc",
            "GCC for AArch64",
            "put aarch64-linux-gnu-gcc on PATH, as with: apt install gcc-aarch64-linux-gnu",
            partial(shutil.which, "aarch64-linux-gnu-gcc"),
            _gcc,
        ),
        NamedCompiler("zig", "Zig's own back end", 'pip install ".[zig]", or put zig on PATH', _zig_program, _zig),
        NamedCompiler(
            "cranelift",
            "Cranelift with both its allocators, through Wasmtime",
            "put the wasmtime program on PATH; releases are at https://github.com/bytecodealliance/wasmtime",
            partial(shutil.which, "wasmtime"),
            _cranelift,
        ),
    )
}


def command_target(command: str, format: str) -> "CompilerTarget":
    """Raises `InputError` if the command is missing or fails on a trivial program."""
    from regfuzz.fuzz.compilers.command import Command
    from regfuzz.fuzz.compilers.target import CompilerTarget

    compiler = Command(command, format)
    compiler.try_out()
    return CompilerTarget("compiler", compiler)

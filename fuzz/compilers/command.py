"""Any compiler, given as a command line."""

import re
import shlex
from pathlib import Path

from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.parser import parse_function
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.compiler import Compiler, Settings, stated_version
from regfuzz.fuzz.compilers.formats import FORMATS
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.case import Case

_PLACEHOLDER = re.compile(r"\{(input|output)\}")
_FIRST_TIMEOUT = 60
# It has a load, so that a compiler that cannot read our pointers fails here and not in each case.
_TRIVIAL = "function -> i64\nblock0(v0: i64):\n v1 = load.i64 0\n v2 = add.i64 v0, v1\n return v2"


class Command(Compiler):
    def __init__(self, command: str, format: str) -> None:
        if format not in FORMATS:
            raise InputError(f"'{format}' is not a format: expected one of {', '.join(FORMATS)}")
        self.format = FORMATS[format]
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"cannot split the compiler's command into words: {error}") from None
        for placeholder in "{input}", "{output}":
            if not any(placeholder in word for word in self._words):
                raise InputError(f"the compiler's command lacks {placeholder}")

    def command(self, settings: Settings, source: Path, output: Path) -> list[str]:
        paths = {"input": str(source), "output": str(output)}
        return [_PLACEHOLDER.sub(lambda match: paths[match[1]], word) for word in self._words]

    def version(self) -> str:
        return stated_version(self._words[0], "version" if self.format is FORMATS["zig"] else "--version")

    def try_out(self) -> None:
        """Raise `InputError` unless the command makes something that we can load of a trivial program."""
        try:
            self.compile([Case(parse_function(_TRIVIAL), Machine(), (Input((1,)),))], _FIRST_TIMEOUT)
        except Found as found:
            lines = [f"on a trivial program, {found.finding.message}", *found.finding.details]
            raise InputError("\n".join(lines)) from None

"""A compiler: a command that turns a batch of cases into machine code."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.formats import Format
from regfuzz.fuzz.compilers.loading.compiled import Compiled
from regfuzz.fuzz.compilers.running import processes
from regfuzz.fuzz.compilers.running.failures import failure_of
from regfuzz.fuzz.compilers.running.supervisor import CANNOT_START
from regfuzz.strategies.programs.case import Case

Settings = tuple[str, ...]

_INSTRUCTIONS_PER_TIMEOUT = 1000
_START_UP_SECONDS = 60


class Compiler(ABC):
    format: Format

    flags: Mapping[str, Sequence[str]] = {}
    """The settings that a case may have, with the arguments that each stands for. A file never gives raw flags."""
    profiles: Sequence[str] = ("",)
    """The combinations of settings that are fuzzed. They are few, since only cases that share one compile together."""
    control: str | None = None
    """A setting that sends the same source through another back end, as a check on a finding."""

    @abstractmethod
    def command(self, settings: Settings, source: Path, output: Path) -> list[str]: ...

    @abstractmethod
    def version(self) -> str: ...

    def fitted(self, settings: Settings, function: Function) -> Settings:
        """The nearest settings under which the compiler has to get the function right."""
        return settings

    def source(self, cases: Sequence[Case]) -> str:
        """The cases of a batch have the same settings."""
        return self.format.translate(cases)

    def support_files(self) -> dict[str, str]:
        """What else the command needs in its folder, by name."""
        return {}

    def as_typed(self, program: str) -> list[str]:
        """How someone on another machine would start the command's program."""
        name = Path(program).name
        return [name if shutil.which(name) == program else program]

    def run(self, command: list[str], timeout: float) -> processes.Ending:
        return processes.run(command, timeout)

    def flags_of(self, settings: Settings) -> list[str]:
        return [flag for word in settings for flag in self.flags[word]]

    def output(self, cases: Sequence[Case], timeout: float) -> bytes:
        """Raises `Found` if the compiler fails or hangs. Large inputs get more time, in proportion."""
        timeout *= 1 + sum(case.function.size for case in cases) // _INSTRUCTIONS_PER_TIMEOUT
        with processes.workspace() as folder:
            source, output = folder / self.format.source_name, folder / self.format.output_name
            source.write_text(self.source(cases))
            ending = self.run(self.command(cases[0].settings, source, output), timeout)
            if ending.status == CANNOT_START:
                raise InputError(ending.log.strip() or f"the compiler {ending}")
            if ending.status != 0 or not output.exists():
                raise failure_of(ending._replace(log=ending.log.replace(f"{folder}/", "")), timeout)
            return output.read_bytes()

    def compile(self, cases: Sequence[Case], timeout: float) -> list[Compiled]:
        return self.format.load(self.output(cases, timeout), cases)


def stated_version(*command: str) -> str:
    """The first line with a digit that a command prints."""
    ending = processes.run(command, _START_UP_SECONDS)
    lines = [line.strip() for line in ending.log.splitlines() if any(map(str.isdigit, line))]
    return lines[0] if lines and ending.status == 0 else "unknown version"

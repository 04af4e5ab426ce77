"""Whole compilers with a machine of the user's own: `--format json`, and the other formats with `--machine`."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from hypothesis.strategies import SearchStrategy

from regfuzz.allocator.ir.world import BUFFER_ADDRESS, CALLEE_ADDRESSES
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.batches import batches, compile_batch
from regfuzz.fuzz.compilers.compiler import Compiler
from regfuzz.fuzz.compilers.loading.compiled import Compiled, image_for
from regfuzz.fuzz.emulation.layout import CODE
from regfuzz.fuzz.external.code import read_code, read_offset
from regfuzz.fuzz.external.programs import read_support, request_for
from regfuzz.fuzz.external.session import Session
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.fuzz.own.reading import Malformed, Record, integer, reading
from regfuzz.fuzz.own.support import Support
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.target import Options, Target
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.features import ALL_FEATURES

_LINUX = Machine(reserved=0)
_ADDRESSES = {"addresses": {"code": CODE, "buffer": BUFFER_ADDRESS, "callees": CALLEE_ADDRESSES}}
_ANSWER = Record("an answer", {"entry": 0}, code=read_code, entry=integer)
_MOST_LINES_SHOWN = 60


class CodeTarget(Target[Case]):
    """Its code is run under the convention of the case's machine."""

    family = PROGRAMS

    @abstractmethod
    def support(self, options: Options) -> Support: ...

    @abstractmethod
    def compile(self, case: Case, options: Options) -> Compiled: ...

    def cases(self, options: Options) -> SearchStrategy[Case]:
        return self.support(options).cases(options)

    def check(self, case: Case, options: Options) -> None:
        if options.checker_only:
            raise InputError(f"the target {self.name} shows no allocation, so the checker alone cannot judge it")
        self.support(options).require(case)
        check_code(self.compile(case, options).image, case)

    def _listing(self, case: Case, options: Options) -> str:
        try:
            return self.compile(case, options).listing()
        except Found:
            return ""

    def show(self, case: Case, options: Options) -> str:
        return f"{PROGRAMS.write(case)}\n{self._listing(case, options)}"

    def explain(self, case: Case, options: Options) -> list[str]:
        lines = self._listing(case, options).splitlines()
        return lines if len(lines) <= _MOST_LINES_SHOWN else []


class JitCommand(CodeTarget):
    def __init__(self, command: str, machine: Machine | None = None) -> None:
        if "{input}" in command or "{output}" in command:
            raise InputError("with --format json the command reads and writes lines; leave out {input} and {output}")
        self.name = command
        self._session = Session("compiler", command, partial(read_support, machine=machine or _LINUX), _ADDRESSES)

    def support(self, options: Options) -> Support:
        return self._session.declaration(options.timeout)

    def compile(self, case: Case, options: Options) -> Compiled:
        with reading("the answer"):
            code, entry = _ANSWER(self._session.ask(request_for(case), options.timeout))
            try:
                read_offset(entry, len(code) - 4)
            except Malformed as error:
                raise error.inside("entry") from None
        return Compiled(image_for(case.function, code, entry), range(len(code)))


class CompilerOnMachine(CodeTarget):
    """A compiler of source text whose flags give it the machine's convention and pinned registers."""

    batch_size = 64

    def __init__(self, name: str, compiler: Compiler, machine: Machine) -> None:
        self.name, self._compiler = name, compiler
        features = ALL_FEATURES - {"large-frames"} if compiler.format.largest_group else ALL_FEATURES
        self._support = Support(features=features, ops=compiler.format.ops, machine=machine)
        self._prepared: dict[Case, Compiled | Found] = {}

    def support(self, options: Options) -> Support:
        return self._support

    def prepare(self, cases: Sequence[Case], options: Options) -> None:
        self._prepared = {}
        for batch in batches(cases):
            self._prepared.update(zip(batch, compile_batch(self._compiler, batch, options.timeout), strict=True))

    def compile(self, case: Case, options: Options) -> Compiled:
        if case.settings:
            raise InputError(f"the target {self.name} takes no settings")
        compiled = self._prepared.pop(case, None) or self._compiler.compile([case], options.timeout)[0]
        if isinstance(compiled, Found):
            raise compiled
        return compiled

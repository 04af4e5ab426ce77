"""Programs as a family of cases."""

import zlib
from collections.abc import Callable, Sequence

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import MAX_CALLS, MAX_STEPS, Input, TooLong, interpret
from regfuzz.allocator.ir.parser import parse_bits, read_function
from regfuzz.allocator.ir.printer import format_bits, format_function
from regfuzz.allocator.ir.repetition import expand
from regfuzz.allocator.ir.world import BUFFER_BYTES
from regfuzz.allocator.machine.demands import MachineTooSmall, require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.text import format_machine, read_machine
from regfuzz.allocator.source import InputError, Line, significant_lines
from regfuzz.fuzz.family import Family
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.inputs import choose_inputs

MAX_INPUTS = 1000
MAX_PATCHES = 512
_KEYWORDS = ("machine", "settings", "input", "memory")


def _read_input(line: Line, function: Function) -> Input:
    types = function.parameter_types
    if len(line.words) != len(types):
        raise line.error(f"the function takes {len(types)} arguments, not {len(line.words)}")
    return Input(tuple(parse_bits(line, word, type) for word, type in zip(line.words, types, strict=True)))


def _read_patch(line: Line) -> tuple[int, bytes]:
    offset, *digits = line.words or [""]
    try:
        content = bytes.fromhex("".join(digits))
    except ValueError:
        raise line.error("expected `memory OFFSET BYTES`, with two hexadecimal digits to a byte") from None
    return line.integer(offset, 0, BUFFER_BYTES - len(content)), content


def _run_within_limits(case: Case) -> None:
    """Every outcome is kept, so the limits of one run are not enough."""
    outcomes = []
    steps = calls = 0
    for given in case.inputs:
        outcomes.append(interpret(case.function, given, max_steps=MAX_STEPS))
        steps, calls = steps + outcomes[-1].steps, calls + len(outcomes[-1].calls)
        if steps > 2 * MAX_STEPS or calls > 4 * MAX_CALLS:
            raise TooLong(f"the inputs together run more than {2 * MAX_STEPS} instructions or {4 * MAX_CALLS} calls")
    case.with_outcomes(case.function, outcomes)


class Programs(Family[Case]):
    name = "program"

    def write(self, case: Case) -> str:
        lines = [format_machine(case.machine)]
        if case.settings:
            lines.append(f"settings {' '.join(case.settings)}")
        lines.append(format_function(case.written).rstrip())
        for given in case.inputs:
            arguments = map(format_bits, given.arguments, case.written.parameter_types)
            lines.append(f"input {', '.join(arguments)}".rstrip())
            lines += [f"memory {offset} {content.hex()}" for offset, content in given.patches]
        return "\n".join(lines) + "\n"

    def read(self, lines: Sequence[Line]) -> Case:
        """Without a machine it is the default one, and without inputs some are chosen."""
        own = [line for line in lines if line.keyword in _KEYWORDS and not {"=", ":"} & set(line.written)]
        numbers = {line.number for line in own}
        body = [line for line in lines if line.number not in numbers]
        if not body:
            raise lines[-1].error("expected a `function` line, and its blocks")
        function = read_function(body)
        machine, blamed = Machine(), body[0]
        settings: list[str] = []
        inputs: list[Input] = []
        for line in own:
            if line.keyword == "machine":
                if blamed is not body[0]:
                    raise line.error("the machine is given twice")
                machine, blamed = read_machine(line), line
            elif line.keyword == "settings":
                settings += line.words
            elif line.keyword == "input":
                if len(inputs) == MAX_INPUTS:
                    raise line.error(f"there are more than {MAX_INPUTS} inputs")
                inputs.append(_read_input(line, function))
            elif inputs:
                if len(inputs[-1].patches) == MAX_PATCHES:
                    raise line.error(f"an input has at most {MAX_PATCHES} `memory` lines")
                inputs[-1] = inputs[-1]._replace(patches=(*inputs[-1].patches, _read_patch(line)))
            else:
                raise line.error("`memory` belongs after the `input` that it is for")
        try:
            require_fit(expand(function), machine)
            case = Case(function, machine, tuple(inputs or choose_inputs(expand(function), 1)[0]), tuple(settings))
            _run_within_limits(case)
        except MachineTooSmall as error:
            raise blamed.error(str(error)) from None
        except TooLong as error:
            raise body[0].error(str(error)) from None
        return case

    def require_round_trip(self, case: Case) -> None:
        """A failure here is a bug in regfuzz: in the generator, the validator or the text form."""
        text = self.write(case)
        try:
            again = self.write(self.read(significant_lines(text, "the generated case")))
        except InputError as error:
            raise AssertionError(f"{error}\n{text}") from None
        if again != text:
            raise AssertionError(f"this case is read back as another:\n{text}")

    def length(self, case: Case) -> int:
        return case.written.size

    def work(self, case: Case) -> int:
        return case.function.size

    def fingerprint(self, case: Case) -> int:
        # Python's hash of numbers and of ops is the same in every process; that of None and of text is not.
        function, machine = case.written, case.machine
        program = hash((function.blocks, function.types, function.locals))
        return hash((program, machine, zlib.crc32(" ".join(case.settings).encode()))) % 2**64

    def reduce(self, case: Case, still_fails: Callable[[Case], bool]) -> None:
        from regfuzz.fuzz.programs.reducer import reduce_program

        reduce_program(case, still_fails)


PROGRAMS = Programs()

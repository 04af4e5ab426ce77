"""Compares what machine code does with what the interpreter says."""

from regfuzz.allocator.ir.interpreter import Input, Outcome
from regfuzz.allocator.ir.printer import format_bits
from regfuzz.allocator.ir.types import F64, Type
from regfuzz.allocator.ir.world import bits_of, datum_from_bits
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.fuzz.emulation.calls import ExpectedCall, SeenCall
from regfuzz.fuzz.emulation.emulator import Emulator, Image, Run, thread_emulator
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.case import Case


def observable(bits: int, type: Type) -> int:
    """The bits that count: those of the type's width, with all NaNs alike."""
    return bits_of(datum_from_bits(bits, type))


def _differ(got: int, expected: int, type: Type) -> str:
    return f"is {format_bits(got, type)}, expected {format_bits(expected, type)}"


def _compare_calls(seen: list[SeenCall], outcome: Outcome) -> None:
    for ordinal, (got, expected) in enumerate(zip(seen, outcome.calls, strict=False)):
        if got.callee != expected.callee:
            raise Found("wrong-call", f"call {ordinal} goes to ext{got.callee}, expected ext{expected.callee}")
        if got.arguments != expected.arguments:
            for number, type in enumerate(expected.argument_types):
                bits = observable(got.arguments[number], type) if type is F64 else got.arguments[number]
                if bits != expected.arguments[number]:
                    what = f"argument {number} of call {ordinal}, to ext{got.callee},"
                    raise Found("wrong-call", f"{what} {_differ(bits, expected.arguments[number], type)}")
    if len(seen) != len(outcome.calls):
        count = "more" if len(seen) > len(outcome.calls) else len(seen)
        raise Found("wrong-call", f"the code makes {count} calls, expected {len(outcome.calls)}")


def compare(run: Run, outcome: Outcome, case: Case) -> None:
    """Raise `Found` unless the calls, the result and the buffer are as expected."""
    _compare_calls(run.calls, outcome)
    type = case.written.result_type
    if type is not None and outcome.result is not None:
        result = observable(run.register(case.machine.convention.result_location(type)), type)
        if result != outcome.result:
            raise Found("wrong-result", f"the result {_differ(result, outcome.result, type)}")
    if run.memory != outcome.memory:
        at = next(
            n for n, (got, expected) in enumerate(zip(run.memory, outcome.memory, strict=True)) if got != expected
        )
        got, expected = run.memory[at : at + 8].hex(" "), outcome.memory[at : at + 8].hex(" ")
        raise Found("wrong-memory", f"the buffer from byte {at} is {got}, expected {expected}")


def run_input(emulator: Emulator, image: Image, case: Case, given: Input, outcome: Outcome) -> Run:
    """Run the loaded image on one input."""
    typed = zip(case.written.parameter_types, given.arguments, strict=True)
    # No block can need more than the whole code; the factor leaves room for a compiler's own small loops.
    limit = 4 * (len(outcome.path) + 2) * min(len(image.code) // 4, 2000 * outcome.steps) + 100_000
    return emulator.run(
        dict(zip(parameter_locations(case.written, case.machine), typed, strict=True)),
        limit=limit,
        memory=given.memory,
        calls=[ExpectedCall(call.argument_types, call.result_type) for call in outcome.calls],
    )


def check_code(image: Image, case: Case, executor: Emulator | None = None) -> None:
    """Raise `Found` unless the code keeps to the ABI and agrees with the interpreter on every input."""
    with (executor or thread_emulator()).loaded(image, case.machine) as emulator:
        for number, (given, outcome) in enumerate(zip(case.inputs, case.outcomes, strict=True), start=1):
            try:
                compare(run_input(emulator, image, case, given, outcome), outcome, case)
            except Found as found:
                kind, message, cause, details = found.finding
                raise Found(kind, f"on input {number}, " * (len(case.inputs) > 1) + message, cause, details) from None

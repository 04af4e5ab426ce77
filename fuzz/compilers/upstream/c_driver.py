"""A C program to link with the compiler's object. It calls the function and checks all that it does."""

from importlib import resources
from string import Template

from regfuzz.allocator.ir.interpreter import Input, Outcome
from regfuzz.allocator.ir.types import BYTES, F64, I32, V128, Type
from regfuzz.allocator.ir.world import BUFFER_BYTES, CALLEES, INITIAL_BUFFER, bits_of, call_result
from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.locations import OUTGOING, Q0
from regfuzz.fuzz.compilers.loading.compiled import image_for
from regfuzz.fuzz.compilers.symbols import subject
from regfuzz.fuzz.compilers.translation.routine import direct_callees, simplify
from regfuzz.fuzz.compilers.upstream.driver import Driver
from regfuzz.strategies.programs.case import Case

_JUNK = 0xA5A5_A5A5


def _value(bits: int, type: Type) -> str:
    """As the template's `struct value`."""
    return f"{{{BYTES[type]}, {int(type is F64)}, {{{bits % 2**64:#x}{f', {bits >> 64:#x}' * (type is V128)}}}}}"


def _argument(bits: int, type: Type) -> str:
    if type is V128:
        return f"(v128){{{bits % 2**64:#x}, {bits >> 64:#x}}}"
    return f"from_bits({bits:#x})" if type is F64 else f"{bits | _JUNK << 32 if type is I32 else bits:#x}"


def _c_type(type: Type | None) -> str:
    # An i32 goes as a u64, so that the upper half of its register can hold junk, as the ABI allows.
    return "void" if type is None else {F64: "double", V128: "v128"}.get(type, "u64")


def _place(location: int) -> str:
    if location >= OUTGOING:
        return f"STACK({8 * (location - OUTGOING)})"
    return f"X({location})" if location < Q0 else f"Q({location - Q0})"


def _patches(name: str, before: bytes, after: bytes) -> list[str]:
    pairs = zip(memoryview(before).cast("Q"), memoryview(after).cast("Q"), strict=True)
    return [f"{name}[{index}] = {new:#x};" for index, (old, new) in enumerate(pairs) if old != new]


def _run(case: Case, number: int, given: Input, outcome: Outcome) -> list[str]:
    lines = [f"start({number});", *_patches("buffer", INITIAL_BUFFER, given.memory)]
    lines += ["memcpy(expected_buffer, buffer, sizeof buffer);"]
    lines += _patches("expected_buffer", given.memory, outcome.memory)
    for ordinal, (callee, arguments, types, result_type) in enumerate(outcome.calls):
        result = "(struct value){0}"
        if result_type is not None:
            result = f"(struct value){_value(bits_of(call_result(ordinal, result_type)), result_type)}"
        lines.append(f"expect_call({callee}, {result});")
        for location, bits, type in zip(AAPCS64.argument_locations(types, OUTGOING)[0], arguments, types, strict=True):
            lines.append(f"  expect_argument({_place(location)}, (struct value){_value(bits, type)});")
    call = f"watched({', '.join(map(_argument, given.arguments, case.written.parameter_types))})"
    result_type = case.written.result_type
    if result_type is None or outcome.result is None:
        return [*lines, f"{call};", "finish();"]
    check = f'check("the result", &result, (struct value){_value(outcome.result, result_type)});'
    return [*lines, f"result = {call};", check, "finish();"]


def _write(case: Case) -> str:
    function = case.function
    aliases = [(callee.symbol, callee.number) for callee in direct_callees([simplify(function)])]
    runs = [_run(case, n, *pair) for n, pair in enumerate(zip(case.inputs, case.outcomes, strict=True), start=1)]
    result = [f"{_c_type(function.result_type)} result;"] * (function.result_type is not None)
    parameters = ", ".join(map(_c_type, function.parameter_types)) or "void"
    words = [f"{word:#x}," for word in memoryview(INITIAL_BUFFER).cast("Q")]
    return Template(resources.files(__package__).joinpath("driver.c.in").read_text()).substitute(
        subject=subject(0),
        prototype=f"{_c_type(function.result_type)} watched({parameters})",
        buffer_words=BUFFER_BYTES // 8,
        stack_bytes=image_for(function, b"", 0).stack_bytes // 16 * 16,
        callees=",".join(map(str, range(CALLEES))),
        aliases="".join(f'    ".global {symbol}; {symbol}: b ext{number}\\n"\n' for symbol, number in aliases),
        most_calls=max((len(outcome.calls) for outcome in case.outcomes), default=0) + 1,
        most_arguments=max((len(c.arguments) for outcome in case.outcomes for c in outcome.calls), default=0) + 1,
        runs="\n".join(f"  {line}" for run in (result, *runs) for line in run),
        initial_buffer="\n".join(" ".join(words[start : start + 64]) for start in range(0, len(words), 64)),
    )


C_DRIVER = Driver(
    "driver.c",
    _write,
    "The driver prints the first wrong value and exits with status 1. On AArch64 Linux, leave out `qemu-aarch64`.\n\n"
    "    aarch64-linux-gnu-gcc -static driver.c case.o -o driver\n    qemu-aarch64 ./driver",
)

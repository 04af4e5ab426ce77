"""A script for `wasmtime wast` that holds the function, its callees and the expected values."""

from collections.abc import Iterable

from regfuzz.allocator.ir.types import F64, I32, V128, Type
from regfuzz.allocator.ir.world import BUFFER_BYTES, bits_of, call_result
from regfuzz.fuzz.compilers.symbols import Callee, subject
from regfuzz.fuzz.compilers.translation import wasm
from regfuzz.fuzz.compilers.translation.expressions import Expression, constant, convert, exposed
from regfuzz.fuzz.compilers.upstream.driver import Driver
from regfuzz.strategies.programs.case import Case

_RESULTS = BUFFER_BYTES
"""Where the results of the calls lie in memory, 16 bytes each."""
_PAGE = 1 << 16
_FACTOR = 1_000_003
_HELPERS = f"""(global $next (mut i32) (i32.const {_RESULTS - 16}))
(global $hash (mut i64) (i64.const 0))
(func $mix (param i64) (global.set $hash (i64.add (i64.mul (global.get $hash) (i64.const {_FACTOR})) (local.get 0))))
(func (export "hash of the calls") (result i64) (global.get $hash))
(func (export "hash of the buffer") (result i64) (local $at i32)
  (global.set $hash (i64.const 0))
  (loop (call $mix (i64.load (local.get $at)))
    (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const {BUFFER_BYTES}))))
  (global.get $hash))"""


def _hash(words: Iterable[int]) -> str:
    total = 0
    for word in words:
        total = (total * _FACTOR + word) % 2**64
    return f"(i64.const {total:#x})"


def _words(bits: int, type: Type) -> list[int]:
    return [bits % 2**64, bits >> 64] if type is V128 else [bits]


def _callee_body(callee: Callee) -> str:
    words: list[Expression] = [constant("i64", callee.number)]
    for value, type in zip(wasm.parameters_of(callee), callee.argument_types, strict=True):
        if type is V128:
            words += [Expression("lane", "i64", (value,), number) for number in (0, 1)]
        else:
            words.append(convert("zext", "i64", value) if type is I32 else exposed(value))
    lines = [f"(call $mix {wasm.text(word)})" for word in words]
    lines.append("(global.set $next (i32.add (global.get $next) (i32.const 16)))")
    if callee.result_type is not None:
        lines.append(f"({callee.result_name}.load (global.get $next))")
    return "".join(f"\n  {line}" for line in lines)


def _literal(bits: int, type: Type) -> str:
    if type is not F64:
        return wasm.text(constant(str(type), bits))
    sign, exponent, fraction = "-" * (bits >> 63), bits >> 52 & 0x7FF, bits % 2**52
    if exponent == 0x7FF:
        return f"(f64.const {sign}{f'nan:{fraction:#x}' if fraction else 'inf'})"
    return f"(f64.const {sign}0x{int(exponent > 0)}.{fraction:013x}p{max(exponent, 1) - 1023})"


def _write(case: Case) -> str:
    function = case.function
    parts = []
    for given, outcome in zip(case.inputs, case.outcomes, strict=True):
        results = [0 if c.result_type is None else call_result(n, c.result_type) for n, c in enumerate(outcome.calls)]
        data = given.memory + b"".join(bits_of(result).to_bytes(16, "little") for result in results)
        extras = [_HELPERS, '(data (i32.const 0) "\\' + data.hex("\\") + '")']
        run = f"(call ${subject(0)} {' '.join(map(_literal, given.arguments, function.parameter_types))})"
        expected = ""
        if function.result_type is F64 and outcome.result is not None:
            bits = wasm.text(exposed(Expression("value", "f64")))
            extras.append(f'(func (export "result") (result i64) (local $v0 f64) (local.set $v0 {run}) {bits})')
            expected = f"(i64.const {outcome.result:#x})"
        elif function.result_type is not None and outcome.result is not None:
            extras.append(f'(func (export "result") (result {function.result_type!s}) {run})')
            expected = _literal(outcome.result, function.result_type)
        else:
            extras.append(f'(func (export "result") {run})')
        seen = []
        for call in outcome.calls:
            seen += [call.callee, *(w for each in map(_words, call.arguments, call.argument_types) for w in each)]
        parts += [
            wasm.translate([function], _callee_body, "\n".join(extras), pages=len(data) // _PAGE + 1),
            f'(assert_return (invoke "result") {expected})',
            f'(assert_return (invoke "hash of the calls") {_hash(seen)})',
            f'(assert_return (invoke "hash of the buffer") {_hash(memoryview(outcome.memory).cast("Q"))})\n',
        ]
    return "\n".join(parts)


WAST_DRIVER = Driver(
    "driver.wast",
    _write,
    "On an AArch64 machine, with the `-O` options of the command above:\n\n    wasmtime wast driver.wast",
)

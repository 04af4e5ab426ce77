"""The WebAssembly text format. Callees are functions of the module, which the loader redirects to its own."""

from collections.abc import Callable, Iterator, Sequence

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.types import PTR
from regfuzz.fuzz.compilers.symbols import Callee, subject
from regfuzz.fuzz.compilers.translation.expressions import Expression
from regfuzz.fuzz.compilers.translation.routine import (
    Call,
    ExitIf,
    Jump,
    Let,
    Statement,
    Store,
    direct_callees,
    ops_without,
    simplify,
    template,
)
from regfuzz.fuzz.compilers.translation.structure import Piece, StructuredWriter

OPS = ops_without("pad", "mulwide", "bswap", "tbl2", "tbl4", types=[PTR])

MEMORY_PROBE = "memory_probe"
"""A function whose code shows the loader where Wasmtime expects the address of the memory."""

_BINARY = {
    **{name: name for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "eq", "ne")},
    **{f"f{name}": name for name in ("add", "sub", "mul", "div", "eq", "lt", "le", "gt", "ge")},
    **{sign + name: f"{name}_{sign}" for name in ("div", "rem", "lt", "le", "gt", "ge") for sign in "us"},
    "lshr": "shr_u",
    "ashr": "shr_s",
}
# {t} is the type of the result, and {s} that of the first operand.
_PRIMITIVES = {
    **{primitive: f"({{s}}.{name} {{0}} {{1}})" for primitive, name in _BINARY.items()},
    **{f"{name}.v128": f"(i32x4.{name} {{0}} {{1}})" for name in ("add", "sub", "mul")},
    "value": "(local.get $v{n})",
    "constant": "({t}.const {n:#x})",
    "constant.f64": "(f64.reinterpret_i64 (i64.const {n:#x}))",
    "constant.v128": "(v128.const i64x2 {low:#x} {high:#x})",
    "zext": "(i64.extend_i32_u {0})",
    "sext": "(i64.extend_i32_s {0})",
    "trunc": "(i32.wrap_i64 {0})",
    "bitcast": "{0}",
    "bitcast.i64": "(i64.reinterpret_f64 {0})",
    "bitcast.f64": "(f64.reinterpret_i64 {0})",
    "itof": "(f64.convert_i64_s {0})",
    "ftoi": "(i64.trunc_sat_f64_s {0})",
    "not": "(i32.eqz {0})",
    "fneg": "(f64.neg {0})",
    "select": "(select {1} {2} {0})",
    "fence": "{0}",  # WebAssembly never fuses
    "fabs": "(f64.abs {0})",
    "popcount": "(i64.popcnt {0})",
    "lane": "(i64x2.extract_lane {n} {0})",
    "pair": "(i64x2.replace_lane 1 (i64x2.splat {0}) {1})",
    "load": "({t}.load (i32.wrap_i64 {0}))",
}


def text(expression: Expression) -> str:
    _, type, operands, number = expression
    fields = {"t": type, "s": operands[0].type if operands else None, "low": number % 2**64, "high": number >> 64}
    return template(_PRIMITIVES, expression).format(*map(text, operands), n=number, **fields)


def _header(name: str, parameters: Sequence[Expression], result_type: str) -> str:
    declared = "".join(f" (param $v{value.number} {value.type})" for value in parameters)
    return f"(func ${name}{declared}" + f" (result {result_type})" * (result_type != "void")


def parameters_of(callee: Callee) -> list[Expression]:
    return [Expression("value", str(type), (), number) for number, type in enumerate(callee.argument_types)]


def _statement(statement: Statement) -> str:
    match statement:
        case Let(value, expression):
            return f"(local.set $v{value.number} {text(expression)})"
        case Store(offset, expression):
            return f"({expression.type}.store (i32.wrap_i64 {text(offset)}) {text(expression)})"
        case Call(value, callee, _, arguments, tail):
            call = f"({' '.join(['return_call' if tail else 'call', f'${callee.symbol}', *map(text, arguments)])})"
            return f"(local.set $v{value.number} {call})" if value and not tail else call
        case ExitIf(condition, expression):
            return f"(if {text(condition)} (then (return {text(expression)})))"
    raise AssertionError(statement)


class _Writer(StructuredWriter):
    def loop(self, header: int) -> tuple[str, str]:
        return f"loop $block{header}", "end"

    def block(self, join: int) -> tuple[str, str]:
        return f"block $to{join}", "end"

    def straight_line(self, number: int) -> list[str]:
        node = self.nodes[number]
        arriving = [f"(local.set $v{v.number} (local.get $next{v.number}))" for v in node.parameters if number]
        return [*arriving, *map(_statement, node.statements)]

    def jump(self, jump: Jump, way: str) -> list[str]:
        lines = [f"(local.set $next{value.number} {text(argument)})" for value, argument in jump.moves]
        return [*lines, f"(br ${'to' if way == 'break' else 'block'}{jump.target})"] if way else lines

    def terminator(self, number: int, arms: list[list[Piece]]) -> list[Piece]:
        operand = self.nodes[number].operand
        if not arms or operand is None:
            return [f"(return {text(operand)})" if operand else "(return)"]
        if operand.type == "bool":
            return [text(operand), "if", *arms[0], "end", *arms[1]]
        pieces: list[Piece] = [
            *["block"] * len(arms),
            f"(br_table {' '.join(map(str, range(len(arms))))} {text(operand)})",
        ]
        for arm in arms:
            pieces += ["end", *arm]
        return pieces

    def nesting(self, line: str) -> int:
        return line.startswith(("block", "loop", "if")) - (line == "end")

    def function(self, name: str) -> Iterator[str]:
        parameters = self.routine.parameters
        yield _header(name, parameters, self.routine.result_type)
        defined = [value for node in self.nodes for value in node.definitions()][len(parameters) :]
        variables = [f"(local $v{value.number} {value.type})" for value in defined]
        variables += [f"(local $next{v.number} {v.type})" for node in self.nodes[1:] for v in node.parameters]
        yield "  " + " ".join(variables)
        yield from self.body("  ")
        yield "  unreachable)"


def translate(
    functions: Sequence[Function],
    callee_body: Callable[[Callee], str] = lambda _: "unreachable",
    extras: str = f"(func ${MEMORY_PROBE} (result i64) (i64.load (i32.const 0)))",
    pages: int = 1,
) -> str:
    routines = list(map(simplify, functions))
    lines = ["(module", f"(memory {pages} {pages})"]
    for callee in direct_callees(routines):
        lines.append(f"{_header(callee.symbol, parameters_of(callee), callee.result_name)} {callee_body(callee)})")
    lines += [line for number, routine in enumerate(routines) for line in _Writer(routine).function(subject(number))]
    return "\n".join([*lines, extras, ")\n"])

"""Zig. Values are constants wherever scope allows, since Zig's own back end keeps every `var` in memory."""

from collections.abc import Iterator, Sequence

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.types import V128, V128_GROUP
from regfuzz.allocator.ir.world import BUFFER_BYTES, CALLEES
from regfuzz.fuzz.compilers.symbols import BUFFER, CALLEE_TABLE, Callee, subject
from regfuzz.fuzz.compilers.translation.expressions import Expression
from regfuzz.fuzz.compilers.translation.routine import (
    Call,
    ExitIf,
    Jump,
    Let,
    Routine,
    Statement,
    Store,
    direct_callees,
    ops_without,
    simplify,
    template,
)
from regfuzz.fuzz.compilers.translation.structure import Piece, StructuredWriter

OPS = ops_without("pad", types=[V128, V128_GROUP])

_TYPES = {
    **{name: name for name in ("f64", "bool", "void")},
    "i32": "u32",
    "i64": "u64",
    "i128": "u128",
    "ptr": "*align(4) const anyopaque",
}
_RELATIONS = {"eq": "==", "ne": "!=", "ge": ">=", "lt": "<", "gt": ">", "le": "<="}
_OPERATORS = {
    "add": "+%",
    "sub": "-%",
    "mul": "*%",
    "and": "&",
    "or": "|",
    "xor": "^",
    "udiv": "/",
    "urem": "%",
    "fadd": "+",
    "fsub": "-",
    "fmul": "*",
    "fdiv": "/",
    **{prefix + name: operator for name, operator in _RELATIONS.items() for prefix in ("", "u", "f")},
}
_A, _B = "@as({s}, @bitCast({0}))", "@as({s}, @bitCast({1}))"
# {t} is the type of the result, and {s} the signed type of the first operand.
_PRIMITIVES = {
    **{name: f"({{0}} {operator} {{1}})" for name, operator in _OPERATORS.items()},
    **{f"s{name}": f"({_A} {operator} {_B})" for name, operator in _RELATIONS.items()},
    "value": "v{n}",
    "constant": "@as({t}, {n:#x})",
    "constant.f64": "@as(f64, @bitCast(@as(u64, {n:#x})))",
    "shl": "({0} << @truncate({1}))",
    "lshr": "({0} >> @truncate({1}))",
    "ashr": f"@as({{t}}, @bitCast({_A} >> @truncate({{1}})))",
    "sdiv": f"@as({{t}}, @bitCast(@divTrunc({_A}, {_B})))",
    "srem": f"@as({{t}}, @bitCast(@rem({_A}, {_B})))",
    "zext": "@as({t}, {0})",
    "zext.bool.i64": "@as(u64, @intFromBool({0}))",
    "sext": f"@as(u64, @bitCast(@as(i64, {_A})))",
    "trunc": "@as({t}, @truncate({0}))",
    "bitcast": "@as({t}, @bitCast({0}))",
    "itof": f"@as(f64, @floatFromInt({_A}))",
    "ftoi": "@as(u64, @bitCast(@as(i64, @intFromFloat({0}))))",
    "not": "!{0}",
    "fneg": "(-{0})",
    "select": "(if ({0}) {1} else {2})",
    "fence": "{0}",  # Zig's floats are strict unless the source says otherwise
    "fabs": "@abs({0})",
    "popcount": "@as(u64, @popCount({0}))",
    "bswap": "@byteSwap({0})",
    "load": f"@as(*align(1) {{t}}, @ptrCast(&{BUFFER}[{{0}}])).*",
    "callee": f"{CALLEE_TABLE}[{{n}}]",
}
_DECLARATIONS = {
    BUFFER: f"extern var {BUFFER}: [{BUFFER_BYTES}]u8;",
    CALLEE_TABLE: f"extern const {CALLEE_TABLE}: [{CALLEES}]{_TYPES['ptr']};",
}


def _text(expression: Expression) -> str:
    _, type, operands, number = expression
    signed = operands[0].type if operands else None
    return template(_PRIMITIVES, expression).format(*map(_text, operands), t=_TYPES[type], s=signed, n=number)


def _signature(callee: Callee) -> str:
    parameters = ", ".join(_TYPES[str(type)] for type in callee.argument_types)
    return f"({parameters}) callconv(.c) {_TYPES[callee.result_name]}"


class _Writer(StructuredWriter):
    def __init__(self, routine: Routine) -> None:
        super().__init__(routine)
        home = {value: number for number, node in enumerate(self.nodes) for value in node.definitions()}
        uses = [(value, number) for number, node in enumerate(self.nodes) for value in node.uses()]
        self._used = {value for value, _ in uses}
        # Only the dispatch into a loop with several entries takes a use out of its definition's scope.
        self._variables = {value for value, number in uses if not self.dominance.dominates(home[value], number)}
        self._block_results = {
            join: self.nodes[join].parameters[0]
            for join in self.joins - self.loop_headers
            if self.nodes[join].parameters
        }

    def _define(self, value: Expression, text: str) -> str:
        if value in self._variables:
            return f"{_text(value)} = {text};"
        definition = f"const {_text(value)}: {_TYPES[value.type]} = {text};"
        return definition if value in self._used else f"{definition} _ = {_text(value)};"

    def _statement(self, statement: Statement) -> str:
        match statement:
            case Let(value, expression):
                return self._define(value, _text(expression))
            case Store(offset, expression):
                return f"{_text(Expression('load', expression.type, (offset,)))} = {_text(expression)};"
            case Call(value, callee, pointer, arguments):
                called = (
                    f"@as(*const fn {_signature(callee)}, @ptrCast({_text(pointer)}))" if pointer else callee.symbol
                )
                call = f"{called}({', '.join(map(_text, arguments))})"
                return self._define(value, call) if value else f"{call};"
            case ExitIf(condition, expression):
                return f"if ({_text(condition)}) return {_text(expression)};"
        raise AssertionError(statement)

    def loop(self, header: int) -> tuple[str, str]:
        return f"block{header}: while (true) {{", "}"

    def block(self, join: int) -> tuple[str, str]:
        if result := self._block_results.get(join):
            return f"const next{result.number}: {_TYPES[result.type]} = to{join}: {{", "};"
        return f"to{join}: {{", "}"

    def straight_line(self, number: int) -> list[str]:
        node = self.nodes[number]
        arriving = [self._define(value, f"next{value.number}") for value in node.parameters if number]
        return [*arriving, *map(self._statement, node.statements)]

    def jump(self, jump: Jump, way: str) -> list[str]:
        result = self._block_results.get(jump.target)
        lines = [f"next{value.number} = {_text(argument)};" for value, argument in jump.moves if value != result]
        if way == "break":
            lines.append(f"break :to{jump.target}{f' {_text(jump.moves[0].expression)}' if result else ''};")
        return [*lines, f"continue :block{jump.target};"] if way == "continue" else lines

    def terminator(self, number: int, arms: list[list[Piece]]) -> list[Piece]:
        operand = self.nodes[number].operand
        if not arms or operand is None:
            return [f"return {_text(operand)};" if operand else "return;"]
        if operand.type == "bool":
            return [f"if ({_text(operand)}) {{", *arms[0], "}", *arms[1]]
        pieces: list[Piece] = [f"switch ({_text(operand)}) {{"]
        for label, arm in zip([*range(len(arms) - 1), "else"], arms, strict=True):
            pieces += [f"{label} => {{", *arm, "},"]
        return [*pieces, "}"]

    def nesting(self, line: str) -> int:
        return line.endswith("{") - line.startswith("}")

    def function(self, name: str) -> Iterator[str]:
        routine = self.routine
        parameters = [f"{_text(v) if v in self._used else '_'}: {_TYPES[v.type]}" for v in routine.parameters]
        yield f"export fn {name}({', '.join(parameters)}) {_TYPES[routine.result_type]} {{"
        for value in sorted(self._variables):
            yield f"    var {_text(value)}: {_TYPES[value.type]} = undefined;"
        results = set(self._block_results.values())
        for value in (value for node in self.nodes[1:] for value in node.parameters if value not in results):
            yield f"    var next{value.number}: {_TYPES[value.type]} = undefined;"
        if routine.locals:
            yield f"    var locals: [{routine.locals}]u8 = undefined;"
            yield from (f"    @as(*volatile u8, &locals[{at}]).* = 1;" for at in (0, routine.locals - 1))
        yield from self.body("    ")
        yield "}\n"


def translate(functions: Sequence[Function]) -> str:
    routines = list(map(simplify, functions))
    code = "\n".join(line for n, routine in enumerate(routines) for line in _Writer(routine).function(subject(n)))
    declarations = [declaration for name, declaration in _DECLARATIONS.items() if name in code]
    declarations += [f"extern fn {callee.symbol}{_signature(callee)};" for callee in direct_callees(routines)]
    return "\n".join([*declarations, "", code])

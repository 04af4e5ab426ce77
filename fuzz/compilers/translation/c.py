"""GNU C, as GCC and Clang take it. It needs no header, except arm_neon.h for table look-ups."""

import re
from collections.abc import Iterator, Sequence

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.world import BUFFER_BYTES, CALLEES
from regfuzz.fuzz.compilers.symbols import BUFFER, CALLEE_TABLE, Callee, subject
from regfuzz.fuzz.compilers.translation.expressions import Expression
from regfuzz.fuzz.compilers.translation.routine import (
    Call,
    ExitIf,
    Jump,
    Let,
    Node,
    Routine,
    Statement,
    Store,
    direct_callees,
    ops_without,
    simplify,
    template,
)

OPS = ops_without("pad")

_TYPES = {
    **{name: name for name in ("halves", "void")},
    "i32": "u32",
    "i64": "u64",
    "i128": "unsigned __int128",
    "f64": "double",
    "ptr": "code",
    "bytes": "uint8x16_t",
    "bool": "int",
    "v128": "lanes",
}
_SIGNED = {"i32": "int", "i64": "long long"}
_RELATIONS = {"eq": "==", "ne": "!=", "ge": ">=", "lt": "<", "gt": ">", "le": "<="}
_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "and": "&",
    "or": "|",
    "xor": "^",
    "shl": "<<",
    "lshr": ">>",
    "udiv": "/",
    "urem": "%",
    "fadd": "+",
    "fsub": "-",
    "fmul": "*",
    "fdiv": "/",
    **{prefix + name: operator for name, operator in _RELATIONS.items() for prefix in ("", "u", "f")},
}
# {t} is the type of the result, and {s} the signed type of the first operand.
_PRIMITIVES = {
    **{name: f"({{0}} {operator} {{1}})" for name, operator in _OPERATORS.items()},
    **{f"s{name}": f"(({{s}}){{0}} {operator} ({{s}}){{1}})" for name, operator in _RELATIONS.items()},
    **dict.fromkeys(("zext", "trunc", "bitcast"), "(({t}){0})"),
    **dict.fromkeys(("sext", "itof"), "(({t})({s}){0})"),
    "value": "v{n}",
    "constant.i32": "{n:#x}u",
    "constant.i64": "{n:#x}ull",
    "constant.i128": "{n}",
    "constant.f64": "from_bits({n:#x}ull)",
    "constant.v128": "((lanes)(halves){{{low:#x}ull, {high:#x}ull}})",
    "sdiv": "(({t})(({s}){0} / ({s}){1}))",
    "srem": "(({t})(({s}){0} % ({s}){1}))",
    "ashr": "(({t})(({s}){0} >> {1}))",
    "ftoi": "((u64)(long long){0})",
    "bitcast.i64": "to_bits({0})",
    "bitcast.f64": "from_bits({0})",
    "not": "(!{0})",
    "fneg": "(-{0})",
    "select": "({0} ? {1} : {2})",
    "fence": "unfused({0})",
    "fabs": "__builtin_fabs({0})",
    "popcount": "((u64)__builtin_popcountll({0}))",
    "bswap": "((u64)__builtin_bswap64({0}))",
    "lane": "{0}[{n}]",
    "pair": "((halves){{{0}, {1}}})",
    "tbl2": "vqtbl2q_u8(((uint8x16x2_t){{{{{0}, {1}}}}}), {2})",
    "tbl4": "vqtbl4q_u8(((uint8x16x4_t){{{{{0}, {1}, {2}, {3}}}}}), {4})",
    "load": "AT({t}, {0})",
    "callee": f"{CALLEE_TABLE}[{{n}}]",
}
_DECLARATIONS = {
    "uint8x16_t": "#include <arm_neon.h>",
    "u32": "typedef unsigned u32;",
    "u64": "typedef unsigned long long u64;",
    "lanes": "typedef unsigned lanes __attribute__((vector_size(16)));",
    "halves": "typedef unsigned long long halves __attribute__((vector_size(16)));",
    "code": f"typedef void (*code)(void);\nextern const code {CALLEE_TABLE}[{CALLEES}];",
    "AT": f"extern unsigned char {BUFFER}[{BUFFER_BYTES}];\n"
    f"#define AT(T, at) (((struct __attribute__((packed, may_alias)) {{ T it; }} *)({BUFFER} + (at)))->it)",
    "to_bits": "#define to_bits(x) (((union { double f; unsigned long long u; }){.f = (x)}).u)",
    "from_bits": "#define from_bits(x) (((union { double f; unsigned long long u; }){.u = (x)}).f)",
    "unfused": '#define unfused(x) __extension__({ double r = (x); __asm__("" : "+w"(r)); r; })',
}
"""By the word that needs each."""


def _text(expression: Expression) -> str:
    _, type, operands, number = expression
    signed = _SIGNED.get(operands[0].type) if operands else None
    fields = {"t": _TYPES[type], "s": signed, "n": number, "low": number % 2**64, "high": number >> 64}
    return template(_PRIMITIVES, expression).format(*map(_text, operands), **fields)


def _prototype(callee: Callee, name: str) -> str:
    parameters = ", ".join(_TYPES[str(type)] for type in callee.argument_types)
    return f"{_TYPES[callee.result_name]} {name}({parameters or 'void'})"


def _statement(statement: Statement) -> str:
    match statement:
        case Let(value, expression):
            return f"{_text(value)} = {_text(expression)};"
        case Store(offset, expression):
            return f"AT({_TYPES[expression.type]}, {_text(offset)}) = {_text(expression)};"
        case Call(value, callee, pointer, arguments):
            called = f"(({_prototype(callee, '(*)')}){_text(pointer)})" if pointer else callee.symbol
            return f"{f'{_text(value)} = ' if value else ''}{called}({', '.join(map(_text, arguments))});"
        case ExitIf(condition, expression):
            return f"if ({_text(condition)}) return {_text(expression)};"
    raise AssertionError(statement)


def _jump(jump: Jump) -> str:
    moves = [f"next{parameter.number} = {_text(argument)};" for parameter, argument in jump.moves]
    return " ".join([*moves, f"goto block{jump.target};"])


def _terminator(node: Node) -> list[str]:
    if not node.jumps:
        return [f"return {_text(node.operand)};" if node.operand else "return;"]
    *others, last = map(_jump, node.jumps)
    if node.operand is None:
        return [last]
    if node.operand.type == "bool":
        return [f"if ({_text(node.operand)}) {{ {others[0]} }}", last]
    arms = [f"case {index}: {jump}" for index, jump in enumerate(others)]
    return [f"switch ({_text(node.operand)}) {{", *arms, f"default: {last}", "}"]


def _function(routine: Routine, name: str) -> Iterator[str]:
    parameters = ", ".join(f"{_TYPES[value.type]} {_text(value)}" for value in routine.parameters)
    yield f"{_TYPES[routine.result_type]} {name}({parameters or 'void'}) {{"
    defined = [value for node in routine.nodes for value in node.definitions()][len(routine.parameters) :]
    variables = [(value.type, _text(value)) for value in defined]
    variables += [(value.type, f"next{value.number}") for node in routine.nodes[1:] for value in node.parameters]
    for type in dict(variables):
        yield f"  {_TYPES[type]} {', '.join(name for its_type, name in variables if its_type == type)};"
    if routine.locals:
        yield f"  volatile char locals[{routine.locals}];"
        yield f"  locals[0] = 1; locals[{routine.locals - 1}] = 1;"
    for number, node in enumerate(routine.nodes):
        if number:
            yield f"block{number}:"
            yield from (f"  {_text(value)} = next{value.number};" for value in node.parameters)
        yield from (f"  {line}" for line in (*map(_statement, node.statements), *_terminator(node)))
    yield "}\n"


def translate(functions: Sequence[Function]) -> str:
    routines = list(map(simplify, functions))
    lines = [f"{_prototype(callee, callee.symbol)};" for callee in direct_callees(routines)]
    lines += ["", *(line for number, routine in enumerate(routines) for line in _function(routine, subject(number)))]
    code = "\n".join(lines)
    words = set(re.findall(r"\w+", code))
    return "\n".join([*(declaration for word, declaration in _DECLARATIONS.items() if word in words), code])

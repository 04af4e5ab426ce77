"""LLVM IR with opaque pointers, in the dialect that LLVM 14 and current releases share."""

import struct
from collections import Counter, defaultdict
from collections.abc import Sequence

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.ops.integer import signed
from regfuzz.allocator.ir.world import BUFFER_BYTES, CALLEES
from regfuzz.fuzz.compilers.symbols import BUFFER, CALLEE_TABLE, subject
from regfuzz.fuzz.compilers.translation.expressions import BITS, Expression
from regfuzz.fuzz.compilers.translation.routine import (
    Call,
    ExitIf,
    Let,
    Node,
    Pad,
    Routine,
    Statement,
    Store,
    direct_callees,
    ops_without,
    simplify,
    template,
)

OPS = ops_without()
TRIPLE = "aarch64-unknown-linux-gnu"

_TYPES = {
    **{name: name for name in ("i32", "i64", "i128", "ptr", "void")},
    "bool": "i1",
    "f64": "double",
    "v128": "<4 x i32>",
    "halves": "<2 x i64>",
    "bytes": "<16 x i8>",
}
_BINARY = "add sub mul and or xor udiv sdiv urem srem shl lshr ashr fadd fsub fmul fdiv"
# {0} is an operand with its type and {b} the second without; {r} is the result, which the last line defines.
_PRIMITIVES = {
    **{name: name + " {0}, {b}" for name in _BINARY.split()},
    **{name: f"icmp {name} {{0}}, {{b}}" for name in "eq ne uge ult ugt ule sge slt sgt sle".split()},  # noqa: SIM905
    **{f"f{name}": f"fcmp o{name} {{0}}, {{b}}" for name in ("eq", "lt", "le", "gt", "ge")},
    **{name: name + " {0} to {t}" for name in ("zext", "sext", "trunc", "bitcast")},
    "itof": "sitofp {0} to double",
    "ftoi": "fptosi {0} to i64",
    "not": "xor {0}, true",
    "fneg": "fneg {0}",
    "select": "select {0}, {1}, {2}",
    "fence": 'call double asm "", "=w,0"({0})',
    "fabs": "call double @llvm.fabs.f64({0})",
    "popcount": "call i64 @llvm.ctpop.i64({0})",
    "bswap": "call i64 @llvm.bswap.i64({0})",
    "lane": "extractelement {0}, i32 {n}",
    "pair": "{r}.low = insertelement {t} zeroinitializer, {0}, i32 0\ninsertelement {t} {r}.low, {1}, i32 1",
    "tbl2": "call {t} @llvm.aarch64.neon.tbl2.v16i8({0}, {1}, {2})",
    "tbl4": "call {t} @llvm.aarch64.neon.tbl4.v16i8({0}, {1}, {2}, {3}, {4})",
    "address": f"getelementptr i8, ptr @{BUFFER}, {{0}}",
    "load": f"{{r}}.at = getelementptr i8, ptr @{BUFFER}, {{0}}\nload {{t}}, ptr {{r}}.at, align 1",
    "callee": f"{{r}}.at = getelementptr ptr, ptr @{CALLEE_TABLE}, i64 {{n}}\nload ptr, ptr {{r}}.at, align 8",
}
_DECLARATIONS = {
    f"@{BUFFER}": f"@{BUFFER} = external dso_local global [{BUFFER_BYTES} x i8], align 16",
    f"@{CALLEE_TABLE}": f"@{CALLEE_TABLE} = external constant [{CALLEES} x ptr], align 8",
    **{
        f"@llvm.{name}": f"declare {result} @llvm.{name}({', '.join(operands)})"
        for name, result, operands in (
            ("fabs.f64", "double", ["double"]),
            ("ctpop.i64", "i64", ["i64"]),
            ("bswap.i64", "i64", ["i64"]),
            ("aarch64.space", "i64", ["i32", "i64"]),
            ("aarch64.neon.tbl2.v16i8", "<16 x i8>", ["<16 x i8>"] * 3),
            ("aarch64.neon.tbl4.v16i8", "<16 x i8>", ["<16 x i8>"] * 5),
        )
    },
}


def _constant(type: str, bits: int) -> str:
    if type == "v128":
        return f"<{', '.join(f'i32 {lane}' for lane in struct.unpack('<4i', bits.to_bytes(16, 'little')))}>"
    return f"0x{bits:016X}" if type == "f64" else str(signed(bits, BITS[type]))


class _Writer:
    def __init__(self, routine: Routine) -> None:
        self._routine = routine
        self._names = 0
        self._incoming: defaultdict[Expression, list[str]] = defaultdict(list)
        self._lines: list[str] = []
        self._label = ""

    def _fresh(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def _start(self, label: str) -> None:
        self._label = label
        self._lines.append(f"{label}:")

    def _bare(self, expression: Expression, result: str = "") -> str:
        """Write what computes an expression, and return its name."""
        primitive, type, operands, number = expression
        if primitive == "value":
            return f"%v{number}"
        if primitive == "constant":
            return _constant(type, number)
        bare = list(map(self._bare, operands))
        typed = [f"{_TYPES[operand.type]} {name}" for operand, name in zip(operands, bare, strict=True)]
        result = result or self._fresh("%t")
        text = template(_PRIMITIVES, expression).format(
            *typed, b="".join(bare[1:2]), t=_TYPES[type], r=result, n=number
        )
        *first, last = text.split("\n")
        self._lines += [*first, f"{result} = {last}"]
        return result

    def _typed(self, expression: Expression | None) -> str:
        return f"{_TYPES[expression.type]} {self._bare(expression)}" if expression else "void"

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Let(value, expression):
                if expression.primitive in ("value", "constant"):
                    expression = Expression("bitcast", value.type, (expression,))
                self._bare(expression, self._bare(value))
            case Store(offset, expression):
                stored, address = self._typed(expression), self._typed(Expression("address", "ptr", (offset,)))
                self._lines.append(f"store {stored}, {address}, align 1")
            case Call(value, callee, pointer, arguments, tail):
                called = self._bare(pointer) if pointer else f"@{callee.symbol}"
                call = f"{'tail ' * tail}call {_TYPES[callee.result_name]} {called}({self._listed(arguments)})"
                self._lines.append(f"{self._bare(value)} = {call}" if value else call)
            case ExitIf(condition, expression):
                leave, stay = self._fresh("leave"), self._fresh("stay")
                self._lines.append(f"br {self._typed(condition)}, label %{leave}, label %{stay}")
                self._lines += [f"{leave}:", f"ret {self._typed(expression)}"]
                self._start(stay)
            case Pad(size):
                # It counts as that much code when branches are relaxed. Its size must stay a plain constant,
                # so it must not be merged with another, nor be costly enough to be hoisted.
                for part in filter(None, (size & 0xFFFF, size & ~0xFFFF)):
                    self._lines.append(f"{self._fresh('%t')} = call i64 @llvm.aarch64.space(i32 {part}, i64 0) nomerge")

    def _listed(self, values: Sequence[Expression]) -> str:
        return ", ".join(map(self._typed, values))

    def _terminator(self, node: Node) -> None:
        operand = self._typed(node.operand)
        labels, edge_blocks = [], []
        entries = Counter(jump.target for jump in node.jumps)
        for target, moves in node.jumps:
            source, label = self._label, f"block{target}"
            if moves and entries[target] > 1:  # a phi tells its edges apart by their source
                source = label = self._fresh("edge")
                edge_blocks += [f"{label}:", f"br label %block{target}"]
            labels.append(f"label %{label}")
            for parameter, argument in moves:
                self._incoming[parameter].append(f"[ {self._bare(argument)}, %{source} ]")
        if not labels:
            self._lines.append(f"ret {operand}")
        elif node.operand is None:
            self._lines.append(f"br {labels[0]}")
        elif node.operand.type == "bool":
            self._lines.append(f"br {operand}, {labels[0]}, {labels[1]}")
        else:
            arms = " ".join(f"i32 {index}, {label}" for index, label in enumerate(labels[:-1]))
            self._lines.append(f"switch {operand}, {labels[-1]} [ {arms} ]")
        self._lines += edge_blocks

    def function(self, name: str) -> str:
        nodes, result_type, locals = self._routine
        bodies = []
        for number, node in enumerate(nodes):
            self._lines = []
            self._start(f"block{number}")
            if locals and number == 0:
                self._lines += [
                    f"%locals = alloca [{locals} x i8], align 16",
                    f"%locals.end = getelementptr i8, ptr %locals, i64 {locals - 1}",
                    "store volatile i8 1, ptr %locals",
                    "store volatile i8 1, ptr %locals.end",
                ]
            for statement in node.statements:
                self._statement(statement)
            self._terminator(node)
            bodies.append(self._lines)
        for node, body in zip(nodes[1:], bodies[1:], strict=True):
            body[1:1] = [f"%v{p.number} = phi {_TYPES[p.type]} {', '.join(self._incoming[p])}" for p in node.parameters]
        lines = [line if line.endswith(":") else f"  {line}" for body in bodies for line in body]
        header = f"define {_TYPES[result_type]} @{name}({self._listed(nodes[0].parameters)}) #0 {{"
        return "\n".join([header, *lines, "}\n"])


def translate(functions: Sequence[Function], attributes: Sequence[str] = ()) -> str:
    routines = list(map(simplify, functions))
    code = "\n".join(_Writer(routine).function(subject(number)) for number, routine in enumerate(routines))
    declarations = [declaration for name, declaration in _DECLARATIONS.items() if name in code]
    for callee in direct_callees(routines):
        parameters = ", ".join(_TYPES[str(type)] for type in callee.argument_types)
        declarations.append(f"declare {_TYPES[callee.result_name]} @{callee.symbol}({parameters})")
    footer = f"attributes #0 = {{ {' '.join(['nounwind', *attributes])} }}\n"
    return "\n".join([f'target triple = "{TRIPLE}"', *declarations, "", code, footer])

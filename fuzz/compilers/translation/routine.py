"""A function as statements over expressions, with no flags: the form that each language prints."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.ir.op import Flags
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import Type
from regfuzz.allocator.ir.validator import flag_sources
from regfuzz.fuzz.compilers.symbols import Callee
from regfuzz.fuzz.compilers.translation.expressions import (
    FROM_OPERANDS,
    FROM_RESULT_TYPE,
    Expression,
    apply,
    buffer_offset,
    compare,
    constant,
    convert,
    exposed,
    holds,
    select,
)


class Let(NamedTuple):
    value: Expression
    expression: Expression


class Store(NamedTuple):
    offset: Expression
    expression: Expression


class Call(NamedTuple):
    value: Expression | None
    callee: Callee
    pointer: Expression | None
    """What is called, if the call is indirect; `callee` then gives only the signature."""
    arguments: tuple[Expression, ...]
    tail: bool
    """Whether all that follows is to return its result."""


class ExitIf(NamedTuple):
    condition: Expression
    expression: Expression


class Pad(NamedTuple):
    size: int


Statement = Let | Store | Call | ExitIf | Pad


class Jump(NamedTuple):
    target: int
    moves: tuple[Let, ...] = ()
    """Each gives a parameter its value, all at once."""


class Node(NamedTuple):
    parameters: tuple[Expression, ...]
    statements: tuple[Statement, ...]
    operand: Expression | None
    """With no jumps, what is returned. With several, a bool that takes the first if true, or an index."""
    jumps: tuple[Jump, ...]

    def definitions(self) -> Iterator[Expression]:
        yield from self.parameters
        yield from (s.value for s in self.statements if isinstance(s, Let | Call) and s.value)

    def uses(self) -> Iterator[Expression]:
        read = [self.operand, *(move.expression for jump in self.jumps for move in jump.moves)]
        for statement in self.statements:
            if isinstance(statement, Call):
                read += [statement.pointer, *statement.arguments]
            elif isinstance(statement, Let):
                read.append(statement.expression)
            elif not isinstance(statement, Pad):
                read += statement
        return (value for expression in read if expression for value in expression.values())


class Routine(NamedTuple):
    nodes: list[Node]
    result_type: str
    """`void` if there is none."""
    locals: int

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.nodes[0].parameters


_STATEMENTS = ("cmp", "cmpi", "select", "cset", "store", "storex", "exit_if", "rem_or_exit", "pad", "spread", "gather")
_CONTROL = ("jump", "branch", "cbz", "tbz", "switch", "return", "call", "call_indirect", "tail_call")
_TRANSLATED = {*FROM_OPERANDS, *FROM_RESULT_TYPE, *_STATEMENTS, *_CONTROL, "tail_call_indirect"}


def ops_without(*families: str, types: Iterable[Type] = ()) -> frozenset[str]:
    """The names of the ops that have a translation, except those of some families or types."""
    return frozenset(
        name
        for name, op in OPS.items()
        if op.family in _TRANSLATED and op.family not in families and set(types).isdisjoint(op.operands + op.results)
    )


def direct_callees(routines: Iterable[Routine]) -> list[Callee]:
    statements = (statement for routine in routines for node in routine.nodes for statement in node.statements)
    return list(dict.fromkeys(s.callee for s in statements if isinstance(s, Call) and s.pointer is None))


def template(table: Mapping[str, str], expression: Expression) -> str:
    """A language's text for a primitive. `bitcast.i64.f64` (from, to) goes before `bitcast.f64`, then `bitcast`."""
    primitive, type, operands, _ = expression
    exact = f"{primitive}.{operands[0].type}.{type}" if operands else ""
    return table.get(exact) or table.get(f"{primitive}.{type}") or table[primitive]


class _Simplifier:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._flag_sources = flag_sources(function)
        self._values = [Expression("value", str(type), (), number) for number, type in enumerate(function.types)]

    def _named(self, values: Iterable[int]) -> tuple[Expression, ...]:
        return tuple([self._values[value] for value in values])

    def _arguments(self, block: int, index: int) -> list[Expression | int]:
        """The operands and immediates of an instruction. A condition becomes the comparison that it stands for."""
        op, _, operands, immediates, _ = self._function.blocks[block].instructions[index]
        if op.flags is not Flags.READS:
            return [*self._named(operands), *immediates]
        # The compare dominates its readers, so its operands still have the values that it saw.
        a, b = self._arguments(*self._flag_sources[block, index])
        assert isinstance(a, Expression)
        return [*self._named(operands), holds(immediates[0], a, b)]

    def _call(self, instruction: Instruction) -> Call:
        op, results, operands, immediates, _ = instruction
        tail = op.edges is not None
        result_type = self._function.result_type if tail else op.results[0] if results else None
        value = self._values[results[0]] if results else None
        if tail and result_type is not None:
            value = Expression("value", str(result_type), (), len(self._values))
            self._values.append(value)
        arguments = operands[len(op.operands) :]
        callee = Callee(sum(immediates), tuple(self._function.types[value] for value in arguments), result_type)
        return Call(value, callee, None if immediates else self._values[operands[0]], self._named(arguments), tail)

    def _statements(self, instruction: Instruction, arguments: list[Expression | int]) -> list[Statement]:
        results = self._named(instruction.results)
        family = instruction.op.family
        if family in FROM_OPERANDS:
            meaning = FROM_OPERANDS[family](*arguments)
            return list(map(Let, results, [meaning] if isinstance(meaning, Expression) else meaning))
        if family in FROM_RESULT_TYPE:
            return [Let(results[0], FROM_RESULT_TYPE[family](results[0].type, *arguments))]
        if "call" in family:
            return [self._call(instruction)]
        given = [argument for argument in arguments if isinstance(argument, Expression)]
        match family:
            case "select":
                return [Let(results[0], select(given[2], given[0], given[1]))]
            case "cset":
                return [Let(results[0], convert("zext", "i64", given[0]))]
            case "store" | "storex":
                return [Store(buffer_offset(instruction.immediates[0], *given[1:]), exposed(given[0]))]
            case "exit_if":
                return [ExitIf(given[1], given[0])]
            case "rem_or_exit":
                # Not a plain urem: Zig rejects a constant divisor of 0 even where it cannot be reached.
                remainder = FROM_OPERANDS["urem"](*given[:2])
                assert isinstance(remainder, Expression)
                return [ExitIf(compare("eq", given[1], 0), given[2]), Let(results[0], remainder)]
            case "pad":
                return [Pad(4 * instruction.immediates[0])]
        return []

    def node(self, block: int) -> Node:
        parameters, instructions = self._function.blocks[block]
        statements: list[Statement] = []
        for index, instruction in enumerate(instructions):
            arguments = self._arguments(block, index)
            statements += self._statements(instruction, arguments)
        operand = arguments[0] if arguments and isinstance(arguments[0], Expression) else None
        last = instructions[-1]
        if last.op.family.startswith("tail_call"):
            assert isinstance(statements[-1], Call)
            operand = statements[-1].value
        elif operand and last.op.family == "cbz":
            operand = compare("eq", operand, 0)
        elif operand and last.op.family == "tbz":
            operand = compare("eq", apply("and", operand, 1 << last.immediates[0]), constant(operand.type, 0))
        jumps = [
            Jump(target, tuple(map(Let, self._named(self._function.blocks[target].parameters), self._named(values))))
            for target, values in last.edges
        ]
        return Node(self._named(parameters), tuple(statements), operand, tuple(jumps))


def simplify(function: Function) -> Routine:
    """`function` is valid and expanded."""
    nodes = list(map(_Simplifier(function).node, range(len(function.blocks))))
    return Routine(nodes, "void" if function.result_type is None else str(function.result_type), function.locals)

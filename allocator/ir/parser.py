"""Reads the text form of a function, which docs/formats.md describes."""

import difflib
import re
import struct
from collections.abc import Sequence

from regfuzz.allocator.ir.function import Block, Edge, Function, Instruction, Value
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import BYTES, DATA_TYPES, F64, I64, PTR, Type
from regfuzz.allocator.ir.validator import MAX_INSTRUCTIONS, MAX_LOCALS, InvalidFunction, validate
from regfuzz.allocator.source import InputError, Line, significant_lines

_NAME = r"[a-z_][a-z0-9_]*"
_LABEL = re.compile(rf"({_NAME}) ?(?:\(([^()]*)\))? ?:")
_EDGE = re.compile(rf"({_NAME}) ?(?:\(([^()]*)\))?")
_PARAMETER = re.compile(rf"({_NAME}) ?: ?(\w+)")
_ITEM = re.compile(r"(?:[^,(]+|\([^)]*\)?)+")
_NUMBERED = re.compile(r"v(0|[1-9][0-9]{0,5})")


def parse_bits(line: Line, word: str, type: Type) -> int:
    """The bits of a value. A negative integer wraps; an f64 is a decimal number, or its bits in hexadecimal."""
    if type is F64 and not word.startswith("0x"):
        try:
            return int.from_bytes(struct.pack("<d", float(word)), "little")
        except ValueError:
            raise line.error(f"expected an f64, got '{word[:40]}'") from None
    modulus = 1 << 8 * BYTES[type]
    return line.integer(word, -modulus // 2, modulus - 1) % modulus


def _type(line: Line, word: str, allowed: Sequence[Type]) -> Type:
    for type in allowed:
        if str(type) == word:
            return type
    raise line.error(f"'{word[:40]}' is not a type here: expected one of {', '.join(map(str, allowed))}")


def _items(text: str | None) -> list[str]:
    """Split at the commas outside parentheses."""
    return [item.strip() for item in _ITEM.findall(text or "") if item.strip()]


def _split(line: Line) -> tuple[list[str], Op, list[str]]:
    results, _, rest = line.text.rpartition("=")
    name, _, items = rest.strip().partition(" ")
    if name not in OPS:
        similar = [known for known, op in OPS.items() if op.family == name.partition(".")[0]]
        similar = similar or difflib.get_close_matches(name[:40], OPS)
        raise line.error(f"unknown op '{name[:40]}'" + f"; did you mean {' or '.join(similar)}?" * bool(similar))
    if len(_items(results)) != len(OPS[name].results):
        raise line.error(f"{name} has {len(OPS[name].results)} results, not {len(_items(results))}")
    return _items(results), OPS[name], _items(items)


class _Parser:
    """Definitions are collected first, since a use may be written above its definition."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.types: dict[str, Type] = {}
        self.blocks: dict[str, int] = {}
        self.lines: list[list[Line]] = []  # by block: its instructions, then its label
        self.parameters: list[list[str]] = []
        for line in lines:
            if label := _LABEL.fullmatch(line.text):
                self._start_block(line, label[1], _items(label[2]))
            elif not self.blocks:
                raise line.error("expected a block label, such as `block0(v0: i64):`")
            else:
                results, op, _ = _split(line)
                for name, type in zip(results, op.results, strict=True):
                    self._define(line, name, type)
                self.lines[-1].insert(-1, line)
        # v7 keeps its number, because what an allocator does may depend on it.
        self.values = {name: int(name[1:]) for name in self.types if _NUMBERED.fullmatch(name)}
        others = [name for name in self.types if name not in self.values]
        self.values.update({name: n for n, name in enumerate(others, max(self.values.values(), default=-1) + 1)})

    def _define(self, line: Line, name: str, type: Type) -> None:
        if not re.fullmatch(_NAME, name):
            raise line.error(f"'{name[:40]}' is not a name for a value")
        if name in self.types:
            raise line.error(f"{name} is defined twice")
        self.types[name] = type

    def _start_block(self, line: Line, name: str, parameters: list[str]) -> None:
        if name in self.blocks:
            raise line.error(f"{name} is defined twice")
        self.blocks[name] = len(self.blocks)
        self.lines.append([line])
        self.parameters.append([])
        for text in parameters:
            match = _PARAMETER.fullmatch(text)
            if match is None:
                raise line.error(f"expected a parameter such as `v0: i64`, got '{text[:40]}'")
            self._define(line, match[1], _type(line, match[2], (*DATA_TYPES, PTR)))
            self.parameters[-1].append(match[1])

    def _values(self, line: Line, names: list[str]) -> tuple[Value, ...]:
        for name in names:
            if name not in self.values:
                raise line.error(f"'{name[:40]}' is not a defined value")
        return tuple([self.values[name] for name in names])

    def _edge(self, line: Line, text: str) -> Edge:
        match = _EDGE.fullmatch(text)
        if match is None or match[1] not in self.blocks:
            raise line.error(f"'{text[:40]}' is not a defined block")
        return Edge(self.blocks[match[1]], self._values(line, _items(match[2])))

    def _instruction(self, line: Line) -> Instruction:
        results, op, items = _split(line)
        least = len(op.operands) + len(op.immediates) + (op.edges[0] if op.edges else 0)
        if len(items) < least or (len(items) > least and not op.variadic and op.family != "switch"):
            raise line.error(f"{op} takes {least} operands, separated by commas, not {len(items)}")
        immediates = []
        for lowest, highest, names in op.immediates:
            word = items.pop(0 if names else len(op.operands))
            if names and word not in names:
                raise line.error(f"expected one of {', '.join(names)}, got '{word[:40]}'")
            if names:
                immediates.append(names.index(word))
            elif highest >> 31:
                immediates.append(parse_bits(line, word, (op.operands + op.results)[0]))
            else:
                immediates.append(line.integer(word, lowest, highest))
        count = len(items) if op.variadic else len(op.operands)
        edges = tuple([self._edge(line, item) for item in items[count:]])
        return Instruction(op, self._values(line, results), self._values(line, items[:count]), tuple(immediates), edges)

    def function(self, result_type: Type | None, locals: int) -> Function:
        blocks = tuple(
            Block(self._values(lines[-1], parameters), tuple(map(self._instruction, lines[:-1])))
            for parameters, lines in zip(self.parameters, self.lines, strict=True)
        )
        names = [f"v{value}" for value in range(max(self.values.values(), default=-1) + 1)]
        renamed = any(names[value] != name for name, value in self.values.items())
        for name, value in self.values.items():
            names[value] = name
        relabelled = any(name != f"block{number}" for name, number in self.blocks.items())
        types = tuple([self.types.get(name, I64) for name in names])
        return Function(blocks, types, result_type, locals, tuple(names) * renamed, tuple(self.blocks) * relabelled)


def read_function(lines: Sequence[Line]) -> Function:
    """Parse and validate the lines from `function` on."""
    first, *rest = lines
    header = re.fullmatch(r"function(?: ?-> ?(\w+))?", first.text)
    if header is None:
        raise first.error("expected `function` or `function -> TYPE`")
    if len(rest) > 2 * MAX_INSTRUCTIONS:
        raise first.error(f"the function is longer than the limit of {MAX_INSTRUCTIONS} instructions")
    locals = 0
    if rest and rest[0].keyword == "locals" and "=" not in rest[0].text:
        locals = rest[0].integer(" ".join(rest.pop(0).words), 0, MAX_LOCALS)
    if not rest:
        raise first.error("the function has no blocks")
    parser = _Parser(rest)
    function = parser.function(_type(first, header[1], DATA_TYPES) if header[1] else None, locals)
    try:
        validate(function)
    except InvalidFunction as error:
        block, index = error.position
        raise parser.lines[block][index].error(error.cause) from None
    return function


def parse_function(text: str) -> Function:
    lines = significant_lines(text)
    if not lines:
        raise InputError("expected a function, got no text")
    return read_function(lines)

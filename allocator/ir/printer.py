"""Writes a function as text. `parser` reads it back."""

import math

from regfuzz.allocator.ir.function import Function, Instruction, Value
from regfuzz.allocator.ir.types import F64, Type
from regfuzz.allocator.ir.world import float_from_bits


def format_number(number: int, bits: int = 0) -> str:
    """Small numbers in decimal, with a sign if they are just below 2 to the `bits`; others in hexadecimal."""
    if number < 100_000:
        return str(number)
    return str(number - 2**bits) if 0 < 2**bits - number < 100_000 else f"{number:#x}"


def format_bits(bits: int, type: Type) -> str:
    """A value of the given type. A NaN is written as its bits."""
    if type is not F64:
        return format_number(bits)
    value = float_from_bits(bits)
    return f"{bits:#x}" if math.isnan(value) else repr(value)


def format_instruction(function: Function, instruction: Instruction) -> str:
    op, results, operands, immediates, edges = instruction

    def names(values: tuple[Value, ...]) -> str:
        return ", ".join(map(function.value_name, values))

    parts = list(map(function.value_name, operands))
    for number, kind in zip(immediates, op.immediates, strict=True):
        if kind.names:
            parts.insert(0, kind.names[number])
        elif op.name == "const.f64":
            parts.append(format_bits(number, F64))
        else:
            parts.append(format_number(number, kind.highest.bit_length() if kind.highest >> 31 else 0))
    parts += [function.block_name(target) + f"({names(values)})" * bool(values) for target, values in edges]
    return f"{names(results)}{' = ' * bool(results)}{op} {', '.join(parts)}".rstrip()


def format_label(function: Function, block: int) -> str:
    parameters = [f"{function.value_name(v)}: {function.types[v]!s}" for v in function.blocks[block].parameters]
    return function.block_name(block) + f"({', '.join(parameters)})" * bool(parameters) + ":"


def format_function(function: Function) -> str:
    lines = ["function" if function.result_type is None else f"function -> {function.result_type!s}"]
    if function.locals:
        lines.append(f"locals {function.locals}")
    for number, block in enumerate(function.blocks):
        lines.append(format_label(function, number))
        lines += [f"  {format_instruction(function, instruction)}" for instruction in block.instructions]
    return "\n".join(lines) + "\n"

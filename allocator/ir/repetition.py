"""Writes out `spread` and `gather`, the short way to keep many values alive."""

from regfuzz.allocator.ir.function import Block, Function, Instruction, Value
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import I64, I64_GROUP, V128, V128_GROUP

_MEMBER = {I64_GROUP: I64, V128_GROUP: V128}


def expanded_size(function: Function) -> int:
    if I64_GROUP not in function.types and V128_GROUP not in function.types:
        return function.size
    counts = _group_sizes(function)
    gathers = [i for i in function.instructions() if i.op.family == "gather"]
    return function.size + sum(n - 1 for n in counts.values()) + sum(counts[i.operands[0]] - 1 for i in gathers)


def _group_sizes(function: Function) -> dict[Value, int]:
    return {i.results[0]: i.immediates[0] for i in function.instructions() if i.op.family == "spread"}


def expand(function: Function) -> Function:
    """`spread v, n` becomes n values, each the one before plus 1 (for vectors, plus v); `gather` adds them up."""
    if I64_GROUP not in function.types and V128_GROUP not in function.types:
        return function
    types = [_MEMBER.get(type, type) for type in function.types]

    def like(value: Value, count: int) -> list[Value]:
        types.extend([types[value]] * count)
        return list(range(len(types) - count, len(types)))

    groups = {group: [group, *like(group, count - 1)] for group, count in _group_sizes(function).items()}
    blocks = []
    for block in function.blocks:
        written: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.op.family == "spread":
                previous = seed = instruction.operands[0]
                for member in groups[instruction.results[0]]:
                    if types[seed] is I64:
                        written.append(Instruction(OPS["addi.i64"], (member,), (previous,), (1,)))
                    else:
                        written.append(Instruction(OPS["add.v128"], (member,), (previous, seed)))
                    previous = member
            elif instruction.op.family == "gather":
                total, *others = groups[instruction.operands[0]]
                type = types[total]
                for member, subtotal in zip(others, like(total, len(others)), strict=True):
                    written.append(Instruction(OPS[f"add.{type}"], (subtotal,), (total, member)))
                    total = subtotal
                written.append(Instruction(OPS[f"copy.{type}"], instruction.results, (total,)))
            else:
                written.append(instruction)
        blocks.append(Block(block.parameters, tuple(written)))
    return function._replace(blocks=tuple(blocks), types=tuple(types))

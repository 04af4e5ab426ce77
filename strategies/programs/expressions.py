"""Expression trees, written out in the order in which a simple front end would."""

from regfuzz.allocator.ir.function import Block, Function, Instruction, Value
from regfuzz.allocator.ir.op import Flags
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import DATA_TYPES, Type
from regfuzz.allocator.machine.demands import demand_of_op
from regfuzz.strategies.programs.constants import immediate
from regfuzz.strategies.tape import endless

_PURE = [
    op
    for op in OPS.values()
    if len(op.results) == 1 and op.operands and set(op.operands + op.results) <= set(DATA_TYPES)
    if not (op.stateful or op.variadic or op.flags is not Flags.UNTOUCHED or op.feature in ("side-exits", "tuples"))
]


def decode_expression(tape: bytes, registers: int, depth: int) -> Function:
    """A tree of at most this depth, whose ops each fit `registers` registers of a class."""
    draw = endless(tape).__next__
    fitting = [op for op in _PURE if max(demand_of_op(op)[:2]) <= registers]
    # Ops with two operands make the tree wide, which is where its pressure comes from.
    by_result = {t: [op for op in fitting if op.results[0] is t for _ in op.operands * 2][1:] for t in DATA_TYPES}
    types: list[Type] = [type for type in DATA_TYPES for _ in range(2)]
    instructions: list[Instruction] = []

    def subtree(type: Type, levels: int) -> Value:
        choice = draw()
        if levels and choice >= 32:
            op = by_result[type][choice % len(by_result[type])]
        elif choice % 4 < 3:
            return 2 * DATA_TYPES.index(type) + choice % 2
        else:
            op = OPS[f"const.{type}"]
        operands = tuple(subtree(operand, levels - 1) for operand in op.operands)
        immediates = tuple(immediate(draw(), kind, (op.operands + op.results)[0]) for kind in op.immediates)
        types.append(type)
        instructions.append(Instruction(op, (len(types) - 1,), operands, immediates))
        return len(types) - 1

    parameters = tuple(range(len(types)))
    result_type = DATA_TYPES[draw() % len(DATA_TYPES)]
    root = subtree(result_type, depth)
    return Function(
        (Block(parameters, (*instructions, Instruction(OPS["return"], (), (root,)))),), tuple(types), result_type
    )

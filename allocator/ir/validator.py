"""Checks that a function is well formed, and so has exactly one meaning."""

from regfuzz.allocator.ir.cfg import Dominance, reverse_postorder
from regfuzz.allocator.ir.function import Function, Instruction, Value
from regfuzz.allocator.ir.op import Flags
from regfuzz.allocator.ir.ops.shorthand import MAX_PADDING_BYTES
from regfuzz.allocator.ir.repetition import expanded_size
from regfuzz.allocator.ir.types import DATA_TYPES, PTR, Type
from regfuzz.allocator.source import InputError

MAX_INSTRUCTIONS = 200_000
MAX_ARGUMENTS = 200
MAX_LOCALS = 8 << 20

Position = tuple[int, int]
"""A block and an instruction in it; -1 stands for the block's parameters."""


class InvalidFunction(InputError):
    def __init__(self, function: Function, position: Position, cause: str) -> None:
        block, index = position
        super().__init__(f"{function.block_name(block)}{f', instruction {index}' * (index >= 0)}: {cause}")
        self.position, self.cause = position, cause


def flag_sources(function: Function) -> dict[Position, Position]:
    """The compare that each reader of the flags sees."""
    at_entry: dict[int, Position | None] = {0: None}  # None: destroyed, or different on two paths
    sources: dict[Position, Position] = {}
    waiting = [0]
    while waiting:
        block = waiting.pop()
        current = at_entry[block]
        for index, instruction in enumerate(function.blocks[block].instructions):
            if instruction.op.flags is Flags.READS:
                if current is None:
                    cause = f"{instruction.op} needs the flags of one compare, on every path, with no call in between"
                    raise InvalidFunction(function, (block, index), cause)
                sources[block, index] = current
            elif instruction.op.flags:
                current = (block, index) if instruction.op.flags is Flags.SETS else None
        for target, _ in function.blocks[block].edges:
            if target not in at_entry or at_entry[target] not in (current, None):
                at_entry[target] = None if target in at_entry else current
                waiting.append(target)
    return sources


def _listed(types: tuple[Type, ...]) -> str:
    return f"({', '.join(map(str, types))})"


def _instruction_fault(function: Function, instruction: Instruction) -> str | None:
    op, results, operands, immediates, edges = instruction

    def types_of(values: tuple[Value, ...]) -> tuple[Type, ...]:
        return tuple([function.types[value] for value in values])

    given = types_of(operands)
    wanted = op.operands
    if op.family == "return":
        wanted = () if function.result_type is None else (function.result_type,)
    elif op.variadic:
        extra = given[len(wanted) :]
        if len(extra) > MAX_ARGUMENTS or not set(extra) <= set(DATA_TYPES):
            return f"a call takes at most {MAX_ARGUMENTS} arguments, of types {_listed(DATA_TYPES)}"
        wanted += extra
    if given != wanted:
        return f"{op} takes {_listed(wanted)}, not {_listed(given)}"
    if types_of(results) != op.results:
        return f"{op} gives {_listed(op.results)}, not {_listed(types_of(results))}"
    if op.feature == "side-exits" and given[-1] is not function.result_type:
        return f"{op} returns {given[-1]}, which is not the function's result type"
    if len(immediates) != len(op.immediates):
        return f"{op} takes {len(op.immediates)} constants, not {len(immediates)}"
    for number, (lowest, highest, _) in zip(immediates, op.immediates, strict=True):
        if not lowest <= number <= highest:
            return f"{number} is out of range for {op}: expected {lowest} to {highest}"
    for target, arguments in edges:
        wanted = types_of(function.blocks[target].parameters)
        if types_of(arguments) != wanted:
            return f"{function.block_name(target)} takes {_listed(wanted)}, not {_listed(types_of(arguments))}"
    return None


def _check_shape(function: Function) -> dict[Value, Position]:
    """Check blocks, edges and definitions. Returns where each value is defined."""
    definitions: dict[Value, Position] = {}

    def define(values: tuple[Value, ...], position: Position) -> None:
        for value in values:
            if not 0 <= value < len(function.types):
                raise InvalidFunction(function, position, f"v{value} has no type")
            if definitions.setdefault(value, position) is not position or values.count(value) > 1:
                raise InvalidFunction(function, position, f"{function.value_name(value)} is defined twice")

    for block, (parameters, instructions) in enumerate(function.blocks):
        for parameter in parameters:
            define((parameter,), (block, -1))
        allowed = (*DATA_TYPES, PTR) if block else DATA_TYPES
        if any(function.types[value] not in allowed for value in parameters):
            raise InvalidFunction(function, (block, -1), f"a parameter here has one of the types {_listed(allowed)}")
        if not instructions or instructions[-1].op.edges is None:
            raise InvalidFunction(function, (block, len(instructions) - 1), "the block must end in a branch or return")
        for index, (op, results, _, _, edges) in enumerate(instructions):
            position = block, index
            define(results, position)
            if op.edges is not None and index != len(instructions) - 1:
                raise InvalidFunction(function, position, f"{op} must be the last instruction of its block")
            if len(edges) not in (op.edges or range(1)):
                raise InvalidFunction(function, position, f"{op} cannot have {len(edges)} edges")
            if any(not 0 < target < len(function.blocks) for target, _ in edges):
                raise InvalidFunction(function, position, "an edge must lead to a block other than the entry")
    return definitions


def validate(function: Function) -> None:
    """Raises `InvalidFunction` at the first thing that is wrong."""
    if function.result_type is not None and function.result_type not in DATA_TYPES:
        raise InvalidFunction(function, (0, -1), f"the result has one of the types {_listed(DATA_TYPES)}")
    definitions = _check_shape(function)
    successors = function.successors()
    for block in sorted(set(range(len(successors))).difference(reverse_postorder(successors))):
        raise InvalidFunction(function, (block, -1), "no path leads to this block")
    dominance = Dominance(successors)
    for block, (_, instructions) in enumerate(function.blocks):
        for index, instruction in enumerate(instructions):
            for value in (*instruction.operands, *(value for edge in instruction.edges for value in edge.arguments)):
                home, at = definitions.get(value, (-1, 0))
                if home < 0 or not (at < index if home == block else dominance.dominates(home, block)):
                    cause = f"{function.value_name(value)} is not defined{' on every path to here' * (home >= 0)}"
                    raise InvalidFunction(function, (block, index), cause)
            if fault := _instruction_fault(function, instruction):
                raise InvalidFunction(function, (block, index), fault)
    flag_sources(function)
    padding = sum(4 * i.immediates[0] for i in function.instructions() if i.op.family == "pad")
    for amount, limit, what in (
        (expanded_size(function), MAX_INSTRUCTIONS, "instructions"),
        (len(function.parameters), MAX_ARGUMENTS, "parameters"),
        (function.locals, MAX_LOCALS, "bytes of locals"),
        (padding, MAX_PADDING_BYTES, "bytes of padding"),
    ):
        if amount > limit:
            raise InvalidFunction(function, (0, -1), f"the function has {amount} {what}; the limit is {limit}")

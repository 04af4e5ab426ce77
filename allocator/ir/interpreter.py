"""Runs a function on unlimited registers. This is the definition of what a program means."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.ir.state import Call, SideExit, State
from regfuzz.allocator.ir.types import Datum
from regfuzz.allocator.ir.world import CALLEE_ADDRESSES, INITIAL_BUFFER, bits_of, call_result, datum_from_bits
from regfuzz.allocator.source import InputError

MAX_STEPS: Final = 5_000_000
MAX_CALLS: Final = 50_000


class Input(NamedTuple):
    arguments: tuple[int, ...]
    """The bits of each."""
    patches: tuple[tuple[int, bytes], ...] = ()
    """Offsets and bytes that replace those of the initial buffer."""

    @property
    def memory(self) -> bytes:
        memory = INITIAL_BUFFER
        for offset, content in self.patches:
            memory = memory[:offset] + content + memory[offset + len(content) :]
        return memory


class Outcome(NamedTuple):
    result: int | None
    """Its bits."""
    memory: bytes
    calls: list[Call]
    path: list[tuple[int, int]]
    """Each edge taken, as a block and the number of the edge."""
    steps: int


class TooLong(InputError):
    """The program does not end within the limits."""


def _call(function: Function, instruction: Instruction, values: list[Any], state: State) -> Datum | None:
    op, _, operands, immediates, _ = instruction
    if len(state.calls) == MAX_CALLS:
        raise TooLong(f"the program makes more than {MAX_CALLS} calls")
    callee = immediates[0] if immediates else CALLEE_ADDRESSES.index(values[operands[0]])
    arguments = operands[len(op.operands) :]
    result_type = function.result_type if op.edges else op.results[0] if op.results else None
    types = tuple(map(function.types.__getitem__, arguments))
    state.calls.append(Call(callee, tuple([bits_of(values[value]) for value in arguments]), types, result_type))
    return None if result_type is None else call_result(len(state.calls) - 1, result_type)


def interpret(
    function: Function,
    given: Input,
    *,
    max_steps: int = MAX_STEPS,
    observer: Callable[[int, list[Any]], None] | None = None,
) -> Outcome:
    """Run a valid, expanded function. `observer` gets each block as it is left, with all values."""
    values: list[Any] = [0] * len(function.types)
    for parameter, bits in zip(function.blocks[0].parameters, given.arguments, strict=True):
        values[parameter] = datum_from_bits(bits, function.types[parameter])
    state = State(given.memory)
    read = values.__getitem__
    blocks = function.blocks
    path: list[tuple[int, int]] = []
    block = steps = 0
    result: Any = None
    while True:
        instructions = blocks[block].instructions
        steps += len(instructions)
        if steps > max_steps:
            raise TooLong(f"the program is still running after {max_steps} instructions")
        try:
            for instruction in instructions:
                op = instruction.op
                # Two operands or one, and one result, are by far the commonest.
                if (arity := op.arity) == 2:
                    left, right = instruction.operands
                    values[instruction.results[0]] = op.meaning(values[left], values[right])
                    continue
                if arity == 1:
                    values[instruction.results[0]] = op.meaning(values[instruction.operands[0]])
                    continue
                _, results, operands, immediates, edges = instruction
                if not op.variadic:
                    if len(operands) == 1:
                        taken = (values[operands[0]], *immediates)
                    else:
                        taken = (*map(read, operands), *immediates) if operands else immediates
                    result = op.meaning(state, *taken) if op.stateful else op.meaning(*taken)
                elif op.family == "return":
                    result = values[operands[0]] if operands else None
                else:
                    result = _call(function, instruction, values, state)
                if len(results) == 1:
                    values[results[0]] = result
                elif results:
                    values[results[0]], values[results[1]] = result
        except SideExit as side_exit:
            result, edges = side_exit.value, ()
        if observer is not None:
            observer(block, values)
        if not edges:
            return Outcome(None if result is None else bits_of(result), bytes(state.memory), state.calls, path, steps)
        number = result if result < len(edges) else len(edges) - 1
        path.append((block, number))
        block, arguments = edges[number]
        if arguments:
            for parameter, value in zip(blocks[block].parameters, list(map(read, arguments))):  # noqa: B905 - slow
                values[parameter] = value

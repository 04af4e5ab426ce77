"""Inputs for a function, chosen to take as many of its edges as a few tries can."""

from typing import Final

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import Input, Outcome, interpret
from regfuzz.allocator.ir.types import BYTES, F64, Type
from regfuzz.strategies.programs.constants import edge_value, scramble

_MOST_TRIES: Final = 8
_PATIENCE: Final = 2


def candidate_input(types: tuple[Type, ...], seed: int, number: int) -> Input:
    """The second is the first with its bits inverted, which turns many branches. Every third has edge values."""
    arguments = []
    for position, type in enumerate(types):
        choice = (seed * 64 + number - (number == 1)) * 256 + position
        bits = scramble(choice, type)
        if number == 1:
            bits ^= 1 << 63 if type is F64 else (1 << 8 * BYTES[type]) - 1
        elif number % 3 == 2 and bits >> 8 & 1:
            bits = edge_value(bits >> 9 if bits >> 20 & 3 else 0, type)
        arguments.append(bits)
    return Input(tuple(arguments))


def choose_inputs(function: Function, seed: int) -> tuple[list[Input], list[Outcome]]:
    """At least two inputs if there are parameters, and each further one that takes a new edge."""
    types = function.parameter_types
    edge_count = sum([len(block.edges) for block in function.blocks])
    inputs: list[Input] = []
    outcomes: list[Outcome] = []
    taken: set[tuple[int, int]] = set()
    failures = 0
    for number in range(_MOST_TRIES if types else 1):
        given = candidate_input(types, seed, number)
        outcome = interpret(function, given)
        if number < 2 or not taken.issuperset(outcome.path) or (number == 2 and seed % 2):
            inputs.append(given)
            outcomes.append(outcome)
            taken.update(outcome.path)
        else:
            failures += 1
        if failures == _PATIENCE or (len(taken) == edge_count and number > seed % 2):
            break
    return inputs, outcomes

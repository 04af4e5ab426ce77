"""Variants of a program that may bring a wrong value out into the open: other inputs, and other results."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import interpret
from regfuzz.allocator.ir.repetition import expand, expanded_size
from regfuzz.allocator.ir.validator import validate
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.programs import surgery
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.inputs import candidate_input

_LARGEST = 200


def _with_other_results(function: Function) -> Iterator[Function]:
    returns = [(n, len(body) - 1) for n, (_, body) in enumerate(function.blocks) if body[-1].op.family == "return"]
    for position in returns:
        for value in islice(surgery.available(function, position), 8):
            changed = function._replace(result_type=function.types[value])
            for other in returns:
                result = value if other == position else surgery.first_of_type(function, other, changed.result_type)
                changed = surgery.with_instruction(changed, other, surgery.returning(result))
            yield changed


def revealing_variants(case: Case) -> Iterator[Case]:
    """All are valid and end."""
    if expanded_size(case.written) > _LARGEST:
        return
    steps = 10 * max(outcome.steps for outcome in case.outcomes) + 200
    for given in case.inputs[0], *(candidate_input(case.written.parameter_types, 1, number) for number in range(3)):
        for function in case.written, *_with_other_results(case.written):
            try:
                validate(function)
                require_fit(expand(function), case.machine)
                interpret(expand(function), given, max_steps=steps)
            except InputError:
                continue
            yield replace(case, written=function, inputs=(given,))

"""Makes a failing call tree smaller, one valid change at a time."""

from collections.abc import Callable, Iterator

from regfuzz.allocator.call_trees.macros import MACROS, Macros
from regfuzz.allocator.call_trees.tree import (
    CONTROLS,
    SCRATCH_INTEGERS,
    SCRATCH_VECTORS,
    CallTree,
    Step,
    Steps,
    is_temporary,
    is_vector,
    walk,
)
from regfuzz.allocator.call_trees.validator import InvalidTree, validate
from regfuzz.fuzz.scratch.reduction import descend, smaller_numbers, without_runs

_Rewrite = Callable[[Steps], Iterator[Steps]]


def reduce_tree(tree: CallTree, still_fails: Callable[[CallTree], bool], macros: Macros = MACROS) -> None:
    def accepts(candidate: CallTree) -> bool:
        try:
            validate(candidate, macros)
        except InvalidTree:
            return False
        return still_fails(candidate)

    kinds = {name: macro.operands for name, macro in macros.items()} | dict(tree.declared)

    def simpler_macros(steps: Steps) -> Iterator[Steps]:
        for index, step in enumerate(steps):
            if step.op in kinds and step.op not in ("set", "vset"):
                for kind, operand in zip(kinds[step.op], step.operands, strict=True):
                    if kind.writes and kind.sort != "slot":
                        plain = Step("vset" if is_vector(operand) else "set", (operand, 0))
                        yield (*steps[:index], plain, *steps[index + 1 :])

    passes = [
        _everywhere(without_runs),
        _everywhere(_unwrapped),
        _without_a_temporary,
        _simpler_settings,
        _everywhere(simpler_macros),
        _everywhere(_simpler_operands),
        _simpler_inputs,
    ]
    descend(tree, passes, accepts)


def _everywhere(rewrite: _Rewrite) -> Callable[[CallTree], Iterator[CallTree]]:
    def rewritten(steps: Steps) -> Iterator[Steps]:
        yield from rewrite(steps)
        for index, step in enumerate(steps):
            for body in rewritten(step.body) if step.body else ():
                yield (*steps[:index], step._replace(body=body), *steps[index + 1 :])
            for otherwise in rewritten(step.otherwise) if step.otherwise else ():
                yield (*steps[:index], step._replace(otherwise=otherwise), *steps[index + 1 :])

    return lambda tree: (tree._replace(steps=steps) for steps in rewritten(tree.steps))


def _unwrapped(steps: Steps) -> Iterator[Steps]:
    for index, step in enumerate(steps):
        replacements = [body for body in (step.body, step.otherwise) if body]
        if step.op in ("loop", "claim"):
            first = (Step("set", step.operands),) if step.op == "loop" else ()
            replacements.append((Step("borrow", step.operands[:1], first + step.body),))
        for replacement in replacements:
            yield (*steps[:index], *replacement, *steps[index + 1 :])


def _replaced(steps: Steps, name: str | int, substitute: str) -> Steps:
    """The steps without the scopes of a temporary, and with another name in its place."""
    result: list[Step] = []
    for step in steps:
        body, otherwise = _replaced(step.body, name, substitute), _replaced(step.otherwise, name, substitute)
        if step.op in ("borrow", "claim", "loop", "release") and step.operands[0] == name:
            result += body
        else:
            operands = [substitute if each == name else each for each in step.operands]
            kept = [each for each in operands if step.op != "lend" or is_temporary(each)]
            result.append(Step(step.op, tuple(kept), body, otherwise))
    return tuple(result)


def _without_a_temporary(tree: CallTree) -> Iterator[CallTree]:
    """A scratch register can go with it, so that the pressure stays the same."""
    for name in dict.fromkeys(each for step in walk(tree.steps) for each in step.operands if is_temporary(each)):
        alike = [register for register in tree.scratch if is_vector(register) == is_vector(name)]
        for substitute in ("q0", "q3") if is_vector(name) else ("x0", "x3"):
            steps = _replaced(tree.steps, name, substitute)
            yield tree._replace(steps=steps)
            for register in alike:
                yield tree._replace(steps=steps, scratch=tuple(each for each in tree.scratch if each != register))


def _simpler_settings(tree: CallTree) -> Iterator[CallTree]:
    yield from (tree._replace(inputs=inputs) for inputs in without_runs(tree.inputs) if inputs)
    yield from (tree._replace(scratch=scratch) for scratch in without_runs(tree.scratch))
    yield from (tree._replace(features=features) for features in without_runs(tree.features))
    yield from (tree._replace(declared=declared) for declared in without_runs(tree.declared))
    if tree.distance:
        yield tree._replace(distance=0)
    vectors = sum(map(is_vector, tree.scratch))
    usual = SCRATCH_INTEGERS[: len(tree.scratch) - vectors] + SCRATCH_VECTORS[:vectors]
    if tree.scratch != usual:
        yield tree._replace(scratch=usual)


def _simpler_operands(steps: Steps) -> Iterator[Steps]:
    for index, step in enumerate(steps):
        for position, operand in enumerate(step.operands):
            options: list[str | int] = []
            if isinstance(operand, int):
                options += smaller_numbers(operand)
            elif step.op not in CONTROLS or step.op in ("if", "slow", "leave", "save"):
                first = "q0" if is_vector(operand) else "in0" if operand[0] == "i" else "x0"
                options += [first, first[:-1] + "1"] if is_temporary(operand) else [first] * (operand != first)
            for option in options:
                operands = (*step.operands[:position], option, *step.operands[position + 1 :])
                yield (*steps[:index], step._replace(operands=operands), *steps[index + 1 :])


def _simpler_inputs(tree: CallTree) -> Iterator[CallTree]:
    for index, given in enumerate(tree.inputs):
        options = list(without_runs(given))
        for position, (name, value) in enumerate(given):
            options += [(*given[:position], (name, less), *given[position + 1 :]) for less in smaller_numbers(value)]
        for option in options:
            yield tree._replace(inputs=(*tree.inputs[:index], option, *tree.inputs[index + 1 :]))

"""`--emitter-command`"""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from hypothesis.strategies import SearchStrategy

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.macros import MACROS, Macros
from regfuzz.allocator.call_trees.tree import (
    CONTROLS,
    SCRATCH_INTEGERS,
    SCRATCH_VECTORS,
    CallTree,
    Step,
    Steps,
    walk,
)
from regfuzz.allocator.scratch.names import canonical
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.external.code import read_code, read_offset
from regfuzz.fuzz.external.session import Answer, Session
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.own.macros import declaring
from regfuzz.fuzz.own.reading import Malformed, Record, each, integer, one_of, reading, text, unexpected
from regfuzz.fuzz.scratch.trees.code import Emission
from regfuzz.fuzz.scratch.trees.exhaustion import first_shortage
from regfuzz.fuzz.scratch.trees.judge import Judge, Refusal
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.scratch import TreeTarget
from regfuzz.strategies.call_trees import call_trees
from regfuzz.strategies.tape import adapted

REFUSED = "refused"

_BASIC_MACROS = ("mov", "set", "add")
"""With these, and with vadd if there are vectors, the generator gives temporaries their values."""
_ACTIONS = ("borrow", "return", "suspend", "resume", "save", "restore", "step")
_REGISTERS = frozenset([*(f"x{number}" for number in range(31)), *(f"q{number}" for number in range(32))])


class _Abilities(NamedTuple):
    most_borrowed: dict[str, tuple[int, int]]
    """By macro, then by class."""
    controls: frozenset[str]
    scratch: tuple[str, ...] | None
    """If its pool is always the same."""

    def needs(self, step: Step, _tree: CallTree) -> tuple[int, int]:
        return self.most_borrowed[step.op]


def _register(value: Any) -> str:
    if not isinstance(value, str) or canonical(value) not in _REGISTERS:
        raise unexpected(value, "a register such as x16 or q31")
    return canonical(value)


_COUNT = partial(integer, expected="a number of registers", allowed=range(33))
_NEEDS = Record("what a macro borrows at most", {"int": 0, "vector": 0}, int=_COUNT, vector=_COUNT)


def _read_abilities(greeting: Answer, macros: Macros) -> _Abilities:
    needs, controls, scratch = Record(
        "a greeting",
        {"scratch": None},
        macros=Record("an object by macro", dict.fromkeys(macros), **dict.fromkeys(macros, _NEEDS)),
        controls=each(one_of(CONTROLS)),
        scratch=each(one_of(SCRATCH_INTEGERS + SCRATCH_VECTORS, "one of x4 to x17, x19 to x27 and q4 to q31")),
    )(greeting)
    most = {name: (need[0], need[1]) for name, need in zip(macros, needs, strict=True) if need is not None}
    has_vectors = any(kind.sort == "vector" for name in most for kind in macros[name].operands)
    for name in _BASIC_MACROS + ("vadd",) * has_vectors:
        if most.get(name) != (0, 0):
            raise InputError(f"its macros must include {name}, which may borrow nothing")
    return _Abilities(most, frozenset(controls), None if scratch is None else tuple(dict.fromkeys(scratch)))


def _steps(steps: Steps, numbers: Iterator[int]) -> list[dict[str, Any]]:
    return [
        {
            "number": next(numbers),
            "op": step.op,
            "operands": [hex(operand) if isinstance(operand, int) else operand for operand in step.operands],
            "body": _steps(step.body, numbers),
            "otherwise": _steps(step.otherwise, numbers),
        }
        for step in steps
    ]


def request_for(tree: CallTree) -> dict[str, Any]:
    steps = _steps(tree.steps, count(1))
    return {"tree": {"scratch": tree.scratch, "features": tree.features, "distance": tree.distance, "steps": steps}}


_EVENT = Record(
    "an event",
    Event._field_defaults | {"hold": None},
    offset=integer,
    action=one_of(_ACTIONS),
    register=_register,
    hold=integer,
    name=text,
    place=text,
)
_EMISSION = Record("an answer", {"events": ()}, code=read_code, events=each(_EVENT))
_REFUSAL = Record("a refusal", {"step": None}, refused=text, step=integer)


def _read_emission(answer: Answer, tree: CallTree) -> Emission:
    code, listed = _EMISSION(answer)
    steps = enumerate(walk(tree.steps), start=1)
    temporaries = {number: str(step.operands[0]) for number, step in steps if step.op in ("borrow", "claim", "loop")}
    temporary = ""
    events: list[Event] = []
    registers: dict[int, str] = {}
    for offset, action, register, hold, name, place in listed:
        try:
            if read_offset(offset, len(code)) < (events[-1].offset if events else 0):
                raise Malformed("comes after an event with a higher offset")
            if action != "step" and not register:
                raise Malformed("lacks its field `register`")
            if hold is None and action not in ("save", "restore"):
                raise Malformed("lacks its field `hold`")
            if action == "borrow" and hold in registers:
                raise Malformed(f"has the hold {hold} of an earlier borrow")
            if action in ("borrow", "resume"):
                registers.setdefault(hold, register)
            if action not in ("save", "restore", "step") and registers.get(hold) != register:
                raise Malformed(f"names {register}, but hold {hold} has not borrowed that")
        except Malformed as error:
            raise error.inside(len(events)).inside("events") from None
        if action == "step":
            temporary = temporaries.get(hold, "")
        elif action == "borrow" and temporary:  # the lifetime check knows a tree's temporary by its name
            name, temporary = temporary, ""
        events.append(Event(offset, action, register, hold or 0, name, place))
    return Emission(code, events)


class EmitterCommand(TreeTarget):
    def __init__(self, command: str, macros: Macros = MACROS) -> None:
        self.name, self._macros = command, macros
        self._session = Session("emitter", command, partial(_read_abilities, macros=macros))

    def cases(self, options: Options) -> SearchStrategy[CallTree]:
        abilities = self._session.declaration(options.timeout)
        macros = {name: self._macros[name] for name in abilities.most_borrowed}
        trees = call_trees(
            size=options.size,
            registers=options.registers,
            controls=abilities.controls,
            macros=macros,
            needs=abilities.needs,
            scratch=abilities.scratch,
            vectors="vadd" in macros,
        )
        return adapted(partial(declaring, macros), trees)

    def judge(self, options: Options) -> Judge:
        # Its needs are upper bounds, so it may succeed where they would not.
        return Judge(partial(self.emit, options=options), None, self._macros)

    def check(self, case: CallTree, options: Options) -> None:
        abilities = self._session.declaration(options.timeout)
        for step in walk(case.steps):
            if step.op not in abilities.controls and step.op not in abilities.most_borrowed:
                raise InputError(f"the target {self.name} does not declare `{step.op}`")
        if abilities.scratch is not None and set(case.scratch) != set(abilities.scratch):
            raise InputError(f"the target {self.name} takes only trees with `scratch {' '.join(abilities.scratch)}`")
        super().check(case, options)

    def emit(self, tree: CallTree, options: Options) -> Emission:
        answer = self._session.ask(request_for(tree), options.timeout)
        with reading("the answer"):
            if REFUSED not in answer:
                return _read_emission(answer, tree)
            reason, number = _REFUSAL(answer)
        shortage = first_shortage(tree, self._session.declaration(options.timeout).needs)
        if shortage is None or (number or shortage.number) < shortage.number:
            step = dict(enumerate(walk(tree.steps), start=1)).get(number)
            message = f"`{step or 'the tree'}` has the registers that it declares, but is refused: {reason}"
            raise Found("needless-exhaustion", message, step.op if step else "")
        self.tally[REFUSED] += 1
        raise Refusal(reason, number)

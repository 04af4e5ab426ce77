"""The rules that give a call tree exactly one meaning, whichever scratch registers an emitter picks."""

import re
from typing import NamedTuple

from regfuzz.allocator.call_trees.macros import IN, MACROS, SPARE, Kind, Macros
from regfuzz.allocator.call_trees.tree import (
    CONTROLS,
    INTEGERS,
    MAX_DEPTH,
    MAX_EXECUTED,
    MAX_STEPS,
    SLOTS,
    STATE,
    VECTORS,
    CallTree,
    Step,
    Steps,
    fails,
    is_temporary,
    is_vector,
)

_TEMPORARY = re.compile(r"[tu](0|[1-9][0-9]{0,5})")
_BIT = Kind("number", highest=63)
_ROUNDS = Kind("number", lowest=1, highest=4095)
_FIXED_NAMES = {"integer": INTEGERS, "vector": VECTORS, "slot": SLOTS}

Names = frozenset[str | int]


class InvalidTree(ValueError):
    def __init__(self, number: int, cause: str) -> None:
        super().__init__(f"step {number}: {cause}")
        self.number = number
        self.cause = cause


class _Scope(NamedTuple):
    visible: Names = frozenset(STATE)
    declared: Names = frozenset()
    counters: Names = frozenset()
    releasable: Names = frozenset()
    """The temporaries whose scopes enclose this one with nothing but borrows and claims in between."""
    catches: bool = False
    depth: int = 0
    rounds: int = 1


def validate(tree: CallTree, macros: Macros = MACROS) -> None:
    """Raise `InvalidTree` for the first step that breaks a rule."""
    _Validator(tree, macros).steps(tree.steps, _Scope(), frozenset(STATE))


class _Validator:
    """Each method takes the names that hold a value on every path, and returns those that do afterwards."""

    def __init__(self, tree: CallTree, macros: Macros) -> None:
        self._tree = tree
        self._kinds = {name: macro.operands for name, macro in macros.items()} | dict(tree.declared)
        self._number = 0
        self._executed = 0
        self._released: set[str | int] = set()
        self._exits: list[Names] = []

    def _require(self, condition: object, cause: str) -> None:
        if not condition:
            raise InvalidTree(self._number, cause)

    def steps(self, steps: Steps, scope: _Scope, defined: Names) -> Names:
        for step in steps:
            self._number += 1
            self._executed += scope.rounds
            self._require(self._number <= MAX_STEPS, f"a tree has at most {MAX_STEPS} steps")
            self._require(self._executed <= MAX_EXECUTED, f"a tree runs at most {MAX_EXECUTED} steps")
            self._require(scope.depth <= MAX_DEPTH, f"a tree is at most {MAX_DEPTH} levels deep")
            bodies = CONTROLS.get(step.op, 0)
            self._require((bodies or not step.body) and (bodies == 2 or not step.otherwise), "too many bodies")
            if step.op in CONTROLS:
                defined = self._control(step, scope, defined)
            else:
                self._require(step.op in self._kinds, f"unknown step '{step.op[:40]}'")
                defined = self._operands(step, self._kinds[step.op], scope, defined)
        return defined

    def _count(self, step: Step, count: int) -> None:
        self._require(len(step.operands) == count, f"{step.op} takes {count} operands, not {len(step.operands)}")

    def _visible(self, name: str | int, scope: _Scope) -> None:
        self._require(name not in self._released, f"{name} has been released")
        self._require(name in scope.visible, f"{name} is not borrowed here, or is lent or saved")

    def _operands(self, step: Step, kinds: tuple[Kind, ...], scope: _Scope, defined: Names) -> Names:
        self._count(step, len(kinds))
        after = set(defined)
        for kind, operand in zip(kinds, step.operands, strict=True):
            if kind.sort == "number":
                fits = isinstance(operand, int) and kind.lowest <= operand <= kind.highest
                self._require(fits, f"expected a number from {kind.lowest} to {kind.highest}, got {operand}")
                continue
            temporary = is_temporary(operand) and kind.sort == ("vector" if is_vector(operand) else "integer")
            names = _FIXED_NAMES[kind.sort]
            self._require(temporary or operand in names, f"expected a name such as {names[0]}, got {operand}")
            self._visible(operand, scope)
            self._require(not kind.reads or operand in defined, f"{operand} does not hold a value on every path")
            if kind.writes or kind == SPARE:
                self._require(operand not in scope.counters, f"{operand} counts a loop, so it cannot be written")
                after.add(operand)
            if kind == SPARE:
                self._require(temporary and step.operands.count(operand) == 1, f"{operand} must be a spare temporary")
                after.remove(operand)
        return frozenset(after)

    def _control(self, step: Step, scope: _Scope, defined: Names) -> Names:
        inner = scope._replace(releasable=frozenset(), depth=scope.depth + 1)
        if step.op in ("borrow", "claim", "loop"):
            return self._declaration(step, scope, inner, defined)
        if step.op in ("if", "slow", "leave"):
            self._operands(step, (IN, _BIT), scope, defined)
            if step.op == "leave":
                self._exits.append(defined)
            return self.steps(step.body, inner, defined) & self.steps(step.otherwise, inner, defined)
        if step.op == "lend":
            for kept in step.operands:
                self._require(is_temporary(kept), f"only temporaries can be kept, not {kept}")
                self._visible(kept, scope)
            lent = {name for name in scope.visible if is_temporary(name) and name not in step.operands}
            self._require(not lent & scope.counters, "a loop's counter must be kept or saved, not lent")
            return self.steps(step.body, inner._replace(visible=scope.visible - lent), defined - lent)
        if step.op in ("save", "release"):
            self._count(step, 1)
            name = step.operands[0]
            self._require(name not in SLOTS, f"{name} is not a register")
            self._visible(name, scope)
            if step.op == "save":
                return self.steps(step.body, inner._replace(visible=scope.visible - {name}), defined)
            self._require(name in scope.releasable, "only borrows and claims may lie between a borrow and its release")
            self._released.add(name)
            return defined - {name}
        self._count(step, 0)
        if step.op == "block":
            outer, self._exits = self._exits, []
            defined = self.steps(step.body, inner, defined).intersection(*self._exits)
            self._exits = outer
            return defined
        if step.op == "attempt":
            kept_body = self.steps(step.body, inner._replace(catches=True), defined)
            fallback = self.steps(step.otherwise, inner, defined)
            return fallback if fails(step.body) else kept_body
        self._require(step.op != "fail" or scope.catches, "fail must be inside an attempt")
        return self.steps(step.body, inner, defined)

    def _declaration(self, step: Step, scope: _Scope, inner: _Scope, defined: Names) -> Names:
        number = self._number
        self._count(step, 1 if step.op == "borrow" else 2)
        name = step.operands[0]
        self._require(_TEMPORARY.fullmatch(str(name)), f"expected a temporary such as t0 or u0, got {name}")
        self._require(name not in scope.declared, f"{name} is already the name of an enclosing temporary")
        inner = inner._replace(visible=scope.visible | {name}, declared=scope.declared | {name})
        if step.op == "loop":
            self._operands(step, (IN, _ROUNDS), inner, defined | {name})
            inner = inner._replace(counters=scope.counters | {name}, rounds=scope.rounds * int(step.operands[1]))
            self._executed += inner.rounds
            self._require(self._executed <= MAX_EXECUTED, f"a tree runs at most {MAX_EXECUTED} steps")
            after = self.steps(step.body, inner, defined | {name})
            if lost := defined - after:
                raise InvalidTree(number, f"{min(map(str, lost))} must hold a value again at the end of the loop")
            return after - {name}
        if step.op == "claim":
            register = step.operands[1]
            fits = register in self._tree.scratch and is_vector(register) == is_vector(name)
            self._require(fits, f"{register} is not a scratch register of the class of {name}")
            rivals = [held for held in scope.visible - self._released if str(held)[0] == str(name)[0]]
            self._require(not rivals, f"another temporary might be in {register}: claim first, or lend")
        after = self.steps(step.body, inner._replace(releasable=scope.releasable | {name}), defined)
        self._released.discard(name)
        return after - {name}

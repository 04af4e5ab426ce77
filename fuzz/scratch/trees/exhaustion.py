"""Predicts, from the tree and each macro's declared needs, where an emitter must refuse for want of a register."""

from collections.abc import Sequence
from typing import NamedTuple

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.tree import (
    CONTROLS,
    CallTree,
    Step,
    Steps,
    count_steps,
    fails,
    is_temporary,
    is_vector,
)
from regfuzz.allocator.scratch.needs import Needs


class Shortage(NamedTuple):
    number: int
    step: Step
    reason: str


def first_shortage(tree: CallTree, needs: Needs) -> Shortage | None:
    vectors = sum(map(is_vector, tree.scratch))
    return _Prediction(tree, needs).search(tree.steps, (len(tree.scratch) - vectors, vectors), {}, False)


def peaks(events: Sequence[Event]) -> dict[int, list[int]]:
    """For each step, the most integer and vector registers that it was seen to borrow at once."""
    most: dict[int, list[int]] = {}
    borrowers: dict[int, int] = {}
    held: dict[tuple[int, bool], set[int]] = {}
    step = 0
    for event in events:
        if event.action == "step":
            step = event.hold
            most.setdefault(step, [0, 0])
        elif event.action not in ("save", "restore"):
            borrower, vector = borrowers.setdefault(event.hold, step), is_vector(event.register)
            holds = held.setdefault((borrower, vector), set())
            if event.action in ("return", "suspend"):
                holds.discard(event.hold)
            elif borrower in most:
                holds.add(event.hold)
                most[borrower][vector] = max(most[borrower][vector], len(holds))
    return most


class _Prediction:
    def __init__(self, tree: CallTree, needs: Needs) -> None:
        self._tree = tree
        self._needs = needs
        self._number = 0
        self._released: set[int] = set()

    def search(self, steps: Steps, size: tuple[int, int], held: dict[str | int, int], banned: bool) -> Shortage | None:
        """`size` is the pool's by class, and `held` has the step that borrowed each temporary that is in it."""
        for step in steps:
            self._number += 1
            number, op = self._number, step.op
            name = step.operands[0] if step.operands else ""
            inner_size, inner_held, wanted = size, held, (0, 0)
            if op not in CONTROLS:
                wanted = self._needs(step, self._tree)
            elif op in ("borrow", "claim", "loop"):
                wanted, inner_held = (0, 1) if is_vector(name) else (1, 0), held | {name: number}
            elif op == "release":
                self._released.add(held[name])
            elif op == "lend":
                inner_held = {kept: held[kept] for kept in step.operands}
            elif op == "save" and is_temporary(name):
                inner_held = {other: since for other, since in held.items() if other != name}
            elif op == "save":
                inner_size = size[0] + (not is_vector(name)), size[1] + is_vector(name)
            if any(wanted) and (reason := self._lack(wanted, size, held, banned)):
                return Shortage(number, step, reason)
            if shortage := self.search(step.body, inner_size, inner_held, banned or op == "forbid"):
                return shortage
            if op == "attempt":
                self._number = number + count_steps(step.body)
                if not fails(step.body):
                    self._number += count_steps(step.otherwise)
                    continue
            elif op == "fail" or fails(step.body):
                return None
            if shortage := self.search(step.otherwise, size, held, banned):
                return shortage
            if fails(step.otherwise):
                return None
        return None

    def _lack(self, wanted: tuple[int, int], size: tuple[int, int], held: dict[str | int, int], banned: bool) -> str:
        if banned:
            return "borrowing is forbidden there"
        for vector, word in enumerate(("integer", "vector")):
            holders = [name for name in held if is_vector(name) == vector and held[name] not in self._released]
            if wanted[vector] > size[vector] - len(holders):
                taken = "".join(f"; {name} has one since step {held[name]}" for name in holders)
                return f"it declares {wanted[vector]} of the {size[vector]} {word} registers{taken}"
        return ""

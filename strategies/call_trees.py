"""Call trees: nested helpers that keep a small scratch pool full."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from hypothesis import strategies as st

from regfuzz.allocator.call_trees.macros import MACROS, SPARE, WORD, Kind, Macros
from regfuzz.allocator.call_trees.tree import (
    CONTROLS,
    FEATURES,
    INTEGERS,
    MAX_STEPS,
    SCRATCH_INTEGERS,
    SCRATCH_VECTORS,
    SLOTS,
    VECTORS,
    CallTree,
    Input,
    Step,
    Steps,
    is_temporary,
    is_vector,
)
from regfuzz.allocator.scratch.needs import Needs, macro_needs
from regfuzz.strategies.tape import endless, tapes

Item = TypeVar("Item")

_EDGES = (0, 1, 4095, 4096, 4097, 0xFFF000, 0x1000000, 0xFFFF, 0x12345, 2**32 - 1, 2**32, 2**63, WORD, WORD - 4096)
_OFFSETS = (0, 8, 16, 248, 255, 256, 257, 264, 0x7F0, 0x7F8, 0x800, 0x808)
_DISTANCES = (0, 0, 0, 0x7800, 0xF800, 0x123450, -0x200, -0x12345, 2**32)
"""0x7800 and 0xF800 put the reach of 8-byte and 16-byte loads in the middle of the buffer."""
_WEIGHTS = {"borrow": 5, "if": 2, "loop": 2, "save": 2, "leave": 2, "lend": 2}
_DEEPEST = 20
_MOST_ROUNDS = 12


def call_trees(
    *,
    size: int | None = None,
    registers: int | None = None,
    controls: Collection[str] = CONTROLS,
    macros: Macros = MACROS,
    needs: Needs = macro_needs,
    scratch: tuple[str, ...] | None = None,
    vectors: bool = True,
) -> st.SearchStrategy[CallTree]:
    """Valid trees of about `size` steps, for a pool of `registers` per class. By default both vary.

    They use the given `controls` and `macros`, and always set, mov, add and vadd, which must borrow nothing.
    By `needs`, a few ask for more than their pool has. `scratch` fixes the pool. Without `vectors` no temporary is
    a vector, and vadd is not needed.
    """
    if size is not None and size < 1:
        raise ValueError(f"size must be at least 1, not {size}")
    if registers is not None and registers < 1:
        raise ValueError(f"registers must be at least 1, not {registers}")
    if unknown := set(controls) - set(CONTROLS):
        raise ValueError(f"unknown control {min(unknown)!r}: expected some of {', '.join(CONTROLS)}")
    return tapes(256, lambda tape: _Builder(tape, registers, controls, macros, needs, vectors).tree(size, scratch))


class _Scope(NamedTuple):
    names: tuple[str, ...]
    """The registers that may be named here."""
    size: tuple[int, int]
    """Of the pool, by class."""
    counters: tuple[str, ...] = ()
    releasable: tuple[str, ...] = ()
    forbidden: bool = False
    depth: int = 0
    rounds: int = 1


class _Builder:
    """Decodes a tape. Between steps, a temporary that holds a value keeps one, so that every loop is valid."""

    def __init__(
        self,
        tape: bytes,
        registers: int | None,
        controls: Collection[str],
        macros: Macros,
        needs: Needs,
        has_vectors: bool,
    ) -> None:
        self._byte: Callable[[], int] = endless(tape).__next__
        self._macros, self._needs, self._allowed = {**MACROS, **macros}, needs, controls
        self._has_vectors = has_vectors
        integers = registers or self._pick((2, 1, 2, 3, 3, 4, 4, 5, 5, 6, 8, 16))
        vectors = registers or self._pick((1, 2, 2, 3, 4))
        self._tree = CallTree(
            (),
            self._some_of(SCRATCH_INTEGERS, integers) + self._some_of(SCRATCH_VECTORS, vectors),
            tuple(feature for feature in FEATURES if self._chance(128)),
            self._pick(_DISTANCES),
        )
        # Emission ends at the first step that asks for too much, so only one sort of step in a tree may.
        self._overdrawn = self._pick(("macro", "macro", "macro", "scope")) if self._chance(48) else ""
        # Swarm testing: a tree with few sorts of step has many of each.
        share, control_share = self._pick((256, 128, 64, 32)), self._pick((256, 170, 100, 50))
        self._ops = [op for op in macros if self._byte() < share] or list(macros)
        chosen = [op for op in CONTROLS if op in controls and op != "fail" and self._byte() < control_share]
        self._controls = [
            op for op in chosen or [op for op in ("borrow",) if op in controls] for _ in range(_WEIGHTS.get(op, 1))
        ]
        self._constants = [self._constant() for _ in range(2)]
        self._novelty = self._pick((255, 224, 160))
        self._recent: list[Step] = []
        self._defined = set(INTEGERS + VECTORS)
        self._released: set[str] = set()
        self._exits: list[set[str]] = []
        self._doomed = False
        """Whether a `fail` is still to be placed."""
        self._temporaries = self._count = 0

    def tree(self, size: int | None, scratch: tuple[str, ...] | None) -> CallTree:
        if scratch is not None:
            self._tree = self._tree._replace(scratch=scratch)
        size = min(size or self._pick((4, 8, 12, 16, 24, 40)), MAX_STEPS - 200)
        vectors = sum(map(is_vector, self._tree.scratch))
        steps = self._steps(_Scope(INTEGERS + VECTORS, (len(self._tree.scratch) - vectors, vectors)), size)
        # The first two inputs differ in every bit, so they take both sides of a branch on them.
        first: Input = tuple((name, self._constant()) for name in INTEGERS)
        second = tuple((name, value ^ WORD) for name, value in first)
        return self._tree._replace(steps=steps, inputs=(first, second))

    def _chance(self, in_256: int) -> bool:
        return self._byte() >= 256 - in_256

    def _pick(self, options: Sequence[Item]) -> Item:
        return options[self._byte() % len(options)]

    def _some_of(self, registers: tuple[str, ...], count: int) -> tuple[str, ...]:
        start = self._byte() % len(registers) if self._chance(96) else 0
        return (registers[start:] + registers[:start])[:count]

    def _constant(self) -> int:
        if self._chance(96):
            return int.from_bytes(bytes([self._byte() for _ in range(8)]))
        return self._pick(_EDGES)

    def _number(self, kind: Kind) -> int:
        if kind.highest == WORD:
            return self._pick(self._constants) if self._chance(160) else self._constant()
        number = self._pick(_OFFSETS) if kind.highest > 256 and self._chance(160) else self._byte() * 15
        return kind.lowest + number % (kind.highest - kind.lowest + 1)

    def _names(self, scope: _Scope, vector: bool) -> list[str]:
        return [name for name in scope.names if (name[0] in "qu") == vector and name not in self._released]

    def _held(self, scope: _Scope, vector: bool) -> list[str]:
        return [name for name in scope.names if name[0] == "tu"[vector] and name not in self._released]

    def _fits(self, scope: _Scope, wanted: tuple[int, int], sort: str) -> bool:
        for vector, count in enumerate(wanted):
            free = 0 if scope.forbidden or not count else scope.size[vector] - len(self._held(scope, bool(vector)))
            if count > free + (sort == self._overdrawn):
                return False
        return True

    def _can_be(self, kind: Kind, name: str, scope: _Scope) -> bool:
        if name not in scope.names or name in self._released or (kind.reads and name not in self._defined):
            return False
        return name not in scope.counters or not (kind.writes or kind == SPARE)

    def _register(self, scope: _Scope, kind: Kind, earlier: Collection[str | int] = ()) -> str | None:
        names = [name for name in self._names(scope, kind.sort == "vector") if self._can_be(kind, name, scope)]
        if kind == SPARE:
            names = [name for name in names if is_temporary(name) and name not in earlier]
        roll = self._byte()
        if roll >= 192:
            names = [name for name in names if name in earlier] or names
        elif roll >= 96:
            names = [name for name in names if name[0] in "tu"] or names
        return self._pick(names) if names else None

    def _operands(self, op: str, scope: _Scope) -> Step | None:
        operands: list[str | int] = []
        for kind in self._macros[op].operands:
            if kind.sort == "number":
                operands.append(self._number(kind))
            elif name := self._pick(SLOTS) if kind.sort == "slot" else self._register(scope, kind, operands):
                operands.append(name)
            else:
                return None
        return Step(op, tuple(operands))

    def _macro(self, scope: _Scope) -> Steps:
        for _ in range(4):
            # Doing a recent thing again finds whatever an emitter remembers for too long.
            again = self._recent and self._byte() > self._novelty
            step = self._pick(self._recent[-4:]) if again else self._operands(self._pick(self._ops), scope)
            if step and self._admit(step, scope):
                return (step,)
        return ()

    def _admit(self, step: Step, scope: _Scope) -> bool:
        """Take a macro if it is valid here and the pool has room for it."""
        operands = list(zip(self._macros[step.op].operands, step.operands, strict=True))
        for kind, operand in operands:
            if kind.sort in ("integer", "vector") and not self._can_be(kind, str(operand), scope):
                return False
        if not self._fits(scope, self._needs(step, self._tree), "macro"):
            return False
        for kind, operand in operands:
            if kind.writes:
                self._defined.add(str(operand))
            elif kind == SPARE:
                self._defined.discard(str(operand))
        self._recent.append(step)
        return True

    def _define(self, name: str, scope: _Scope) -> Steps:
        """Give a temporary a value with a macro that borrows nothing."""
        vector = is_vector(name)
        source = self._register(scope, Kind("vector" if vector else "integer")) or ""
        if vector:
            step = Step("vadd", (name, source, source))
        else:
            plain = not source or self._chance(128)
            step = Step("set", (name, self._pick(self._constants))) if plain else Step("mov", (name, source))
        self._defined.add(name)
        self._recent.append(step)
        self._count += 1
        return (step,)

    def _consume(self, name: str, scope: _Scope) -> Steps:
        """Make a temporary's value reach the output."""
        sinks = [each for each in self._names(scope, is_vector(name)) if not is_temporary(each)]
        if name not in self._defined or self._chance(48):
            return ()
        sink = self._pick(sinks)
        self._count += 1
        return (Step("vadd" if is_vector(name) else "add", (sink, sink, name)),)

    def _steps(self, scope: _Scope, budget: int) -> Steps:
        steps: list[Step] = []
        end = self._count + budget
        for _ in range(2 * budget):
            if self._count >= end:
                break
            before = set(self._defined)
            self._count += 1
            made: Steps = ()
            if self._doomed and self._chance(64):
                self._doomed, made = False, (Step("fail"),)
            elif self._controls and scope.depth < _DEEPEST and self._chance(112):
                made = self._control(self._pick(self._controls), scope, end - self._count)
            made = made or self._macro(scope)
            self._count -= not made
            steps += made
            for name in sorted(before - self._defined - self._released):
                steps += self._define(name, scope)
        return tuple(steps)

    def _branches(self, scope: _Scope, *budgets: int) -> list[Steps]:
        """Bodies of which one runs. Each may give the temporaries that have none a value for after the merge."""
        before, afters, bodies = self._defined, [], []
        unset = [name for name in scope.names if name not in before and name not in self._released]
        for budget in budgets:
            self._defined = set(before)
            body = self._steps(scope, budget)
            for name in unset if all(budgets) else ():
                body += () if name in self._defined else self._define(name, scope)
            bodies.append(body)
            afters.append(self._defined)
        self._defined = set.intersection(*afters)
        return bodies

    def _control(self, op: str, scope: _Scope, room: int) -> Steps:
        if op == "release":
            candidates = [name for name in scope.releasable if name not in self._released]
            if not candidates:
                return ()
            name = self._pick(candidates)
            steps = (*self._consume(name, scope), Step(op, (name,)))
            self._released.add(name)
            return steps
        test = self._register(scope, Kind("integer")) or "", self._pick((0, 1, 2, 12, 31, 32, 63))
        if op == "leave":
            self._exits.append(set(self._defined))
            return (Step(op, test),)
        if room < 1:
            return ()
        budget = room - self._byte() * room // 256
        inner = scope._replace(releasable=(), depth=scope.depth + 1)
        if op in ("borrow", "claim", "loop"):
            return self._declaration(op, scope, inner, budget)
        if op in ("if", "slow"):
            other = budget // 2 if op == "if" and self._chance(176) else 0
            return (Step(op, test, *self._branches(inner, budget - other, other)),)
        if op == "attempt":
            return self._attempt(inner, budget)
        if op == "block":
            outer, self._exits = self._exits, []
            body = self._steps(inner, budget)
            self._defined.intersection_update(*self._exits)
            self._exits = outer
            return (Step(op, (), body),)
        if op == "forbid":
            return (Step(op, (), self._steps(inner._replace(forbidden=True), min(budget, 3))),)
        return self._loan(inner, budget) if op == "lend" else self._save(inner, budget)

    def _declaration(self, op: str, scope: _Scope, inner: _Scope, budget: int) -> Steps:
        vector = op != "loop" and self._chance(64) and self._has_vectors
        rounds = self._pick((2, 1, 3))
        if not self._fits(scope, (not vector, vector), "scope") or (op == "claim" and self._held(scope, vector)):
            return ()
        if op == "claim" and vector not in map(is_vector, self._tree.scratch):
            return ()
        name = f"{'tu'[vector]}{self._temporaries}"
        self._temporaries += 1
        inner = inner._replace(names=(*scope.names, name))
        operands: tuple[str | int, ...] = (name,)
        if op == "loop":
            rounds = rounds if scope.rounds * rounds <= _MOST_ROUNDS else 1
            inner = inner._replace(counters=(*scope.counters, name), rounds=scope.rounds * rounds)
            self._defined.add(name)
            operands, body = (name, rounds), self._steps(inner, budget)
        else:
            if op == "claim":
                operands = name, self._pick([each for each in self._tree.scratch if is_vector(each) == vector])
            inner = inner._replace(releasable=(*scope.releasable, name))
            body = () if self._chance(64) else self._define(name, inner)
            body += self._steps(inner, max(budget - 2, 1))
            body += () if name in self._released else self._consume(name, inner)
        self._defined.discard(name)
        return (Step(op, operands, body),)

    def _attempt(self, inner: _Scope, budget: int) -> Steps:
        outer, before = self._doomed, set(self._defined)
        doomed = self._doomed = "fail" in self._allowed and self._chance(192)
        body = self._steps(inner, budget - budget // 3)
        body += (Step("fail"),) * self._doomed
        self._count += self._doomed
        self._doomed = outer and doomed  # only a fallback that is emitted can fail in its turn
        after, self._defined = self._defined, before
        # A fallback often starts as the failed code did.
        retried = [step for step in body[:2] if step.op in self._macros] if doomed and self._chance(128) else []
        otherwise = tuple(step for step in retried if self._admit(step, inner))
        self._count += len(otherwise)
        otherwise += self._steps(inner, budget // 3)
        if not doomed:
            self._defined, self._doomed = after, outer
        return (Step("attempt", (), body, otherwise),)

    def _loan(self, inner: _Scope, budget: int) -> Steps:
        held = self._held(inner, False) + self._held(inner, True)
        kept = tuple(name for name in held if name in inner.counters or self._chance(64))
        if len(kept) == len(held):
            return ()
        self._defined -= set(held) - set(kept)
        names = tuple(name for name in inner.names if not is_temporary(name) or name in kept)
        return (Step("lend", kept, self._steps(inner._replace(names=names), budget)),)

    def _save(self, inner: _Scope, budget: int) -> Steps:
        vector = self._chance(64) and self._has_vectors
        names = self._names(inner, vector)
        own = [name for name in names if not is_temporary(name)]
        victims = own if len(own) > 2 else []
        if not victims or self._chance(160):
            victims = self._held(inner, vector) or victims
        if not victims:
            return ()
        victim = self._pick(victims)
        size = inner.size if is_temporary(victim) else (inner.size[0] + (not vector), inner.size[1] + vector)
        inner = inner._replace(names=tuple(name for name in inner.names if name != victim), size=size)
        return (Step("save", (victim,), self._steps(inner, budget)),)

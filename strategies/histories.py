"""Histories: what a client might do to a pool, with its mistakes."""

from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from hypothesis import strategies as st

from regfuzz.allocator.scratch.history import ABILITIES, FORMS, REGISTERS, Action, Entry, History
from regfuzz.strategies.tape import endless, tapes

Item = TypeVar("Item")

_WEIGHTS = {"borrow": 6, "release": 5, "assign": 3, "move": 2, "exit": 2, "unwind": 2, "lend": 2, "read": 2}
_OPENERS = ("lend", "vacate", "forbid")
_UNPICKED = ("end", "abort", "close")
_LONG_RUNS = ((3, 66_000), (60, 4200), (400, 1100), (2000, 260), (5000, 35))
"""Of 65,536 histories, how many repeat something at least so often: past each likely size of a counter or a table."""


def pool_histories(
    *, size: int | None = None, registers: int | None = None, abilities: Collection[str] = ABILITIES
) -> st.SearchStrategy[History]:
    """Histories of about `size` steps on a pool of `registers`. By default both vary, the pool mostly up to 16.

    They use only the given `abilities`; pass `()` for the minimal protocol.
    """
    if size is not None and size < 1:
        raise ValueError(f"size must be at least 1, not {size}")
    if registers is not None and registers < 1:
        raise ValueError(f"registers must be at least 1, not {registers}")
    return tapes(192, lambda tape: _Builder(tape, registers, abilities).history(size))


def _with_entries(actions: list[Action]) -> Iterator[Action]:
    """Enter each scope when its handle is made, so that all that happens before it is left happens inside it."""
    for_later: set[str] = set()
    backwards = []
    for action in reversed(actions):
        name = action.operands[0] if action.operands else ""
        if action.op in ("exit", "unwind", "interrupt"):
            for_later.add(name)
        elif FORMS[action.op].operands.startswith("n") and name in for_later:
            backwards.append(Action("enter", (name,)))
        backwards.append(action)
    return reversed(backwards)


class _Builder:
    """Decodes a tape. It only guesses which handles are live: every action has a meaning in every state."""

    def __init__(self, tape: bytes, registers: int | None, abilities: Collection[str]) -> None:
        self._byte = endless(tape).__next__
        self._abilities = abilities
        roll = self._byte()
        count = min(registers or 1 + self._byte() % (4 if roll < 128 else 16 if roll < 246 else 31), len(REGISTERS))
        names = list(REGISTERS)
        order = self._byte() % 4
        if order == 1:
            names.sort(key=lambda name: int(name[1:]))
        self._registers = [names.pop(self._byte() % len(names) if order > 1 else 0) for _ in range(count)]
        self._outsiders = [*names[:2], "x28"]
        self._capacity = count
        self._named = self._registers[0]
        if "vectors" in abilities:
            self._registers += [f"q{31 - 15 * number}" for number in range(self._byte() % 4)]
        usable = [op for op, form in FORMS.items() if form.ability in ("", *abilities) and op not in _UNPICKED]
        share = self._pick((256, 170, 100))
        chosen = [op for op in usable if op == "borrow" or self._byte() < (24 if op == "thread" else share)]
        self._ops = [op for op in chosen for _ in range(_WEIGHTS.get(op, 1))]
        self._by_name = [op for op in usable if "r" in FORMS[op].operands]
        self._just_named = False
        self._live: list[str] = []
        self._empty: list[str] = []
        self._made = self._scopes = 0

    def history(self, size: int | None) -> History:
        size = min(size or self._pick((4, 8, 16, 24, 48)), 100_000)
        # Start near full, where a wrongly freed register is soon given out again.
        actions = [self._action("borrow") for _ in range(min(self._pick((0, 1, self._capacity)), size // 2))]
        actions += [self._any_action() for _ in range(size - len(actions))]
        if "close" in self._abilities and self._byte() >= 224:  # late, since little can follow it
            actions.insert(size * 5 // 8, Action("close"))
        entries = [Entry((action,)) for action in _with_entries(actions)][:size]
        roll = 65_535 - (self._byte() << 8 | self._byte())
        if times := next((times for share, times in _LONG_RUNS if roll < share), 0):
            entries += self._long_run(times)
        return History(tuple(self._registers), tuple(entries))

    def _pick(self, options: Sequence[Item]) -> Item:
        return options[self._byte() % len(options)]

    def _long_run(self, times: int) -> list[Entry]:
        """A cycle that goes through the whole pool, or through its last free register."""
        old, new, other = self._new(), self._new(), self._new()
        setup = [Action("end")] * self._scopes + [Action("clear"), Action("borrow", (old,))]
        setup += [Action("drain")] * (self._byte() % 2) + [Action("release", (old,))]
        cycle = [Action("borrow", (new,))]
        variant = self._byte() % 4
        if variant >= 2:
            cycle += [Action("release", (old,)), Action("borrow", (other,)), Action("release", (other,))]
        elif variant == 1:
            cycle += [Action("move", (other, new)), Action("assign", (new, other))]
        cycle.append(Action(self._pick(("release", "release", "exit", "unwind")), (new,)))
        return [*(Entry((action,)) for action in setup), Entry(tuple(cycle), times)]

    def _any_action(self) -> Action:
        if self._scopes and self._byte() >= 192:
            self._scopes -= 1
            return Action(self._pick(("end", "end", "abort")))
        op = self._pick(self._by_name if self._just_named and self._byte() >= 128 else self._ops)
        self._just_named = op in self._by_name
        return self._action(op if self._made or "h" not in FORMS[op].operands else "borrow")

    def _new(self) -> str:
        self._made += 1
        return f"h{self._made}"

    def _handle(self, stale_share: int = 80) -> str:
        stale = self._byte() >= 256 - stale_share
        handles = self._empty if stale or not self._live else self._live
        return self._pick(handles or self._live)

    def _register(self) -> str:
        if self._byte() < 160:  # otherwise the same again: conflicts take two actions on one register
            self._named = self._pick(self._outsiders if self._byte() >= 160 else self._registers)
        register = self._named
        if "operand" in self._abilities and self._byte() >= 128:
            return {"x": "w", "q": "v"}[register[0]] + register[1:]
        return register

    def _action(self, op: str) -> Action:
        letters = FORMS[op].operands
        self._scopes += op in _OPENERS
        if letters == "*":
            return Action(op, tuple(name for name in self._live if self._byte() >= 208))
        operands = [self._handle(256 if op == "drop" else 80) for _ in range(letters.count("h"))]
        if op == "assign" and self._byte() >= 208:
            operands[0] = operands[1]
        if "r" in letters:
            operands.append(self._pick(("sp", "xzr")) if op == "fixed" and self._byte() >= 192 else self._register())
        gains = op != "borrow" or len(self._live) < self._capacity
        if op in ("release", "exit", "unwind", "interrupt", "move", "assign"):
            gains = operands[-1] in self._live
            self._set(operands[-1], live=False)
        if letters.startswith("n"):
            operands.insert(0, self._new())
        if letters.startswith("n") or op == "assign":
            self._set(operands[0], live=gains)
        if op == "clear":
            self._live, self._empty = [], self._empty + self._live
        return Action(op, tuple(operands))

    def _set(self, handle: str, *, live: bool) -> None:
        source, destination = (self._empty, self._live) if live else (self._live, self._empty)
        if handle in source:
            source.remove(handle)
        if handle not in destination:
            destination.append(handle)
        del self._empty[:-16]

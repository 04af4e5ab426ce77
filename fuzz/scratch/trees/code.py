"""Emitted machine code, with who owns which register at each instruction. Nothing here knows the emitter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.tree import INTEGERS, VECTORS, CallTree, Step, is_temporary, walk
from regfuzz.allocator.machine.locations import Location, parse_location
from regfuzz.fuzz.emulation.decoding import Decoded, decode
from regfuzz.fuzz.finding import Found

STATE_REGISTERS = frozenset(map(parse_location, INTEGERS + VECTORS))


class Emission(NamedTuple):
    """All that an emitter hands to the oracles: a function that starts at the first byte."""

    code: bytes
    events: Sequence[Event] = ()
    """Without them the code is only emulated."""


@dataclass(eq=False)
class Owner:
    """One borrow."""

    register: Location
    step: int
    borrowed: Event
    returned: Event | None = None

    @property
    def role(self) -> str:
        """Its name without what is particular to the tree."""
        name = self.borrowed.name
        return "a temporary" if name[1:].isdigit() and is_temporary(name) else name or "a handle"

    def __str__(self) -> str:
        return f"{self.borrowed.name or 'a handle'} (borrowed at {place_of(self.borrowed)})"


def place_of(event: Event) -> str:
    return event.place or f"{event.offset:+#x}"


class Instruction(NamedTuple):
    decoded: Decoded | None
    owners: dict[Location, Owner]
    step: int
    """The number of the tree's step that it is for, or 0."""
    transfer: Event | None
    """Its `save` or `restore` event."""


class Code:
    """Raises `Found` if the events themselves show a broken pool, unless `strict` is off."""

    def __init__(self, tree: CallTree, emission: Emission, *, strict: bool = True) -> None:
        self.steps: dict[int, Step] = dict(enumerate(walk(tree.steps), start=1))
        self.scratch = frozenset(map(parse_location, tree.scratch))
        self.owners: dict[int, Owner] = {}
        self.instructions: list[Instruction] = []
        self._strict = strict
        words = memoryview(emission.code)[: len(emission.code) & ~3].cast("I")
        owners: dict[Location, Owner] = {}
        step, transfer = 0, None
        for event in (*emission.events, Event(4 * len(words), "end")):
            for word in words[len(self.instructions) : event.offset // 4]:
                decoded = decode(word)
                returns = decoded is not None and decoded.mnemonic == "ret"  # for the function, not for a step
                self.instructions.append(Instruction(decoded, owners, 0 if returns else step, transfer))
                transfer = None
            if event.action == "step":
                step = event.hold
            elif event.action in ("save", "restore"):
                transfer = event
            elif event.action != "end":
                owners = self._after(event, owners, step)
        for owner in owners.values():
            self._report("leaked-register", f"{owner.borrowed.register} is never returned by {owner}", owner.role)

    def successors(self, index: int) -> list[int]:
        decoded = self.instructions[index].decoded
        if decoded is None or decoded.mnemonic in ("ret", "br", "brk", "udf"):
            return []
        following = [] if decoded.mnemonic == "b" else [index + 1]
        if decoded.target is not None and decoded.mnemonic != "bl":
            following.append(index + decoded.target // 4)
        return [each for each in following if 0 <= each < len(self.instructions)]

    def text_at(self, index: int) -> str:
        """The instruction, with a branch's target as an offset from the start."""
        decoded = self.instructions[index].decoded
        if decoded and decoded.target is not None:
            return f"{decoded.text.rpartition('#')[0]}{4 * index + decoded.target:+#x}"
        return decoded.text if decoded else "(no instruction)"

    def op_at(self, index: int) -> str:
        step = self.steps.get(self.instructions[index].step)
        return step.op if step else "the function"

    def describe(self, index: int) -> str:
        decoded, _, number, _ = self.instructions[index]
        source = f" for step {number}, `{self.steps[number]}`" if number in self.steps else ""
        return f"`{decoded.text if decoded else '?'}` at {4 * index:+#x}{source}"

    def _report(self, kind: str, message: str, cause: str) -> None:
        if self._strict:
            raise Found(kind, message, cause)

    def _after(self, event: Event, owners: dict[Location, Owner], step: int) -> dict[Location, Owner]:
        register = parse_location(event.register)
        owner = self.owners.get(event.hold)
        if owner is None:
            owner = self.owners[event.hold] = Owner(register, step, event)
            if register not in self.scratch and register not in STATE_REGISTERS:
                self._report("foreign-register", f"{event.register} is no scratch register, but {owner} got it", "")
        rival = owners.get(register, owner)
        if event.action in ("borrow", "resume"):
            if rival is not owner:
                self._report("duplicate-register", f"{event.register} goes to {owner} while {rival} holds it", "")
            return owners | {register: owner}
        if event.action == "return":
            owner.returned = event
        return {each: holder for each, holder in owners.items() if holder is not owner}

"""An assembly buffer that knows which scratch registers its code may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from regfuzz.allocator.aarch64.listing import Listing, size_of
from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.scratch.errors import Conflict, LabelError, Leak, ScratchError
from regfuzz.allocator.scratch.handle import Handle, Hold
from regfuzz.allocator.scratch.names import Views, canonical
from regfuzz.allocator.scratch.pool import ScratchPool, list_holders
from regfuzz.allocator.scratch.sites import Site, describe

Register = Handle | str

SAVE_BYTES = 16
"""Whatever the register's size, so that SP stays aligned."""

_PAIRS = [
    ("eq", "ne"),
    ("hs", "lo"),
    ("mi", "pl"),
    ("vs", "vc"),
    ("hi", "ls"),
    ("ge", "lt"),
    ("gt", "le"),
    ("cs", "cc"),
]
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


@dataclass(eq=False)
class _Save:
    register: str
    site: Site


@dataclass(eq=False)
class Label:
    emitter: "Emitter"
    name: str
    saves: tuple[_Save, ...]
    """The save scopes in which it was made, and in which it must be bound."""
    site: Site
    bound: bool = False


class _Note(NamedTuple):
    """An event that has no offset yet."""

    action: str
    subject: Hold | str | int
    site: Site = None


_Item = str | Label | _Note


class Assembly(NamedTuple):
    listing: Listing
    events: tuple[Event, ...]
    """Empty if checks are off."""


class Emitter:
    """Takes over `pool`, and closes it in `finish`. Only the thread that made the pool may use either."""

    def __init__(self, pool: ScratchPool) -> None:
        if pool.observer is not None:
            raise Conflict("a pool serves one emitter, and this one has its emitter already")
        self.pool = pool
        pool.observer = self._observe
        self.constants: dict[str, int] = {}
        """Registers that are known to hold a constant here."""
        self._items: list[_Item] = []
        self._cold: list[_Item] = []
        self._labels = 0
        self._saves: tuple[_Save, ...] = ()
        self._step = 0
        self._finished = False
        self._falls_through = True
        self._overwritten_at: dict[Label, dict[Hold, Hold]] = {}
        """For each label that is branched to, the values that a callee has overwritten on some way there."""

    def name(self, register: Register, *, written: bool = False) -> Views:
        """The canonical name of an operand, after checking that it may be used."""
        if isinstance(register, str):
            return Views(self.pool.operand(register))
        name = register.overwrite() if written else register.register
        if register._hold.pool is not self.pool and self.pool.checks:
            raise Conflict(f"{name} is used at {self._here()}, but another emitter gave it to {register._hold}")
        return Views(canonical(name))

    def same(self, first: Register, second: Register) -> bool:
        """Whether two operands are one register, under whatever names."""
        keys = [canonical(each) if isinstance(each, str) else each._hold.key for each in (first, second)]
        return keys[0] == keys[1]

    def emit(self, template: str, *operands: Register | int, writes: int = 1) -> None:
        """One instruction: `emit("add {}, {}, #{}", a, b, 1)`. The first `writes` operands are its destinations.

        Give an operand that is both read and written twice.
        """
        self._check_usable()
        sources = [each if isinstance(each, int) else self.name(each) for each in operands[writes:]]
        destinations = [self.name(each, written=True) for each in operands[:writes] if not isinstance(each, int)]
        for destination in destinations:
            self.constants.pop(destination, None)
        self._items.append(template.format(*destinations, *sources))

    def stack_offset(self, offset: int) -> int:
        """Where the byte that is `offset` above SP outside all saves is now."""
        return offset + SAVE_BYTES * len(self._saves)

    def mark(self, step: int, note: str) -> None:
        """Say which step of the source the following code is for."""
        self._step, self.pool.note = step, note
        self._note("step", step)

    def label(self) -> Label:
        self._check_usable()
        self._labels += 1
        return Label(self, f".l{self._labels}", self._saves, self.pool._site())

    def bind(self, label: Label) -> None:
        self._check_label(label, label.saves == self._saves)
        if label.bound:
            raise LabelError(f"the label made at {describe(label.site)} is bound again at {self._here()}")
        label.bound = True
        if self._falls_through:
            self._flow_to(label)
        self._set_overwritten(self._overwritten_at.get(label, {}))
        self._falls_through = True
        self.constants.clear()  # another path may arrive with other values
        self._items.append(label)

    def branch(self, label: Label, condition: str = "") -> None:
        """Jump, if the flags meet `condition`. Registers that were saved since the label was made are restored."""
        self._check_label(label, label.saves == self._saves[: len(label.saves)])
        crossed = self._saves[len(label.saves) :]
        if crossed and condition:
            stay = self.label()
            self.branch(stay, _OPPOSITE[condition])
            self.branch(label)
            self.bind(stay)
            return
        for save in reversed(crossed):
            self._restore(save)
        self._flow_to(label)
        self._items.append(f"b.{condition} {label.name}" if condition else f"b {label.name}")
        self._falls_through = bool(condition)

    @contextmanager
    def saved(self, victim: Register) -> Iterator[None]:
        """A scope in which `victim`, a handle or a register outside the pool, is on the stack and free to borrow."""
        self._check_usable()
        key = self.pool.operand(victim, always=True) if isinstance(victim, str) else victim._hold.key
        if key in ("sp", "xzr"):
            raise Conflict(f"{key} is saved at {self._here()}, but it cannot serve as a scratch register")
        save = _Save(key, self.pool._site())
        with self.pool.vacate(victim):
            self._note("save", save.register)
            self._items.append(f"str {save.register}, [sp, #-{SAVE_BYTES}]!")
            self._saves += (save,)
            try:
                yield
            finally:
                self._saves = self._saves[:-1]
                self._restore(save)

    @contextmanager
    def slow_path(self, condition: str) -> Iterator[None]:
        """Code that runs if the flags meet `condition`, and then comes back. It is placed after the function.

        It is emitted now, so that it cannot borrow a register that is live where it jumps away.
        """
        entry, back = self.label(), self.label()
        self.branch(entry, condition)
        self._flow_to(back)
        hot, holds, step = self._items, self.pool.holds, self._step
        self._items = []
        self._note("step", step)
        self._transfer((), holds)
        self.bind(entry)
        try:
            yield
        finally:
            self.branch(back)
            self._transfer(self.pool.holds, ())
            self._cold += self._items
            self._items = hot
            self._note("step", self._step)
            self._transfer(holds, self.pool.holds)
            self.bind(back)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If the body raises, its code is taken back. Its registers are not: each returns when its own scope ends."""
        hot, cold, holds = len(self._items), len(self._cold), self.pool.holds
        flow = self._falls_through, dict(self._overwritten_at), dict(self.constants)
        overwritten = self._overwritten()
        try:
            yield
        except BaseException:
            for item in self._items[hot:] + self._cold[cold:]:
                if isinstance(item, Label):
                    item.bound = False
            del self._items[hot:], self._cold[cold:]
            self._falls_through, self._overwritten_at, self.constants = flow
            self._set_overwritten(overwritten)
            self._transfer(holds, self.pool.holds)
            raise

    @contextmanager
    def balanced(self) -> Iterator[None]:
        """A scope that must return all that it borrows."""
        before = self.pool.holds
        yield
        leaked = [hold for hold in self.pool.holds if hold not in before]
        if leaked and self.pool.checks:
            raise Leak(f"the scope at {self._here()} ends, but {list_holders(leaked)}")

    def finish(self) -> Assembly:
        """The code, with the slow paths last. A handle that is still alive is an error."""
        self._check_usable()
        self._finished = True
        self.pool.close()
        for label in self._overwritten_at:
            if not label.bound:
                raise LabelError(f"the label made at {describe(label.site)} is branched to, but never bound")
        listing, events = [], []
        numbers: dict[Hold, int] = {}
        offset = 0
        for item in self._items + self._cold:
            if not isinstance(item, _Note):
                listing.append(item if isinstance(item, str) else f"{item.name}:")
                offset += size_of(listing[-1])
            elif isinstance(subject := item.subject, Hold):
                number = numbers.setdefault(subject, len(numbers) + 1)
                events.append(Event(offset, item.action, subject.key, number, subject.owner, describe(item.site)))
            elif isinstance(subject, str):
                events.append(Event(offset, item.action, subject))
            else:
                events.append(Event(offset, item.action, hold=subject))
        return Assembly(listing, tuple(events))

    def _here(self) -> str:
        return describe(self.pool._site())

    def _check_usable(self) -> None:
        if self.pool.checks:
            self.pool.check_thread()
            if self._finished:
                raise ScratchError(f"the emitter is used at {self._here()}, after it has finished")

    def _check_label(self, label: Label, reachable: bool) -> None:
        self._check_usable()
        if label.emitter is not self or not reachable:
            why = "belongs to another emitter" if label.emitter is not self else "is on the other side of a save"
            raise LabelError(f"the label made at {describe(label.site)} {why}, so it cannot be used at {self._here()}")

    def _note(self, action: str, subject: Hold | str | int, site: Site = None) -> None:
        if self.pool.checks:
            self._items.append(_Note(action, subject, site))

    def _observe(self, action: str, hold: Hold) -> None:
        self.constants.pop(hold.key, None)  # a value belongs to its owner
        self._note(action, hold, hold.ended[1] if hold.ended else hold.lent[0] if hold.lent else hold.site)

    def _transfer(self, before: tuple[Hold, ...], after: tuple[Hold, ...]) -> None:
        """Account for changes of ownership that happened in code that is not here."""
        for hold in before:
            if hold not in after:
                self._observe("suspend", hold)
        for hold in after:
            if hold not in before:
                self._observe("resume", hold)

    def _restore(self, save: _Save) -> None:
        self.constants.pop(save.register, None)
        self._note("restore", save.register)
        self._items.append(f"ldr {save.register}, [sp], #{SAVE_BYTES}")

    def _overwritten(self) -> dict[Hold, Hold]:
        return {hold: hold.overwritten_by for hold in (*self.pool.holds, *self.pool._lent) if hold.overwritten_by}

    def _set_overwritten(self, overwritten: dict[Hold, Hold]) -> None:
        for hold in (*self.pool.holds, *self.pool._lent):
            hold.overwritten_by = overwritten.get(hold)

    def _flow_to(self, label: Label) -> None:
        self._overwritten_at[label] = self._overwritten_at.get(label, {}) | self._overwritten()

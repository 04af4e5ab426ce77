"""A finite pool of scratch registers, each with at most one owner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from threading import get_ident

from regfuzz.allocator.scratch.errors import Conflict, Exhausted, Forbidden, Leak, WrongThread
from regfuzz.allocator.scratch.handle import Handle, Hold
from regfuzz.allocator.scratch.names import VECTORS, canonical
from regfuzz.allocator.scratch.sites import Site, caller, describe

_ALWAYS = frozenset({"available", "vectors", "fixed", "claim", "lend", "vacate", "include", "no-copy"})
_CHECKED = _ALWAYS | {"strict", "lists-holders", "forbid", "operand", "close", "one-thread"}


@lru_cache(maxsize=256)
def _by_canonical_name(registers: tuple[str, ...]) -> dict[str, str]:
    members: dict[str, str] = {}
    for register in registers:
        key = canonical(register)
        if key in members:
            raise ValueError(f"{members[key]} and {register} are one register, which a pool cannot hold twice")
        members[key] = register
    return members


class ScratchPool:
    """Hands out the first free register, in the order given.

    With `checks=False` it records no places and reports no misuse, and it picks the same registers.
    """

    def __init__(self, registers: Sequence[str], *, checks: bool = True) -> None:
        self.checks = checks
        self.note = ""
        """What is being emitted, such as a bytecode offset. Messages give it beside the Python line."""
        self.observer: Callable[[str, Hold], None] | None = None
        """Told of each `borrow`, `return`, `suspend` and `resume`."""
        self._members = _by_canonical_name(tuple(registers))  # shared between pools: replace it, never change it
        self._holders: dict[str, Hold] = {}
        self._fixed: list[Hold] = []
        self._lent: list[Hold] = []
        self._bans: list[tuple[str, Site]] = []
        self._thread = get_ident()

    @property
    def abilities(self) -> frozenset[str]:
        """What regfuzz may test beyond borrowing and releasing."""
        return _CHECKED if self.checks else _ALWAYS

    @property
    def registers(self) -> tuple[str, ...]:
        return tuple(self._members.values())

    @property
    def holds(self) -> tuple[Hold, ...]:
        """The registers in use, oldest first. Those that are lent out do not count."""
        return tuple(self._holders.values())

    def available(self, *, vector: bool = False) -> int:
        """The number of free registers of one class."""
        return len([key for key in self._members if key not in self._holders and (key in VECTORS) == vector])

    def is_available(self, register: str) -> bool:
        key = canonical(register)
        return key in self._members and key not in self._holders

    def borrow(self, name: str = "", *, vector: bool = False) -> Handle:
        """Any free register. Messages call its owner `name`, or else after the function that borrowed."""
        site = self._admit()
        return self._take(self._choose(vector, name, site), name, site)

    def claim(self, register: str, name: str = "") -> Handle:
        """One particular register of the pool."""
        site = self._admit()
        key = canonical(register)
        if key not in self._members:
            raise Conflict(f"{register} is claimed at {describe(site)}, but it is not in the pool")
        self._require_unheld(register, "claimed", self._holders.values())
        return self._take(key, name, site)

    def fixed(self, register: str, name: str = "") -> Handle:
        """A handle for a register outside the pool, such as sp, xzr or a global base. Several may share one."""
        self.operand(register, always=True)
        hold = Hold(self, register, canonical(register), name, self._site())
        self._fixed.append(hold)
        return Handle(hold)

    def operand(self, register: str, *, always: bool = False) -> str:
        """The canonical form of a bare name. Any name of a scratch register is refused: that takes a handle."""
        key = canonical(register)
        if key in self._members and (self.checks or always):
            self._require_unheld(register, "named", [*self._holders.values(), *self._lent])
            raise Conflict(
                f"{register} is named at {describe(self._site())}, but {self._members[key]} is a scratch register "
                "that any macro may take: borrow it, claim it or exclude it"
            )
        return key

    def include(self, register: str) -> None:
        """Add a register, unless the pool has it."""
        self._require_unheld(register, "included", self._fixed)
        if canonical(register) not in self._members:
            self._members = {**self._members, canonical(register): register}

    def exclude(self, register: str) -> None:
        """Take out a free register, if the pool has it."""
        self._require_unheld(register, "excluded", [*self._holders.values(), *self._lent])
        self._members = {key: name for key, name in self._members.items() if key != canonical(register)}

    @contextmanager
    def forbid(self) -> Iterator[None]:
        """A scope in which every borrow and claim is an error."""
        ban = "borrowing is forbidden", self._site()
        self._bans.append(ban)
        try:
            yield
        finally:
            self._bans.remove(ban)

    @contextmanager
    def lend(self, *, keep: Iterable[Handle] = ()) -> Iterator[None]:
        """A scope in which all borrowed registers but those of `keep` are free for a callee.

        Afterwards their handles own them again, but may not read one that the callee took before writing it.
        """
        kept = [handle._hold for handle in keep if handle._usable("kept")]
        with self._suspended([hold for hold in self._holders.values() if hold not in kept]):
            yield

    @contextmanager
    def vacate(self, victim: Handle | str) -> Iterator[None]:
        """A scope in which one more register is free. The caller saves its value before and restores it after."""
        if isinstance(victim, str):
            self.operand(victim, always=True)
            self.include(victim)
            try:
                yield
            finally:
                try:
                    self._take_back([canonical(victim)])
                finally:
                    self.exclude(victim)
            return
        victim._usable("saved")
        if victim._hold in self._fixed:
            raise Conflict(f"{victim._hold.register} is saved at {describe(self._site())}, but it is fixed")
        with self._suspended([victim._hold], saved=True):
            yield

    def close(self) -> None:
        """End the pool's life. A register that is still borrowed is an error, and so is any later use."""
        site = self._site()
        leaked = [*self._holders.values(), *self._lent]
        for hold in [*leaked, *self._fixed]:
            hold.ended = "left behind when its pool closed", site
        self._holders.clear()
        self._fixed.clear()
        self._bans.append(("the pool is closed", site))
        if leaked and self.checks:
            raise Leak(f"the pool closes at {describe(site)}, but {list_holders(leaked)}")

    def check_thread(self) -> None:
        if get_ident() != self._thread:
            raise WrongThread(f"a pool that another thread made is used at {describe(self._site())}")

    def _site(self) -> Site:
        return caller(self.note) if self.checks else None

    def _admit(self) -> Site:
        """Check that a register may be taken now, and say from where."""
        if not self.checks:
            return None
        site = caller(self.note)
        self.check_thread()
        if self._bans:
            reason, since = self._bans[-1]
            raise Forbidden(f"a register is borrowed at {describe(site)}, but {reason} since {describe(since)}")
        return site

    def _choose(self, vector: bool, name: str, site: Site) -> str:
        for key in self._members:
            if key not in self._holders and (key in VECTORS) == vector:
                return key
        holders = [hold for key, hold in self._holders.items() if (key in VECTORS) == vector]
        raise Exhausted(
            f"no {'vector' if vector else 'integer'} scratch register is free for {name or 'the borrow'} "
            f"at {describe(site)}: {list_holders(holders) or 'the pool has none'}"
        )

    def _take(self, key: str, name: str, site: Site) -> Handle:
        hold = self._holders[key] = Hold(self, self._members[key], key, name, site)
        for lender in reversed(self._lent):
            if lender.key == key:
                if not lender.saved:
                    lender.overwritten_by = hold
                break
        if self.observer:
            self.observer("borrow", hold)
        return Handle(hold)

    def _give_back(self, hold: Hold) -> None:
        if self.checks:
            self.check_thread()
        hold.ended = "released", self._site()
        if hold in self._fixed:
            self._fixed.remove(hold)
            return
        self._holders.pop(hold.key, None)
        if self.observer:
            self.observer("return", hold)

    def _require_unheld(self, register: str, action: str, holds: Iterable[Hold]) -> None:
        key = canonical(register)
        for hold in holds:
            if hold.key == key:
                raise Conflict(f"{register} is {action} at {describe(self._site())}, but {list_holders([hold])}")

    @contextmanager
    def _suspended(self, holds: list[Hold], *, saved: bool = False) -> Iterator[None]:
        since = (self._site(),)
        for hold in holds:
            hold.lent, hold.saved = since, saved
            del self._holders[hold.key]
            self._lent.append(hold)
            if self.observer:
                self.observer("suspend", hold)
        try:
            yield
        finally:
            try:
                self._take_back([hold.key for hold in holds])
            finally:
                for hold in holds:
                    hold.lent = None
                    self._lent.remove(hold)
                    self._holders[hold.key] = hold
                    if self.observer:
                        self.observer("resume", hold)

    def _take_back(self, keys: list[str]) -> None:
        """Empty the handles that still have one of these registers at the end of the scope that provided it."""
        squatters = [self._holders[key] for key in keys if key in self._holders]
        for hold in squatters:
            self._give_back(hold)
            hold.ended = "taken back by its lender", self._site()
        if squatters and self.checks:
            lenders = "".join(f"; it goes back to {hold}" for hold in self._lent if hold.key == squatters[0].key)
            raise Leak(f"a loan ends at {describe(self._site())}, but {list_holders(squatters)}{lenders}")


def list_holders(holds: Iterable[Hold]) -> str:
    return "; ".join(f"{hold.register} is held by {hold}" for hold in holds)

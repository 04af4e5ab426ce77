"""Handles: the one way to reach a borrowed register."""

from typing import TYPE_CHECKING, NoReturn

from regfuzz.allocator.scratch.errors import EmptyHandle, Lent, Overwritten
from regfuzz.allocator.scratch.sites import Site, caller, describe

if TYPE_CHECKING:
    from regfuzz.allocator.scratch.pool import ScratchPool


class Hold:
    """One ownership of one register, from borrow to return. A move passes it from handle to handle."""

    __slots__ = ("ended", "key", "lent", "name", "overwritten_by", "pool", "register", "saved", "site")

    def __init__(self, pool: "ScratchPool", register: str, key: str, name: str, site: Site) -> None:
        self.pool = pool
        self.register = register
        self.key = key
        """The canonical name of the register."""
        self.name = name
        self.site = site
        self.lent: tuple[Site] | None = None
        self.saved = False
        """Whether, while lent, its value is kept elsewhere."""
        self.overwritten_by: Hold | None = None
        self.ended: tuple[str, Site] | None = None

    @property
    def owner(self) -> str:
        return self.name or (self.site[0].co_name if self.site else "a handle")

    def __str__(self) -> str:
        return f"{self.owner}, which took it at {describe(self.site)}"


class Handle:
    """Owns one register until it is released, moved from, or leaves its `with`. It cannot be copied."""

    __slots__ = ("_hold", "_moved")

    def __init__(self, hold: Hold) -> None:
        self._hold = hold
        self._moved: tuple[str, Site] | None = None

    @property
    def empty(self) -> bool:
        return self._moved is not None or self._hold.ended is not None

    @property
    def register(self) -> str:
        """The register's name, to read its value."""
        hold = self._hold
        if self._moved or hold.ended or hold.lent or hold.overwritten_by:
            self._usable("used")
            if hold.overwritten_by and hold.pool.checks:
                raise Overwritten(
                    f"{hold.register} is read at {describe(caller(hold.pool.note))} for {hold}, "
                    f"but while lent it was overwritten by {hold.overwritten_by}"
                )
        return hold.register

    def overwrite(self) -> str:
        """The register's name, to give it a new value. That is allowed after a callee has overwritten it."""
        self._usable("written")
        self._hold.overwritten_by = None
        return self._hold.register

    def release(self) -> None:
        hold = self._hold
        if self._usable("released"):
            hold.pool._give_back(hold)

    def move(self) -> "Handle":
        """A new handle for the register. This one becomes empty."""
        successor = Handle(self._hold)
        if self._usable("moved"):
            self._moved = "moved", self._hold.pool._site()
        else:
            successor._moved = "moved", None
        return successor

    def assign(self, other: "Handle") -> None:
        """Release this handle's register, if it has one, and take over the other's."""
        if other is self:
            return
        if not self.empty:
            self._usable("assigned to")
        taken = other.move()
        if not self.empty:
            self.release()
        self._hold, self._moved = taken._hold, taken._moved

    def __enter__(self) -> "Handle":
        return self

    def __exit__(self, _type: object, _error: object, _trace: object) -> None:
        if self._moved is None and self._hold.ended is None:
            self.release()

    def __reduce_ex__(self, _protocol: object) -> NoReturn:
        # copy, deepcopy and pickle all come here.
        raise TypeError(f"a handle cannot be copied, only moved: {self._hold.register} belongs to {self._hold}")

    def __repr__(self) -> str:
        return "<empty handle>" if self.empty else f"<{self._hold.register}, held by {self._hold}>"

    def _usable(self, action: str) -> bool:
        """Whether the register is this handle's to use. With checks on, it raises rather than say no."""
        hold = self._hold
        gone = self._moved or hold.ended
        if not gone and not hold.lent:
            return True
        pool = hold.pool
        if not pool.checks:
            return False
        holder = pool._holders.get(hold.key)
        now = f"; it now belongs to {holder}" if holder and holder is not hold else ""
        misuse = f"{hold.register} is {action} at {describe(caller(pool.note))} through the handle of {hold}"
        if gone:
            raise EmptyHandle(f"{misuse}, but that was {gone[0]} at {describe(gone[1])}{now}")
        assert hold.lent is not None
        raise Lent(f"{misuse}, but it is lent since {describe(hold.lent[0])}{now}")

"""A pool under test, side by side with a model of who owns what. This part needs only the minimal protocol.

Where the protocol leaves a choice, every choice is accepted. An action that makes no sense in the present
state, or that needs a `move` or `assign` which the handles lack, does nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from regfuzz.allocator.scratch.history import Action
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.guard import TimeIsUp, crash_of

PoolFactory = Callable[[Sequence[str]], Any]


class _Failure(Exception):
    """Unwinds a scope."""


class _Interrupt(BaseException):
    """Unwinds a scope, as KeyboardInterrupt does."""


class Result(NamedTuple):
    value: Any
    error: BaseException | None


def attempt(function: Callable[..., Any], *arguments: Any, **options: Any) -> Result:
    """Call something that is allowed to raise whatever it likes."""
    try:
        return Result(function(*arguments, **options), None)
    except (KeyboardInterrupt, TimeIsUp):
        raise
    except BaseException as error:
        return Result(None, error)


def demand(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call something that must not raise."""
    value, error = attempt(function, *arguments, **options)
    if error is not None:
        raise crash_of("the pool", error)
    return value


def place(step: int) -> str:
    return f"step {step}" if step else "the end of the history"


@dataclass(eq=False)
class Owner:
    """A handle, and what the model knows of it."""

    name: str
    handle: Any
    step: int
    register: str | None
    emptied: tuple[str, str, int] = ("never filled", "no register", 0)
    """How it became empty, which register it had, and at which step."""
    entered: bool = False
    fixed: bool = False
    lent: bool = False
    overwritten: str = ""
    """The callee that took the register while it was lent."""

    def __str__(self) -> str:
        return f"{self.name} (at {place(self.step)})"


class BasicModel:
    """`perform` raises `Found`, with a cause only if it is a crash: `check_history` works out the others."""

    def __init__(self, factory: PoolFactory, registers: Sequence[str]) -> None:
        self._factory = factory
        self._registers = tuple(registers)
        self._given = list(registers)  # the second pool gets the same list, so the first must not have used it up
        self.pool = demand(factory, self._given)
        self.members = list(registers)
        self.holders: dict[str, Owner] = {}
        self.owners: dict[str, Owner] = {}
        self.banned = 0
        self.step = 0
        self.doing = ""
        """The last action, in words that do not depend on the history."""
        self.background = ""
        """What became of the empty handle that the last action used, if it used one."""
        self.spare_exhaustion = False
        """Whether to leave out the borrows that must fail."""
        self._exhaustion: BaseException | None = None
        self._other_handles: list[Any] = []
        self._retired: list[Any] = []
        self._drained = 0
        self._last_owners: dict[str, Owner] = {}

    def perform(self, step: int, action: Action) -> None:
        self.step, self.doing, self.background = step, action.op, ""
        getattr(self, f"_do_{action.op}")(*action.operands)
        # One guarded call for all, since this is the hottest loop; the second look is for the message.
        if attempt(self._registers_are_kept).value is not True:
            for register, owner in self.holders.items():
                if not owner.overwritten:
                    self._expect_register(owner, owner.handle, register)

    def _registers_are_kept(self) -> bool:
        return all(owner.overwritten or owner.handle.register == owner.register for owner in self.holders.values())

    def abandon(self) -> None:
        """Give back what can be, so that a pool with state outside itself starts the next history clean."""
        for handle in [*(owner.handle for owner in self.holders.values()), *self._other_handles]:
            attempt(lambda handle=handle: handle.release())

    def free(self, vector: bool = False) -> list[str]:
        return [name for name in self.members if name not in self.holders and (name[0] == "q") == vector]

    def _expect_register(self, owner: Owner, handle: Any, register: str | None) -> None:
        now, error = attempt(getattr, handle, "register")
        if error is not None or now != register:
            said = f"raises {type(error).__name__}" if error is not None else f"is {_shown(now)}"
            raise Found("lost-register", f"{owner} owns {register}, but after {place(self.step)} its register {said}")

    def _acquire(
        self, name: str, allowed: list[str], function: Callable[..., Any], *given: Any, **options: Any
    ) -> bool:
        """Borrow or claim. It must yield one of `allowed`, or raise if there is none."""
        allowed = [] if self.banned else allowed
        self._retire(name)
        if not allowed:
            self.doing = f"failed {self.doing}"
            if self.spare_exhaustion:
                return False
        handle, error = attempt(function, *given, **options)
        if error is not None:
            if allowed:
                raise self._leak(allowed[0], name, error)
            self._exhaustion = error.with_traceback(None)
            return False
        self._other_handles.append(handle)
        register = attempt(getattr, handle, "register").value
        owner = Owner(name, handle, self.step, register)
        if not isinstance(register, str) or register not in self.members:
            got = f"a handle for {_shown(register)}" if register is not None else _shown(handle)
            wanted = f"one of {' '.join(allowed)}" if allowed else "an exception"
            raise Found("foreign-register", f"{owner} gets {got}, not {wanted}")
        if register in self.holders:
            raise Found("duplicate-register", f"{register} goes to {owner} while {self.holders[register]} holds it")
        if register not in allowed:
            why = "borrowing is not allowed" if self.banned else "it asked for another"
            raise Found("missed-misuse" if self.banned else "foreign-register", f"{owner} gets {register}, but {why}")
        self._other_handles.pop()
        self.holders[register] = self.owners[name] = owner
        self._taken(register)
        return True

    def _retire(self, name: str) -> None:
        """Free a name. Its handle stays alive, so that only `drop` runs a destructor."""
        if name in self.owners:
            self._retired.append(self.owners.pop(name).handle)

    def _leak(self, register: str, name: str, error: BaseException) -> Found:
        last = self._last_owners.get(register)
        since = f"since {last} gave it up at {place(last.emptied[2])}" if last else "and was never borrowed"
        message = f"{register} is free {since}, but {name} (at {place(self.step)}) gets {type(error).__name__}"
        crash = crash_of("the pool", error).finding
        return Found("leaked-register", message, details=(*crash.details, crash.message))

    def _taken(self, register: str) -> None:
        """Called after each borrow or claim that succeeds."""

    def _misuse(self, owner: Owner, function: Callable[..., Any], *arguments: Any) -> Result:
        """Use a handle that is empty or lent. The minimal protocol lets that raise or pass."""
        return attempt(function, *arguments)

    def _empty(self, owner: Owner, how: str) -> None:
        if owner.register is not None:
            owner.emptied = how, owner.register, self.step
            if not owner.fixed:
                del self.holders[owner.register]
                self._last_owners[owner.register] = Owner(owner.name, None, owner.step, None, owner.emptied)
            owner.register, owner.fixed, owner.overwritten = None, False, ""

    def _pass_on(self, source: Owner, destination: Owner, how: str) -> None:
        register, destination.fixed, destination.overwritten = source.register, source.fixed, source.overwritten
        self._empty(source, how)
        destination.register, destination.step = register, self.step
        if register is not None and not destination.fixed:
            self.holders[register] = destination

    def _is_stale(self, owner: Owner, preposition: str = "of") -> bool:
        """Whether the handle has no register to use. If so, that becomes part of what is being done."""
        if owner.lent:
            self.doing += f" {preposition} a lent handle"
            self.background = f"{owner} had lent {owner.register}"
        elif owner.register is None:
            how, register, step = owner.emptied
            self.doing += f" {preposition} a handle that was {how}"
            self.background = f"{owner} had {register} until {place(step)}"
        return owner.lent or owner.register is None

    def _do_borrow(self, name: str) -> None:
        self._acquire(name, self.free(), lambda: self.pool.borrow())

    def _do_drain(self) -> None:
        self.doing = "borrow"
        while self._acquire(self._drained_name(), self.free(), lambda: self.pool.borrow()):
            pass

    def _drained_name(self) -> str:
        self._drained += 1
        return f"draining borrow {self._drained}"

    def _do_release(self, name: str) -> None:
        if owner := self.owners.get(name):
            self._release(owner)

    def _release(self, owner: Owner) -> None:
        if self._is_stale(owner):
            self._misuse(owner, lambda: owner.handle.release())
        else:
            self.background = f"{owner} had {owner.register}"
            demand(lambda: owner.handle.release())
            self._empty(owner, "released")

    def _do_clear(self) -> None:
        self.doing = "release"
        for owner in list(self.holders.values()):
            self._release(owner)
        self.background = ""

    def _do_enter(self, name: str) -> None:
        owner = self.owners.get(name)
        if owner and owner.register and not owner.entered and not owner.lent:
            yielded = demand(lambda: type(owner.handle).__enter__(owner.handle))
            owner.entered = True
            if yielded is not owner.handle:
                self._expect_register(owner, yielded, owner.register)

    def _do_exit(self, name: str, error: BaseException | None = None) -> None:
        self._do_enter(name)
        owner = self.owners.get(name)
        if owner is None or not owner.entered or owner.lent:
            return
        owner.entered = False
        stale = self._is_stale(owner)
        self.background = self.background or f"{owner} had {owner.register}"
        swallowed, raised = self._leave_scope(owner.handle, error)
        if raised is not None and not stale:
            raise crash_of("the pool", raised)
        self._empty(owner, "released")
        if swallowed:
            raise Found("swallowed-exception", f"the scope of {owner} swallows the {type(error).__name__} raised in it")

    def _leave_scope(self, scope: Any, error: BaseException | None) -> tuple[bool, BaseException | None]:
        """As `with` does it. Says whether `error` was swallowed, and what else was raised."""
        if error is None:
            return False, attempt(lambda: type(scope).__exit__(scope, None, None, None)).error
        try:
            raise error
        except type(error):
            swallowed, raised = attempt(lambda: type(scope).__exit__(scope, type(error), error, error.__traceback__))
        error.__traceback__ = None
        return bool(swallowed), None if raised is error else raised

    def _do_unwind(self, name: str) -> None:
        # What unwinds a scope is most often the pool's own complaint.
        error, self._exhaustion = self._exhaustion, None
        self._do_exit(name, _Failure() if error is None else error)

    def _do_interrupt(self, name: str) -> None:
        self._do_exit(name, _Interrupt())

    def _do_move(self, name: str, source_name: str) -> None:
        source = self.owners.get(source_name)
        if source is None or not hasattr(source.handle, "move"):
            return
        if not self._is_stale(source):
            self.background = f"{source} had {source.register}"
            self._retire(name)
            self.owners[name] = Owner(name, demand(source.handle.move), self.step, None)
            self._pass_on(source, self.owners[name], "moved from")
        elif (handle := self._misuse(source, source.handle.move).value) is not None and not source.lent:
            self._retire(name)
            self.owners[name] = Owner(name, handle, self.step, None, ("moved from an empty one", *source.emptied[1:]))

    def _do_assign(self, name: str, source_name: str) -> None:
        owner, source = self.owners.get(name), self.owners.get(source_name)
        if owner is None or source is None or owner.lent or source.lent or not hasattr(owner.handle, "assign"):
            return
        self.background = f"{owner} had {owner.register}"
        if owner is source:
            self.doing = "self-assignment"
            self._is_stale(owner)
            attempt(owner.handle.assign, owner.handle)
        elif self._is_stale(source, "from"):
            # If that raises, the destination may or may not have let go, so make sure.
            if attempt(owner.handle.assign, source.handle).error is not None:
                attempt(owner.handle.release)
            self._empty(owner, "assigned an empty one")
        elif self._is_stale(owner, "to"):
            if attempt(owner.handle.assign, source.handle).error is None:
                self._pass_on(source, owner, "assigned from")
        else:
            demand(owner.handle.assign, source.handle)
            self._empty(owner, "released")
            self._pass_on(source, owner, "assigned from")

    def _do_read(self, name: str) -> None:
        if (owner := self.owners.get(name)) and self._is_stale(owner):
            self._misuse(owner, getattr, owner.handle, "register")

    def _do_drop(self, name: str) -> None:
        """Only an empty handle: a pool may or may not take back the register of one that is collected."""
        if name in self.owners and self.owners[name].register is None:
            self._is_stale(self.owners.pop(name))

    def _do_second(self) -> None:
        self.doing = "use of a second pool"
        other = BasicModel(lambda _: self._factory(self._given), self._registers)
        other.spare_exhaustion = self.spare_exhaustion
        try:
            other.perform(self.step, Action("drain"))
            other.perform(self.step, Action("clear"))
        except Found as found:
            other.abandon()
            message = f"in a second pool, made of the same list while the first is in use, {found.finding.message}"
            raise Found(found.finding.kind, message, details=found.finding.details) from None

    def _do_end(self) -> None:
        """The minimal protocol has no scope to end."""

    _do_abort = _do_end


def _shown(value: object) -> str:
    return repr(value)[:60] if value is None or isinstance(value, str | int) else f"a {type(value).__name__}"

"""The model of what a pool can do beyond the minimal protocol. Each part is used only if the pool lists it."""

import copy
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from regfuzz.allocator.scratch.history import Action
from regfuzz.allocator.scratch.names import canonical
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.guard import crash_of
from regfuzz.fuzz.scratch.pools.model import BasicModel, Owner, PoolFactory, Result, attempt, demand, place


class _Scope(NamedTuple):
    op: str
    manager: Any
    lenders: list[Owner]


def abilities_of(pool: object) -> frozenset[str]:
    return frozenset(demand(lambda: list(getattr(pool, "abilities", None) or ())))


class PoolModel(BasicModel):
    def __init__(self, factory: PoolFactory, registers: Sequence[str]) -> None:
        super().__init__(factory, registers)
        self.abilities = abilities_of(self.pool)
        self.scopes: list[_Scope] = []
        self._fixed: list[Owner] = []

    def probe(self) -> None:
        """Find out whether the pool and the model agree on what is free. This uses the pool up."""
        while any(scope.op == "forbid" for scope in self.scopes):
            self.perform(0, Action("end"))
        self.spare_exhaustion = False
        self.perform(0, Action("drain"))

    def abandon(self) -> None:
        while self.scopes:
            self._leave_scope(self.scopes[-1].manager, None)
            self.holders |= {owner.register or "": owner for owner in self.scopes.pop().lenders}
        super().abandon()

    def _refused(self, result: Result, misuse: str) -> Result:
        if result.error is None:
            raise Found("missed-misuse", f"the pool does not object at {place(self.step)}: {misuse}")
        return result

    def _user_of(self, register: str) -> Owner | None:
        lenders = (owner for scope in self.scopes for owner in scope.lenders if owner.register == register)
        return self.holders.get(register) or next(lenders, None)

    def _misuse(self, owner: Owner, function: Callable[..., Any], *arguments: Any) -> Result:
        if "strict" not in self.abilities:
            return Result(None, None) if owner.lent else attempt(function, *arguments)
        holder = self.holders.get(owner.register or owner.emptied[1])
        now = f" and {holder} has it now" if holder else ""
        return self._refused(attempt(function, *arguments), f"{self.background}{now}, but the old handle is used")

    def _taken(self, register: str) -> None:
        for scope in reversed(self.scopes):
            for lender in scope.lenders:
                if lender.register == register:
                    if scope.op == "lend":
                        lender.overwritten = str(self.holders[register])
                    return

    def _do_borrow(self, name: str) -> None:
        self._exhaustion = None
        super()._do_borrow(name)
        if "lists-holders" in self.abilities and self._exhaustion is not None and not self.banned:
            words = str(self._exhaustion).replace(",", " ").split()
            for register, owner in self.holders.items():
                if register[0] != "q" and register not in words:
                    message = f"the error at {place(self.step)} does not say that {owner} holds {register}"
                    raise Found("wrong-answer", message)

    def _do_vborrow(self, name: str) -> None:
        self.doing = "borrow"
        self._acquire(name, self.free(True), lambda: self.pool.borrow(vector=True))

    def _do_drain(self) -> None:
        super()._do_drain()
        self.doing = "borrow"
        while "vectors" in self.abilities:
            if not self._acquire(self._drained_name(), self.free(True), lambda: self.pool.borrow(vector=True)):
                break

    def _check_overwritten(self, owner: Owner) -> None:
        if owner.overwritten and "strict" in self.abilities:
            misuse = f"{owner.overwritten} has overwritten {owner.register}, but {owner} reads it"
            self._refused(attempt(getattr, owner.handle, "register"), misuse)

    def _do_read(self, name: str) -> None:
        super()._do_read(name)
        if name in self.owners and not self.owners[name].lent:
            self._check_overwritten(self.owners[name])

    def _do_overwrite(self, name: str) -> None:
        if (owner := self.owners.get(name)) and self._is_stale(owner):
            self._misuse(owner, lambda: owner.handle.overwrite())
        elif owner:
            demand(lambda: owner.handle.overwrite())
            owner.overwritten = ""

    def _do_available(self) -> None:
        answers = {"available()": (demand(lambda: self.pool.available()), len(self.free()))}
        if "vectors" in self.abilities:
            answers["available(vector=True)"] = demand(lambda: self.pool.available(vector=True)), len(self.free(True))
        for name in {*self._registers, *self.members} if hasattr(self.pool, "is_available") else ():
            free = name in self.members and name not in self.holders
            answers[f"is_available({name})"] = demand(self.pool.is_available, name), free
        for question, (answer, truth) in sorted(answers.items()):
            if answer != truth:
                raise Found("wrong-answer", f"at {place(self.step)}, {question} is {answer}, not {truth}")

    def _do_copy(self, name: str) -> None:
        owner = self.owners.get(name)
        if owner and owner.register:
            for function in (copy.copy, copy.deepcopy, pickle.dumps):
                misuse = f"{owner} holds {owner.register}, but {function.__name__}() makes it a second owner"
                self._refused(attempt(function, owner.handle), misuse)

    def _do_claim(self, name: str, register: str) -> None:
        allowed = [key for key in (canonical(register),) if key in self.members and key not in self.holders]
        self._acquire(name, allowed, lambda: self.pool.claim(register))

    def _do_fixed(self, name: str, register: str) -> None:
        key = canonical(register)
        if holder := self.holders.get(key):
            self._refused(attempt(lambda: self.pool.fixed(register)), f"{holder} holds {key}, but {name} fixes it")
        elif key not in self.members:
            handle = demand(lambda: self.pool.fixed(register))
            self.owners[name] = owner = Owner(name, handle, self.step, register, fixed=True)
            self._expect_register(owner, handle, register)
            self._fixed.append(owner)

    def _pass_on(self, source: Owner, destination: Owner, how: str) -> None:
        super()._pass_on(source, destination, how)
        if destination.fixed:
            self._fixed = [*(owner for owner in self._fixed if owner.fixed), destination]

    def _do_operand(self, register: str) -> None:
        key = canonical(register)
        if key not in self.members:
            demand(lambda: self.pool.operand(register))
            return
        misuse = f"{key} belongs to {self._user_of(key) or 'the pool'}, but it is an operand as {register}"
        self._refused(attempt(lambda: self.pool.operand(register)), misuse)

    def _do_include(self, register: str) -> None:
        key = canonical(register)
        user = next((owner for owner in self._fixed if owner.fixed and canonical(owner.register or "") == key), None)
        if user:
            self._refused(attempt(lambda: self.pool.include(register)), f"{key} is fixed by {user}, but is included")
        elif key in self.members:
            attempt(lambda: self.pool.include(register))
        elif key[0] == "x" and key != "xzr":
            demand(lambda: self.pool.include(key))
            self.members.append(key)

    def _do_exclude(self, register: str) -> None:
        key = canonical(register)
        if user := self._user_of(key):
            self._refused(attempt(lambda: self.pool.exclude(register)), f"{user} holds {key}, but it is excluded")
        elif key in self.members:
            demand(lambda: self.pool.exclude(register))
            self.members.remove(key)

    def _open(self, op: str, make: Callable[[], Any], lenders: list[Owner]) -> None:
        manager = demand(make)
        demand(lambda: manager.__enter__())
        self.scopes.append(_Scope(op, manager, lenders))
        for lender in lenders:
            lender.lent = True
            del self.holders[lender.register or ""]

    def _do_lend(self, *names: str) -> None:
        kept = [owner for owner in self.holders.values() if owner.name in names]
        options = {"keep": [owner.handle for owner in kept]} if kept else {}
        lenders = [owner for owner in self.holders.values() if owner not in kept]
        self._open("lend", lambda: self.pool.lend(**options), lenders)

    def _do_vacate(self, name: str) -> None:
        if (owner := self.owners.get(name)) and owner in self.holders.values():
            self._open("vacate", lambda: self.pool.vacate(owner.handle), [owner])

    def _do_forbid(self) -> None:
        self._open("forbid", lambda: self.pool.forbid(), [])
        self.banned += 1

    def _do_end(self, error: BaseException | None = None) -> None:
        if not self.scopes:
            return
        op, manager, lenders = self.scopes.pop()
        self.doing += f" of {op}"
        self.banned -= op == "forbid"
        squatters = [(self.holders[each.register], each) for each in lenders if each.register in self.holders]
        if "strict" not in self.abilities:
            while squatters:
                self._release(squatters.pop()[0])
        swallowed, raised = self._leave_scope(manager, error)
        for squatter, lender in squatters:
            self._refused(Result(None, raised), f"{squatter} keeps {lender.register} when it goes back to {lender}")
            self._empty(squatter, "taken back")
        if raised is not None and not squatters:
            raise crash_of("the pool", raised)
        if swallowed:
            raise Found("swallowed-exception", f"{op}() swallows the exception that ends it at {place(self.step)}")
        for lender in lenders:
            lender.lent = False
            self.holders[lender.register or ""] = lender
        for lender in lenders:
            self._check_overwritten(lender)

    def _do_abort(self) -> None:
        self._do_end(RuntimeError("the callee failed"))

    def _do_close(self) -> None:
        if self.scopes:
            return
        if self.holders:
            register, owner = next(iter(self.holders.items()))
            self._refused(attempt(lambda: self.pool.close()), f"{owner} still holds {register} when the pool closes")
        else:
            demand(lambda: self.pool.close())
        for owner in [*self.holders.values(), *self._fixed]:
            self._empty(owner, "left behind")
        self.banned += 1

    def _do_thread(self) -> None:
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(attempt, lambda: self.pool.borrow()).result()
        register = attempt(getattr, result.value, "register").value
        self._refused(result, f"another thread borrows {register} from this thread's pool")

"""The ownership model as a Hypothesis state machine, for a pool's own test suite."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from regfuzz.allocator.scratch.history import FORMS, REGISTERS, Action, Entry, History, write_history
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.pools.abilities import PoolModel
from regfuzz.fuzz.scratch.pools.judge import check_history
from regfuzz.fuzz.scratch.pools.model import PoolFactory

_AGES = st.integers(0, 15)
"""Picks a handle, counting back from the newest."""


def _ops(*forms: str) -> st.SearchStrategy[str]:
    return st.sampled_from([op for op, form in FORMS.items() if form.operands in forms])


def pool_state_machine(factory: PoolFactory) -> type[RuleBasedStateMachine]:
    """`TestPool = pool_state_machine(MyPool).TestCase` is a test. A failure carries its history as a note."""

    class PoolMachine(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self._history = History((), ())
            self._handles: list[str] = []
            self._model: PoolModel | None = None

        @initialize(size=st.integers(1, 16))
        def make_pool(self, size: int) -> None:
            self._history = History(REGISTERS[:size], ())
            self._model = PoolModel(factory, self._history.registers)

        @rule()
        def borrow(self) -> None:
            self._perform("borrow", self._new())

        @precondition(lambda self: self._handles)
        @rule(op=_ops("h", "*"), age=_AGES)
        def use_a_handle(self, op: str, age: int) -> None:
            self._perform(op, self._old(age))

        @precondition(lambda self: self._handles)
        @rule(age=_AGES)
        def release(self, age: int) -> None:
            self._perform("release", self._old(age))

        @precondition(lambda self: self._handles)
        @rule(source=_AGES, destination=st.none() | _AGES)
        def move(self, source: int, destination: int | None) -> None:
            old = self._old(source)
            if destination is None:
                self._perform("move", self._new(), old)
            else:
                self._perform("assign", self._old(destination), old)

        @rule(op=_ops("", "n", "r", "nr"), register=st.sampled_from(REGISTERS[:18]))
        def use_the_pool(self, op: str, register: str) -> None:
            if self._can(op):
                self._perform(op, *(self._new() if letter == "n" else register for letter in FORMS[op].operands))

        def teardown(self) -> None:
            if self._model:
                self._judge()

        def _new(self) -> str:
            self._handles.append(f"h{len(self._handles) + 1}")
            return self._handles[-1]

        def _old(self, age: int) -> str:
            return self._handles[-1 - age % len(self._handles)]

        def _can(self, op: str) -> bool:
            return self._model is not None and FORMS[op].ability in ("", *self._model.abilities)

        def _perform(self, op: str, *operands: str) -> None:
            if self._model and self._can(op):
                entries = (*self._history.entries, Entry((Action(op, operands),)))
                self._history = self._history._replace(entries=entries)
                try:
                    self._model.perform(len(entries), Action(op, operands))
                except Found:
                    self._judge()  # it raises the same finding, with its cause
                    raise

        def _judge(self) -> None:
            assert self._model is not None
            self._model.abandon()
            self._model = None
            try:
                check_history(self._history, factory)
            except Found as found:
                found.add_note(write_history(self._history))
                raise

    return PoolMachine

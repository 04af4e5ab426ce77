"""The `pool` and `emitter` targets."""

import traceback
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.tree import CONTROLS, CallTree, walk
from regfuzz.allocator.scratch.emitter import Assembly
from regfuzz.allocator.scratch.errors import Exhausted, Forbidden, Leak, ScratchError
from regfuzz.allocator.scratch.expansion import Expansion
from regfuzz.allocator.scratch.history import REGISTERS, History
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.allocator.scratch.needs import macro_needs
from regfuzz.allocator.scratch.pool import ScratchPool
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.guard import under_test
from regfuzz.fuzz.scratch.families import CALL_TREES, HISTORIES
from regfuzz.fuzz.scratch.pools.abilities import PoolModel
from regfuzz.fuzz.scratch.pools.delegation import MINIMAL_CONTROLS, DelegatingPool
from regfuzz.fuzz.scratch.pools.judge import check_history, show_history, trace_history
from regfuzz.fuzz.scratch.pools.model import PoolFactory
from regfuzz.fuzz.scratch.trees.code import Emission
from regfuzz.fuzz.scratch.trees.judge import Judge, Refusal
from regfuzz.fuzz.scratch.trees.show import show_emission
from regfuzz.fuzz.scratch.trees.unfinished import events_until_error
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.verdict import judge

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_LEAVES = ("mov", "add", "set")
"""Macros that others call with their handles. A misuse that shows in one is its caller's."""


def pool_targets(name: str = "pool", factory: PoolFactory = ScratchPool) -> list[Target[Any]]:
    return [HistoryTarget(name, factory), TreesOnPool(name, factory)]


def emitter_targets() -> list[Target[Any]]:
    return [EmitterTarget()]


class HistoryTarget(Target[History]):
    family = HISTORIES
    batch_size = 200

    def __init__(self, name: str, factory: PoolFactory) -> None:
        self.name = name
        self._factory = factory

    def cases(self, options: Options) -> "SearchStrategy[History]":
        from regfuzz.strategies.histories import pool_histories

        try:
            with under_test("the pool", options.timeout):
                abilities = PoolModel(self._factory, REGISTERS[:2]).abilities
        except Found:  # the cases will find that again, and report it
            abilities = frozenset()
        return pool_histories(size=options.size, registers=options.registers, abilities=abilities)

    def check(self, case: History, options: Options) -> None:
        check_history(case, self._factory, options.timeout)

    def show(self, case: History, options: Options) -> str:
        return show_history(case, self._factory, options.timeout)

    def explain(self, case: History, options: Options) -> list[str]:
        return self.show(case, options).splitlines()[1:41]

    def attach(self, case: History, options: Options, reproducer: Path) -> None:
        from regfuzz.fuzz.report.charts.borrows import chart_history
        from regfuzz.fuzz.report.charts.model import save_chart

        if finding := judge(self, case, replace(options, isolate=False)):
            trace, _ = trace_history(case, self._factory, options.timeout)
            save_chart(reproducer, chart_history(case.registers, trace, finding))


class TreeTarget(Target[CallTree]):
    """Any emitter: a subclass says how a tree becomes machine code."""

    family = CALL_TREES
    controls = frozenset(CONTROLS)

    @abstractmethod
    def emit(self, tree: CallTree, options: Options) -> Emission:
        """Raises `Refusal` when out of registers, and `Found` for any other failure."""

    def judge(self, options: Options) -> Judge:
        return Judge(partial(self.emit, options=options), macro_needs)

    def cases(self, options: Options) -> "SearchStrategy[CallTree]":
        from regfuzz.strategies.call_trees import call_trees

        return call_trees(size=options.size, registers=options.registers, controls=self.controls)

    def check(self, case: CallTree, options: Options) -> None:
        self._require_controls(case)
        self.judge(options).check(case, emulate=not options.checker_only)

    def show(self, case: CallTree, options: Options) -> str:
        self._require_controls(case)
        try:
            return show_emission(case, self.emit(case, options))
        except (Found, Refusal) as failure:
            return f"{CALL_TREES.write(case)}\nno code was emitted: {failure}"

    def explain(self, case: CallTree, options: Options) -> list[str]:
        try:
            return show_emission(case, self.emit(case, options)).splitlines()[:80]
        except (Found, Refusal):
            return []

    def attach(self, case: CallTree, options: Options, reproducer: Path) -> None:
        from regfuzz.fuzz.report.charts.borrows import chart_tree
        from regfuzz.fuzz.report.charts.model import save_chart

        finding = judge(self, case, replace(options, isolate=False))
        if finding is None or finding.kind == "hang":
            return
        try:
            emission = self.emit(case, options)
        except (Found, Refusal):
            emission = Emission(b"", self.events_until_failure(case, options))
        if emission.code or emission.events:
            with under_test("charting", options.timeout):  # the events may be wrong in any way
                timeline = chart_tree(case, emission, finding)
            save_chart(reproducer, timeline)

    def events_until_failure(self, tree: CallTree, options: Options) -> list[Event]:
        """What is known of an emission that gave no code."""
        return []

    def _require_controls(self, tree: CallTree) -> None:
        for step in walk(tree.steps) if len(self.controls) < len(CONTROLS) else ():
            if step.op in CONTROLS and step.op not in self.controls:
                raise InputError(f"the target {self.name} takes no call tree with `{step.op}` in it")


class EmitterTarget(TreeTarget):
    """Our emitter, with our macros or with a subclass that expands them in its own way."""

    def __init__(self, name: str = "emitter", assembler: type[MacroAssembler] = MacroAssembler) -> None:
        self.name = name
        self._assembler = assembler

    def emit(self, tree: CallTree, options: Options) -> Emission:
        with under_test("the emitter", options.timeout):
            checked = _expand(tree, ScratchPool(tree.scratch), self._assembler)
            if isinstance(checked, Assembly):
                _compare(checked, _expand(tree, ScratchPool(tree.scratch, checks=False), self._assembler))
        return _emission(checked)

    def events_until_failure(self, tree: CallTree, options: Options) -> list[Event]:
        with under_test("the emitter", options.timeout):
            return events_until_error(tree, self._assembler)


class TreesOnPool(TreeTarget):
    controls = MINIMAL_CONTROLS

    def __init__(self, name: str, factory: PoolFactory) -> None:
        self.name = name
        self._factory = factory

    def emit(self, tree: CallTree, options: Options) -> Emission:
        with under_test("the pool", options.timeout):
            pool = DelegatingPool(tree.scratch, self._factory)
        try:
            with under_test("the pool", options.timeout):
                try:
                    result = _expand(tree, pool)
                    pool.perform("drain")
                finally:
                    if pool.model:
                        pool.model.abandon()
        except Found as found:
            if pool.model and found.finding.kind != "hang":
                self._diagnose(pool.history, options)
            raise
        return _emission(result)

    def _diagnose(self, history: History, options: Options) -> None:
        """Give a broken pool the same kind and cause as its histories do."""
        try:
            check_history(history, self._factory, options.timeout)
        except Found as found:
            kind, message, cause, details = found.finding
            steps = show_history(history, self._factory, options.timeout).splitlines()[:40]
            raise Found(kind, message, cause, (*details, "Those are steps of what the pool saw:", *steps)) from None


def _expand(tree: CallTree, pool: ScratchPool, assembler: type[MacroAssembler] = MacroAssembler) -> Assembly | Refusal:
    expansion = Expansion(tree, pool, assembler)
    try:
        return expansion.run()
    except (Exhausted, Forbidden) as error:
        return Refusal(str(error), expansion.number, _innermost_macro(error, assembler))
    except ScratchError as error:
        leaked = [hold.owner for hold in pool.holds if isinstance(error, Leak)]  # every scope is unwound by now
        culprit = leaked[-1] if leaked else _innermost_macro(error, assembler)
        cause = f"{type(error).__name__} {culprit}".strip()
        raise Found("scratch-misuse", str(error), cause) from None


def _innermost_macro(error: Exception, assembler: type[MacroAssembler]) -> str:
    own = {name for each in assembler.__mro__ if issubclass(each, MacroAssembler) for name in vars(each)}
    names = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    return next((name for name in reversed(names) if name in own and name not in _LEAVES), "")


def _compare(checked: Assembly, unchecked: Assembly | Refusal) -> None:
    if isinstance(unchecked, Refusal):
        raise Found("unstable-code", f"only with checks off, {unchecked}")
    for line, other in zip([*checked.listing, "the end"], [*unchecked.listing, "the end"], strict=False):
        if line != other:
            raise Found("unstable-code", f"`{line}` becomes `{other}` when the tree is emitted again, with checks off")


def _emission(result: Assembly | Refusal) -> Emission:
    if isinstance(result, Refusal):
        raise result
    return Emission(assemble(result.listing), result.events)

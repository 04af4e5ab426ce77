"""The verdict on one history.

A broken pool usually shows only some steps after the slip, and in more than one way. So after a failure we replay
the history's beginnings, and drain the pool after each: the first that fails names the action that is the cause.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from regfuzz.allocator.scratch.history import FORMS, Action, History, unrolled
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.guard import under_test
from regfuzz.fuzz.scratch.pools.abilities import PoolModel
from regfuzz.fuzz.scratch.pools.model import PoolFactory, place

_Script = Sequence[tuple[int, Action]]

_ACTIONS_PER_TIMEOUT = 256
"""So that a long history on a slow pool is not taken for a hang."""
_SEARCHED_IN_ORDER = 64
_FEW_REPETITIONS = 32
_PLAINER = {"interrupt": "unwind", "unwind": "exit", "exit": "release", "assign": "release", "abort": "end"}
_DOUBLE_RELEASE = [(1, Action(op, ("a",) * (op != "drain"))) for op in ("borrow", "release", "drain", "release")]


class _Failure(NamedTuple):
    finding: Finding
    performed: int
    """How many actions were begun."""
    doing: str
    background: str
    probed: bool
    """Whether it showed only when the pool was drained afterwards."""


def script_of(history: History) -> _Script:
    """The history's actions, and then those that look for what it left broken."""
    script = list(unrolled(history))
    scopes = sum(action.op in ("lend", "vacate", "forbid") for _, action in script)
    return script + [(0, Action(op)) for op in ["end"] * scopes + ["drain", "second", "clear", "drain"]]


def check_history(history: History, factory: PoolFactory, timeout: float = 10.0) -> None:
    """Raise `Found` if the pool departs from the model, and `InputError` if it lacks an ability that is used."""
    replayer = _Replayer(history.registers, factory, timeout)
    script = script_of(history)
    if failure := replayer.run(script):
        raise replayer.diagnosis(script, failure)


class _Replayer(NamedTuple):
    registers: tuple[str, ...]
    factory: PoolFactory
    timeout: float

    def run(self, script: _Script, *, probe: bool = False, spare_exhaustion: bool = False) -> _Failure | None:
        with under_test("the pool", self.timeout):
            model = PoolModel(self.factory, self.registers)
        model.spare_exhaustion = spare_exhaustion
        _require_abilities(script, model.abilities)
        performed = 0
        last = None
        try:
            for start in range(0, len(script), _ACTIONS_PER_TIMEOUT):
                with under_test("the pool", self.timeout):
                    for step, action in script[start : start + _ACTIONS_PER_TIMEOUT]:
                        performed += 1
                        model.perform(step, action)
            last = model.doing, model.background
            with under_test("the pool", self.timeout):
                if probe:
                    model.probe()
                model.abandon()
        except Found as found:
            if found.finding.kind == "hang":
                raise
            with under_test("the pool", self.timeout):
                model.abandon()
            doing, background = last or (model.doing, model.background)
            if last and doing in ("", "borrow"):  # then it tells more whether the probe's borrow was due to fail
                doing = model.doing
            return _Failure(found.finding, performed, doing, background, probed=last is not None)
        return None

    def diagnosis(self, script: _Script, failure: _Failure) -> Found:
        def broken_after(length: int) -> bool:
            return self.run(script[:length], probe=True) is not None

        lengths = range(failure.performed + 1)
        length = next(filter(broken_after, lengths[:_SEARCHED_IN_ORDER]), None)
        if length is None:
            length = bisect_left(lengths, True, key=broken_after)
        script = script[: min(length, failure.performed)]
        failure = self.run(script, probe=True) or failure
        kind, message, cause, details = failure.finding
        if script and script[-1][0] and (failure.probed or kind == "crash"):
            step, action = script[-1]
            background = f", where {failure.background}" if failure.background else ""
            message += f"; it goes wrong at {place(step)}, `{action}`{background}"
        return Found(kind, message, cause or self._cause(script, failure), details)

    def _cause(self, script: _Script, failure: _Failure) -> str:
        """The plainest way to describe the last action that still tells this bug from others."""
        laps: defaultdict[int, Iterator[int]] = defaultdict(count)
        brief = [(step, action) for step, action in script if not step or next(laps[step]) < _FEW_REPETITIONS]
        if len(brief) < len(script) and not self.run(brief, probe=True):
            return "long use"
        if "failed" not in failure.doing and not self.run(script, probe=True, spare_exhaustion=True):
            return "failed borrow"
        while script and script[-1][1].op in _PLAINER:
            step, (op, operands) = script[-1]
            script = [*script[:-1], (step, Action(_PLAINER[op], operands[:1]))]
            plainer = self.run(script, probe=True)
            if plainer is None or plainer.finding.kind != failure.finding.kind:
                break
            failure = plainer
        if "a handle that was" in failure.doing:
            double = self.run(_DOUBLE_RELEASE, probe=True)
            if double and double.finding.kind == failure.finding.kind:
                return double.doing
        return failure.doing


def _require_abilities(script: _Script, abilities: frozenset[str]) -> None:
    for step, action in script:
        ability = FORMS[action.op].ability
        if ability and ability not in abilities:
            raise InputError(f"step {step}, `{action}`, needs a pool that lists '{ability}' among its abilities")


class Traced(NamedTuple):
    step: int
    """0 for an action that follows the history."""
    action: Action
    holders: dict[str, str] | None
    """Afterwards, by register. None if the action failed."""


def trace_history(history: History, factory: PoolFactory, timeout: float) -> tuple[list[Traced], list[str]]:
    """Each step's last good round, then the action that failed; and its failure."""
    trace: dict[int | None, Traced] = {}
    model, failure = None, []
    try:
        with under_test("the pool", timeout):
            model = PoolModel(factory, history.registers)
        _require_abilities(list(unrolled(history)), model.abilities)
        for index, (step, action) in enumerate(script_of(history)):
            trace[None] = Traced(step, action, None)
            with under_test("the pool", timeout):
                model.perform(step, action)
            holders = {register: owner.name for register, owner in model.holders.items()}
            trace[step or -index] = trace.pop(None)._replace(holders=holders)
    except Found as found:
        failure = [str(found)]
    if model:
        with under_test("the pool", timeout):
            model.abandon()
    return list(trace.values()), failure


def show_history(history: History, factory: PoolFactory, timeout: float = 10.0) -> str:
    """Who holds what after each step, up to the first failure."""
    trace, failure = trace_history(history, factory, timeout)
    lines = [f"pool {' '.join(history.registers)}"]
    for step, action, holders in trace:
        held = ", ".join(f"{register}: {name}" for register, name in (holders or {}).items()) or "all free"
        lines.append(
            f"{step or 'then':>4}  {action}" if holders is None else f"{step or 'then':>4}  {action!s:24} {held}"
        )
    return "\n".join([*lines, *failure])

"""Turns a missing value into a story: a path on which it goes missing, and what happened on the way."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from regfuzz.allocator.allocation import Edit, Move
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.printer import format_instruction
from regfuzz.allocator.ir.types import BYTES
from regfuzz.allocator.machine.locations import INCOMING, Location, location_name
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.checker.dataflow import NOTHING, Dataflow, Missing, State

Path = list[tuple[int, int]]
"""Edges, each as a block and its number there."""

_MOST_SEARCHED = 200_000


def edit_kind(edit: Edit) -> str:
    if not isinstance(edit, Move):
        return "remake"
    return "spill" if edit.destination >= INCOMING else "reload" if edit.source >= INCOMING else "move"


def format_edit(function: Function, edit: Edit) -> str:
    if isinstance(edit, Move):
        return f"{edit_kind(edit)}.{edit.type!s} {location_name(edit.destination)} <- {location_name(edit.source)}"
    return f"remake {location_name(edit.destination)} <- {function.value_name(edit.value)}"


class _Event(NamedTuple):
    """One step of a path: an edit, an instruction, or the entry to a block."""

    block: int
    index: int
    edge: int | None = None
    edit: Edit | None = None


def _events(flow: Dataflow, block: int, edge: int | None, until: int = -1) -> Iterator[_Event]:
    """Those of a block and one of its edges; without an edge, up to the operands of instruction `until`."""
    placements = flow.allocation.blocks[block]
    for index, placement in enumerate(placements):
        yield from (_Event(block, index, None, edit) for edit in placement.before)
        if edge is None and index == until:
            return
        yield _Event(block, index)
    if edge is not None:
        yield from (_Event(block, len(placements) - 1, edge, edit) for edit in placements[-1].edges[edge])
        yield _Event(block, len(placements) - 1, edge)


def _apply(flow: Dataflow, state: State, event: _Event) -> None:
    instruction = flow.function.blocks[event.block].instructions[event.index]
    if event.edit is not None:
        flow.apply_edits(state, [event.edit])
    elif event.edge is not None:
        flow.enter(state, instruction.edges[event.edge])
    else:
        flow.execute(state, instruction, flow.allocation.blocks[event.block][event.index])


def _bad_path(flow: Dataflow, missing: Missing) -> Path:
    """A shortest path on which the value goes missing, or failing that any path to the use."""
    fallback: Path | None = None
    waiting: deque[tuple[int, State, Path]] = deque([(0, flow.initial(), [])])
    facts: dict[int, set[tuple[Location, Value]]] = {}
    searched = 0
    while waiting and (searched < _MOST_SEARCHED or fallback is None):
        block, state, path = waiting.popleft()
        if block == missing.block:
            fallback = path if fallback is None else fallback
            at_use = dict(state)
            for event in _events(flow, block, None, missing.index):
                _apply(flow, at_use, event)
            if missing.value not in at_use.get(missing.location, NOTHING):
                return path
        for number, edge in enumerate(flow.function.blocks[block].edges):
            arriving = dict(state)
            for event in _events(flow, block, number):
                _apply(flow, arriving, event)
                searched += 1
            # A path is worth following only if it lacks something that all earlier ones had.
            held = {(location, value) for location, values in arriving.items() for value in values}
            if edge.target not in facts or not facts[edge.target] <= held:
                facts[edge.target] = facts.get(edge.target, held) & held
                waiting.append((edge.target, arriving, [*path, (block, number)]))
    return fallback or []


def _describe(function: Function, event: _Event) -> str:
    instruction = function.blocks[event.block].instructions[event.index]
    where = f"`{format_instruction(function, instruction)}` in {function.block_name(event.block)}"
    if event.edge is not None:
        target = function.block_name(instruction.edges[event.edge].target)
        where = f"the edge from {function.block_name(event.block)} to {target}"
    if event.edit is None:
        return where
    return f"`{format_edit(function, event.edit)}` {'before' if event.edge is None else 'on'} {where}"


class _Change(NamedTuple):
    number: int
    """Of the event that made it."""
    before: frozenset[Value]
    after: frozenset[Value]


def _replay(flow: Dataflow, events: list[_Event]) -> tuple[State, dict[Location, list[_Change]]]:
    """The state at the end of the events, and the history of each location."""
    state = flow.initial()
    history: dict[Location, list[_Change]] = {}
    for number, event in enumerate(events):
        earlier = dict(state)
        _apply(flow, state, event)
        touched = {location for location, _ in earlier.items() ^ state.items()}
        if event.edit is not None:
            touched.add(event.edit.destination)
        for location in touched:
            change = _Change(number, earlier.get(location, NOTHING), state.get(location, NOTHING))
            history.setdefault(location, []).append(change)
    return state, history


def _destroyer(flow: Dataflow, event: _Event, location: Location) -> str:
    """What sort of thing destroyed a value in `location`."""
    if event.edit is not None:
        return "overwritten" if event.edit.destination == location else "overlapped"
    op = flow.function.blocks[event.block].instructions[event.index].op
    placement = flow.allocation.blocks[event.block][event.index]
    if location in placement.results or location in placement.temporaries:
        return "overwritten"
    return "destroyed by a call" if op.variadic else "clobbered"


def _root_cause(
    flow: Dataflow, events: list[_Event], history: dict[Location, list[_Change]], value: Value, location: Location
) -> tuple[str, str]:
    """Follow the moves that should have brought the value, back to where it was lost. Gives a cause and a clause."""
    function, end = flow.function, len(events)
    names = {value}  # the value, and the arguments that it came from
    renamed = len(events)
    while True:
        place = "slot" if location >= INCOMING else "register"
        changes = [change for change in history.get(location, ()) if change.number < end]
        writes = [c for c in changes if events[c.number].edit is not None or events[c.number].edge is None]
        last = writes[-1].number if writes else -1
        for event in reversed(events[last + 1 : renamed]):
            if event.edit is None and event.edge is not None:
                target, arguments = function.blocks[event.block].edges[event.edge]
                renames = dict(zip(function.blocks[target].parameters, arguments, strict=True))
                names = {renames.get(name, name) for name in names}
        renamed = last + 1
        name, here = function.value_name(min(names)), location_name(location)
        if not writes:
            return f"never put in its {place}", f"nothing has put {name} in {here}"
        event = events[last]
        if names & writes[-1].before:
            cause = f"{_destroyer(flow, event, location)} in its {place}"
            return cause, f"{name} was in {here} until {_describe(function, event)}"
        if not isinstance(event.edit, Move) or event.edit.destination != location:
            lost = next((change for change in reversed(writes) if names & change.before), None)
            if lost is None:
                return f"never put in its {place}", f"nothing has put {name} in {here}"
            cause = f"{_destroyer(flow, events[lost.number], location)} in its {place}"
            return cause, f"{name} was in {here} until {_describe(function, events[lost.number])}"
        at_source = [change.after for change in history.get(event.edit.source, ()) if change.number < last]
        source_held = at_source[-1] if at_source else flow.initial().get(event.edit.source, NOTHING)
        if names & source_held and BYTES[event.edit.type] < BYTES[function.types[value]]:
            return "moved too narrowly", f"{_describe(function, event)} copies only part of {name}"
        if location >= INCOMING and source_held:  # another value was spilled here, and rightly read from its register
            lost = next((change for change in reversed(writes) if names & change.before), None)
            if lost is not None:
                return (
                    "overwritten in its slot",
                    f"{name} was in {here} until {_describe(function, events[lost.number])}",
                )
            if not any(names & change.before for change in history.get(event.edit.source, ())):
                return "never put in its slot", f"nothing has put {name} in {here}"
        location, end = event.edit.source, last


def tell(flow: Dataflow, missing: Missing) -> Found:
    function, path = flow.function, _bad_path(flow, missing)
    events = [event for block, edge in path for event in _events(flow, block, edge)]
    events += _events(flow, missing.block, None, missing.index)
    state, history = _replay(flow, events)
    here = location_name(missing.location)
    held = " and ".join(map(function.value_name, sorted(state.get(missing.location, NOTHING))[:3])) or "nothing known"
    writes = [events[change.number] for change in history.get(missing.location, ())]
    writes = [event for event in writes if event.edit is not None or event.edge is None]
    since = _describe(function, writes[-1]) if writes else "entry"
    blocks = [function.block_name(block) for block in (*(block for block, _ in path), missing.block)]
    route = " -> ".join(blocks if len(blocks) <= 12 else [*blocks[:4], "...", *blocks[-7:]])
    cause, clause = _root_cause(flow, events, history, missing.value, missing.location)
    use = _describe(function, _Event(missing.block, missing.index))
    message = (
        f"{function.value_name(missing.value)} is expected in {here} at {use}, but {here} holds {held} since {since}"
    )
    return Found("lost-value", message + f", on the path {route}" * bool(path), cause, (f"Cause: {clause}.",))

"""Turns a missing value into a story: a path on which it goes missing, and what happened on the way."""

from regfuzz.allocator.allocation import Edit, Move
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.printer import format_instruction
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING, SLOTS, Location, location_name
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.checker.dataflow import NOTHING, Dataflow, Missing
from regfuzz.fuzz.oracles.checker.paths import Step, bad_path, take


def edit_kind(edit: Edit) -> str:
    if not isinstance(edit, Move):
        return "remake"
    return "spill" if edit.destination >= INCOMING else "reload" if edit.source >= INCOMING else "move"


def format_edit(function: Function, edit: Edit) -> str:
    if isinstance(edit, Move):
        return f"{edit_kind(edit)}.{edit.type!s} {location_name(edit.destination)} <- {location_name(edit.source)}"
    return f"remake {location_name(edit.destination)} <- {function.value_name(edit.value)}"


def describe_step(function: Function, step: Step) -> str:
    instruction = step.instruction(function)
    where = f"`{format_instruction(function, instruction)}` in {function.block_name(step.block)}"
    if step.edge is not None:
        target = function.block_name(instruction.edges[step.edge].target)
        where = f"the edge from {function.block_name(step.block)} to {target}"
    if step.edit is None:
        return where
    return f"`{format_edit(function, step.edit)}` {'before' if step.edge is None else 'on'} {where}"


def _place(location: Location) -> str:
    return "register" if location < INCOMING else "stack argument" if location < SLOTS else "slot"


def _names(function: Function, steps: list[Step], value: Value) -> list[Value | None]:
    """What the value is called before each step and after the last: an argument before it is a parameter, and so on."""
    name: Value | None = value
    names = [name]
    for step in reversed(steps):
        instruction = step.instruction(function)
        if step.edit is None and step.edge is not None:
            target, arguments = instruction.edges[step.edge]
            if name in (parameters := function.blocks[target].parameters):
                name = arguments[parameters.index(name)]
        elif step.edit is None and name in instruction.results:
            name = instruction.operands[0] if instruction.op.family == "copy" else None
        names.append(name)
    return names[::-1]


class _Story:
    """Replays the path. Steps are known by their numbers."""

    def __init__(self, flow: Dataflow, steps: list[Step], missing: Missing) -> None:
        self._flow, self._function, self._steps, self._missing = flow, flow.function, steps, missing
        self._names = names = _names(flow.function, steps, missing.value)
        self._writes: dict[Location, list[int]] = {}
        self._losses: dict[Location, list[int]] = {}
        self._narrow: set[int] = set()
        """The moves that read the value and did not deliver it."""
        self._last_change: int | None = None
        """Of the location where the value is missing."""
        state = flow.initial()
        holders = {location for location, values in state.items() if names[0] in values}
        for number, step in enumerate(steps):
            written, held = self._written_by(step), state.get(missing.location, NOTHING)
            take(flow, state, step)
            if missing.location in written or not held <= state.get(missing.location, NOTHING) | self._renewed(step):
                self._last_change = number
            now = {at for at in (*holders, *written) if names[number + 1] in state.get(at, NOTHING)}
            if isinstance(step.edit, Move) and step.edit.source in holders and step.edit.destination not in now:
                self._narrow.add(number)
            for location in written:
                self._writes.setdefault(location, []).append(number)
            for location in holders - now:
                self._losses.setdefault(location, []).append(number)
            holders = now
        self._held, self._holders = state.get(missing.location, NOTHING), sorted(holders)

    def _written_by(self, step: Step) -> tuple[Location, ...]:
        if step.edit is not None:
            return (step.edit.destination,)
        placement = self._flow.allocation.blocks[step.block][step.position]
        return (*placement.results, *placement.temporaries) if step.edge is None else ()

    def _renewed(self, step: Step) -> frozenset[Value]:
        if step.edit is not None or step.edge is None:
            return NOTHING
        return frozenset(self._function.blocks[step.instruction(self._function).edges[step.edge].target].parameters)

    def _at(self, number: int) -> str:
        return describe_step(self._function, self._steps[number])

    def _name(self, number: int) -> str:
        name, own = self._names[number], self._function.value_name(self._missing.value)
        return own if name in (None, self._missing.value) else f"{own} (then {self._function.value_name(name or 0)})"

    def _loss(self, location: Location, number: int) -> tuple[str, str]:
        step, here = self._steps[number], location_name(location)
        was = f"{self._name(number)} was in {here} until {self._at(number)}"
        if location in self._written_by(step):
            return f"overwritten in its {_place(location)}", f"{was} overwrote it"
        if step.edit is not None:
            return f"overlapped in its {_place(location)}", f"{was} overwrote some of its bytes"
        if location in self._flow.machine.scratch:
            return (
                "left in a scratch register",
                f"{was}: a scratch register keeps nothing from one group of moves to the next",
            )
        if not step.instruction(self._function).op.variadic:
            return "clobbered in its register", f"{was}, which destroys {here}"
        if location < OUTGOING and self._flow.machine.convention.call_truncates >> location & 1:
            return "upper half destroyed by a call", f"{was}: a call keeps only the low 8 bytes of {here}"
        return f"destroyed by a call in its {_place(location)}", f"{was}: a call destroys {here}"

    def _cause(self) -> tuple[str, str]:
        """Follow the moves that should have brought the value, back to where it was lost."""
        location, end = self._missing.location, len(self._steps)
        never = None
        while True:
            write = max([number for number in self._writes.get(location, ()) if number < end], default=-1)
            loss = max([number for number in self._losses.get(location, ()) if number < end], default=-1)
            edit = self._steps[write].edit if write >= 0 else None
            if write in self._narrow and write >= loss:
                return "moved too narrowly", f"{self._at(write)} copies only part of {self._name(write)}"
            # A register is used again and again, so a later move into it matters more than an early loss.
            if loss >= 0 and (loss >= write or location >= INCOMING or not isinstance(edit, Move)):
                return self._loss(location, loss)
            if never is None or (location >= INCOMING and never[0] < INCOMING):
                never = location, end
            if not isinstance(edit, Move) or self._names[write] is None:
                break
            location, end = edit.source, write
        location, end = never
        if lost := [number for number in self._losses.get(location, ()) if number < end]:
            return self._loss(location, lost[-1])
        read = f", which {self._at(end)} reads" if end < len(self._steps) else ""
        return (
            f"never put in its {_place(location)}",
            f"nothing has put {self._name(end)} in {location_name(location)}{read}",
        )

    def finding(self) -> Found:
        function, missing = self._function, self._missing
        name, here = function.value_name(missing.value), location_name(missing.location)
        held = " and ".join(map(function.value_name, sorted(self._held)[:3])) or "nothing known"
        since = "entry" if self._last_change is None else self._at(self._last_change)
        use = describe_step(function, Step(missing.block, missing.index))
        message = f"{name} is expected in {here} at {use}, but {here} holds {held} since {since}"
        if left := [step.block for step in self._steps if step.edit is None and step.edge is not None]:
            blocks = [function.block_name(block) for block in (*left, missing.block)]
            message += ", on the path " + " -> ".join(
                blocks if len(blocks) <= 12 else [*blocks[:4], "...", *blocks[-7:]]
            )
        cause, clause = self._cause()
        places = " and ".join(map(location_name, self._holders[:3]))
        whereabouts = f"By then {name} is in {places}." if places else f"By then no copy of {name} is left."
        return Found("lost-value", message, cause, (f"Cause: {clause}.", whereabouts))


def tell(flow: Dataflow, missing: Missing) -> Found:
    return _Story(flow, bad_path(flow, missing), missing).finding()

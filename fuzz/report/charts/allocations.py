"""Which value is in which register and slot along a function, as the checker sees it."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence

from regfuzz.allocator.aarch64.listing import Listing, offsets_of
from regfuzz.allocator.aarch64.lowering import edits_mark, instruction_mark
from regfuzz.allocator.allocation import Allocation, Move
from regfuzz.allocator.ir.cfg import reverse_postorder
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.printer import format_instruction, format_label
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Location, location_name
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.oracles.checker.dataflow import NOTHING, Dataflow, Missing, State
from regfuzz.fuzz.oracles.checker.liveness import Liveness
from regfuzz.fuzz.oracles.checker.paths import Step, bad_path, steps_of, take
from regfuzz.fuzz.oracles.checker.story import describe_step, format_edit
from regfuzz.fuzz.report.charts.graphs import graph_of
from regfuzz.fuzz.report.charts.model import Cell, Graph, Mark, Row, Timeline
from regfuzz.fuzz.report.charts.timelines import blame, locations_in, mentions, rows_to_show, timeline_of
from regfuzz.fuzz.report.wording import shortened

_MOST_CANDIDATES = 50
_TAIL_CALLS = "tail_call", "tail_call_indirect"
_EXITS = "return", "exit_if", "rem_or_exit", *_TAIL_CALLS
_SEEN_AT = dict.fromkeys(["wrong-result", "callee-saved-clobbered", "sp-not-restored"], _EXITS) | {
    "wrong-call": ("call", "call_indirect", *_TAIL_CALLS)
}
_OFFSET = re.compile(r"` at (\+0x[0-9a-f]+)")


def _is_label(step: Step) -> bool:
    """The start of a block is a step of ours, at position -1."""
    return step.position < 0


class _Walk:
    """Steps that become rows: along one path, or else through all blocks in their written order."""

    def __init__(self, flow: Dataflow, missing: Missing | None) -> None:
        self.flow, self.function, self.missing = flow, flow.function, missing
        self._liveness = Liveness(self.function)
        self._defined_at = {
            value: (number, index)
            for number, block in enumerate(self.function.blocks)
            for index, instruction in enumerate(block.instructions)
            for value in instruction.results
        }
        if missing:
            self.steps = [Step(0, -1), *bad_path(flow, missing), Step(missing.block, missing.index)]
        else:
            self._fill_entries()
            self.steps = list(self._all_steps())

    def _all_steps(self) -> Iterator[Step]:
        for number, placements in enumerate(self.flow.allocation.blocks):
            yield Step(number, -1)
            yield from steps_of(self.flow, number, None)
            for edge, edits in enumerate(placements[-1].edges):
                yield from (Step(number, len(placements) - 1, edge, edit) for edit in edits)

    def _fill_entries(self) -> None:
        """The checker stops early at an allocation that breaks a rule and loses a value too."""
        entries = self.flow.entries
        for number in reverse_postorder(self.function.successors()):
            for edge, (target, _) in enumerate(self.function.blocks[number].edges):
                if target not in entries:
                    entries[target] = state = dict(entries[number])
                    for step in steps_of(self.flow, number, edge):
                        take(self.flow, state, step)

    def block_of(self, step: Step) -> int:
        """Where its row is. An arrival is the label of the edge's target."""
        arrives = step.edge is not None and step.edit is None
        return self.function.blocks[step.block].edges[step.edge or 0].target if arrives else step.block

    def accesses(self, step: Step) -> tuple[Sequence[Location], Sequence[Location]]:
        """What it reads, and what it writes."""
        if step.edit is not None:
            return [step.edit.source] if isinstance(step.edit, Move) else [], [step.edit.destination]
        if _is_label(step) or step.edge is not None:
            return [], []
        placement = self.flow.allocation.blocks[step.block][step.position]
        return placement.operands, [*placement.results, *placement.temporaries]

    def _states(self, wanted: Collection[int]) -> Iterator[tuple[int, State, State]]:
        """Before and after each wanted step."""
        state: State = {}
        at_end: State = {}
        defined: set[Value] = set()
        for number, step in enumerate(self.steps[: max(wanted, default=-1) + 1]):
            if not self.missing and step.edge is not None and step.edge != self.steps[number - 1].edge:
                at_end = state if self.steps[number - 1].edge is None else at_end
                state = dict(at_end)
            before = dict(state) if number in wanted and not _is_label(step) else {}
            if _is_label(step):
                state = dict(self.flow.entries[step.block])
            elif self.missing and number == len(self.steps) - 1:
                state = {}
            else:
                if step.edit is None and step.edge is None:
                    results = step.instruction(self.function).results
                    if not defined.isdisjoint(results):  # copies from the last round of a loop are stale
                        state = {location: values.difference(results) for location, values in state.items()}
                    defined.update(results)
                take(self.flow, state, step)
            if number in wanted:
                yield number, before, state

    def _is_live(self, value: Value, block: int, index: int) -> bool:
        home, at = self._defined_at.get(value, (-1, 0))
        return (home != block or at < index) and self._liveness.is_needed(value, block, index)

    def _names(self, values: Collection[Value]) -> str:
        names = [shortened(self.function.value_name(value), 10) for value in sorted(values)]
        return "=".join(names if len(names) < 3 else [names[0], "…", names[-1]])

    def _heading(self, step: Step) -> Row:
        function = self.function
        if step.edit is not None:
            target = "" if step.edge is None else function.block_name(function.blocks[step.block].edges[step.edge][0])
            return Row("edit", f"to {target}: " * bool(target) + format_edit(function, step.edit))
        if _is_label(step) or step.edge is not None:
            return Row("label", format_label(function, self.block_of(step)))
        return Row("code", format_instruction(function, step.instruction(function)))

    def _row(self, step: Step, before: State, after: State) -> Row:
        row = self._heading(step)
        reads, writes = self.accesses(step)
        start = step.block, step.position
        end = (self.block_of(step), 0) if row.kind == "label" else start
        if row.kind == "code" and not step.instruction(self.function).edges:
            end = step.block, step.position + 1
        for location in {*before, *after, *reads, *writes}:
            had, has = before.get(location, NOTHING), after.get(location, NOTHING)
            old = {value for value in had if self._is_live(value, *start)}
            new = {value for value in has if self._is_live(value, *end)}
            written = location in writes
            cell = Cell(self._names(old), self._names(new or has if written else new), location in reads, written)
            cell.named = bool(cell.after) and (written or not new <= old or row.kind == "label")
            if row.kind != "label" and not written:
                cell.destroyed = any(self._is_live(value, *end) for value in old - has)
            if cell != Cell():
                row.cells[location_name(location)] = cell
        return row

    def rows(self, wanted: Collection[int]) -> dict[int, Row]:
        rows = {}
        for number, before, after in self._states(set(wanted)):
            row = rows[number] = self._row(self.steps[number], before, after)
            if self.missing and number == len(self.steps) - 1:  # the path ends before this has any effect
                row.cells = {
                    name: Cell(before=cell.before, read=cell.read)
                    for name, cell in row.cells.items()
                    if cell.before or cell.read
                }
                cell = row.cells[location_name(self.missing.location)]
                cell.wanted, cell.blamed = self._names([self.missing.value]), True
                held = self._names(before.get(self.missing.location, NOTHING))
                row.note = f"holds {held}" * bool(held)
        return rows

    def spoken_of(self, text: str) -> int | None:
        """The first step that the text names, or the move of its that touches a location in the text."""
        phrases = ("" if _is_label(step) else describe_step(self.function, step) for step in self.steps)
        groups = mentions(text, phrases)
        if not groups:
            return None
        named = groups[0][-_MOST_CANDIDATES:]
        sites = {self.steps[number][:2] for number in named}
        moves = [number for number, step in enumerate(self.steps) if step[:2] in sites and step.edit is not None]
        candidates = [*reversed(named), *moves[:_MOST_CANDIDATES]]
        rows = self.rows(candidates)
        for location in locations_in(text):
            if (number := next((n for n in candidates if blame(rows[n], location)), None)) is not None:
                return number
        return named[0]

    def at_offset(self, listing: Listing, offset: int) -> list[int]:
        """The steps whose code holds the offset. The prologue is the entry's, and a stub is nobody's."""
        starts = ".edits", ".instruction", ".edge", ".exit"
        marks = [(at, line) for line, at in zip(listing, offsets_of(listing), strict=False) if line.startswith(starts)]
        if not (passed := bisect_right(marks, offset, key=lambda mark: mark[0])):
            return [0] if marks else []
        return [
            number
            for number, step in enumerate(self.steps)
            if not _is_label(step)
            and (edits_mark if step.edit and step.edge is None else instruction_mark)(*step[:2]) == marks[passed - 1][1]
        ][:_MOST_CANDIDATES]

    def only_place_for(self, kind: str) -> int | None:
        """The call or return at which such a finding shows, if the function has just one."""
        found = [
            number
            for number, step in enumerate(self.steps)
            if not _is_label(step)
            and step.edit is None
            and step.instruction(self.function).op.family in _SEEN_AT.get(kind, ())
        ]
        return found[0] if len(found) == 1 else None

    def carriers(self) -> list[int]:
        """The steps that define or move the missing value, found by going back from its use."""
        if not self.missing:
            return []
        location, found = self.missing.location, []
        for number in reversed(range(len(self.steps) - 1)):
            step = self.steps[number]
            if location in self.accesses(step)[1]:
                found.append(number)
                location = step.edit.source if isinstance(step.edit, Move) else -1
            elif self._defined_at.get(self.missing.value) == step[:2] and step.edit is None:
                found.append(number)
        return found[::-1]


def _offset_in(message: str, listing: Listing) -> int | None:
    """Of the machine instruction that the message gives by its address, or quotes first."""
    if address := _OFFSET.search(message):
        return int(address[1], 16)
    quoted = message.split("`")[1] if message.startswith("`") else None
    return offsets_of(listing)[listing.index(quoted)] if quoted in listing else None


def chart_allocation(
    function: Function, machine: Machine, allocation: Allocation, finding: Finding, departure: str, marked: Listing
) -> tuple[Timeline, Graph]:
    """`departure` says where the code first goes wrong, and `marked` is that code. Either may be empty."""
    flow = Dataflow(function, machine, allocation)
    missing = None
    try:
        flow.solve()
    except Missing as error:
        missing = error if finding.kind == "lost-value" else None
    walk = _Walk(flow, missing)
    marks: dict[int, Mark] = {}
    text = finding.details[0] if missing else finding.message
    if missing:
        if (cause := walk.spoken_of(text)) is not None:
            marks[cause] = "cause"
        marks[len(walk.steps) - 1] = "fault"
    elif (offset := _offset_in(text, marked)) is not None:
        marks = dict.fromkeys(walk.at_offset(marked, offset), "fault")
    else:
        for text in finding.message, departure:
            if (fault := walk.spoken_of(text)) is not None:
                marks[fault] = "fault"
                break
        if not marks and (fault := walk.only_place_for(finding.kind)) is not None:
            marks[fault] = "fault"
    carriers = walk.carriers()
    rows = walk.rows(rows_to_show(len(walk.steps), marks, carriers))
    for number in rows.keys() & marks.keys():
        if not missing or marks[number] == "cause":
            blame(rows[number], text)
    labels = [step for step in walk.steps if step.edit is None and (_is_label(step) or step.edge is not None)]
    path = list(map(walk.block_of, labels)) if missing else []
    title = "Values in registers and slots" + ", along the failing path" * (len(path) > 1)
    written = [location_name(at) for number in reversed(carriers) for at in walk.accesses(walk.steps[number])[1]]
    timeline = timeline_of(title, len(walk.steps), rows, marks, list(dict.fromkeys(written)))
    return timeline, graph_of(function, {walk.block_of(walk.steps[n]): mark for n, mark in marks.items()}, path)

"""Who has borrowed which register, along a call tree's code or a pool's history."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from regfuzz.allocator.call_trees.tree import CallTree
from regfuzz.allocator.machine.locations import Location, location_name, parse_location
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.report.charts.model import Cell, Mark, Row, Timeline
from regfuzz.fuzz.report.charts.timelines import blame, locations_in, mentions, rows_to_show, timeline_of
from regfuzz.fuzz.report.wording import shortened
from regfuzz.fuzz.scratch.pools.judge import Traced
from regfuzz.fuzz.scratch.trees.code import Code, Emission
from regfuzz.fuzz.scratch.trees.lifetimes import values_read

_TITLE = "Borrows and returns"
_FIRST_AND_SECOND: tuple[Mark, Mark] = "fault", "cause"
"""What the places in a message are."""


def _cells(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, Cell]:
    cells = {
        name: Cell(shortened(before.get(name, ""), 14), shortened(after.get(name, ""), 14))
        for name in (*before, *after)
    }
    for cell in cells.values():
        cell.named = cell.written = bool(cell.after) and cell.after != cell.before
    return cells


def _tree_rows(code: Code, emission: Emission) -> Iterator[tuple[Row, str]]:
    """Each with the words by which a finding would name it."""
    events = defaultdict(list)
    for event in emission.events:
        events[event.offset // 4].append(event)
    watched = code.scratch | {owner.register for owner in code.owners.values()}
    holders: dict[str, str] = {}
    announced = set()

    def touched(registers: frozenset[Location]) -> list[str]:
        return [location_name(register) for register in registers & watched]

    for index in range(len(code.instructions) + 1):
        for event in events[index]:
            if event.action == "step":
                if event.hold in code.steps and event.hold not in announced:
                    announced.add(event.hold)
                    text = f"step {event.hold}: {code.steps[event.hold]}"
                    yield Row("label", text, _cells(holders, holders)), f"step {event.hold}"
            elif event.action not in ("save", "restore"):
                register, name = location_name(parse_location(event.register)), event.name or "a handle"
                before, holders = holders, {each: holder for each, holder in holders.items() if each != register}
                if event.action in ("borrow", "resume"):
                    holders[register] = name
                row = Row("edit", f"{event.action} {register}" + f" at {event.place}" * bool(event.place))
                row.cells = _cells(before, holders)
                yield row, str(code.owners[event.hold]) if event.action == "borrow" else ""
        if index < len(code.instructions):
            decoded = code.instructions[index].decoded
            row = Row("code", f"{4 * index:+#x}  {code.text_at(index)}", _cells(holders, holders))
            for register in touched(values_read(decoded)) if decoded else ():
                row.cells.setdefault(register, Cell()).read = True
            for register in touched(decoded.writes) if decoded else ():
                row.cells.setdefault(register, Cell()).written = True
            yield row, f"` at {4 * index:+#x}"


def _timeline(rows: Sequence[Row], marks: dict[int, Mark], message: str, registers: Sequence[str]) -> Timeline:
    for number in marks:
        blame(rows[number], message)
    shown = {number: rows[number] for number in rows_to_show(len(rows), marks)}
    return timeline_of(_TITLE, len(rows), shown, marks, [location_name(parse_location(name)) for name in registers])


def chart_tree(tree: CallTree, emission: Emission, finding: Finding) -> Timeline:
    """An emission without code is one that the emitter broke off."""
    rows, phrases = zip(*_tree_rows(Code(tree, emission, strict=False), emission), strict=True)
    marks: dict[int, Mark] = {}
    if not emission.code:
        held = {name: cell.after for name, cell in rows[-1].cells.items() if cell.after}
        last = Row("code", "the emitter stops here", _cells(held, held))
        for name in locations_in(finding.message)[:1]:
            last.cells.setdefault(name, Cell()).blamed = True
        return _timeline([*rows, last], {len(rows): "fault"}, "", tree.scratch)
    for kind in "code", "edit", "label":  # the most exact place that the message gives
        of_kind = (phrase if row.kind == kind else "" for row, phrase in zip(rows, phrases, strict=True))
        if groups := mentions(finding.message, of_kind):
            marks.update(zip((group[-1] for group in groups), _FIRST_AND_SECOND, strict=False))
            break
    return _timeline(rows, marks, finding.message, tree.scratch)


def chart_history(registers: Sequence[str], trace: Sequence[Traced], finding: Finding) -> Timeline:
    rows = []
    before: Mapping[str, str] = {}
    for step, action, holders in trace:
        known = {name: holder for name, holder in (before if holders is None else holders).items() if name in registers}
        rows.append(Row("code" if step else "edit", f"{step or 'then'}  {action}", _cells(before, known)))
        before = known
    phrases = (f"goes wrong at step {each.step}" for each in trace)
    marks: dict[int, Mark] = {group[0]: "cause" for group in mentions(finding.message, phrases)}
    if trace and trace[-1].holders is None:
        marks[len(rows) - 1] = "fault"
    return _timeline(rows, marks, finding.message, registers)

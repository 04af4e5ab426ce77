"""What all timelines share: finding the rows that a finding speaks of, and fitting a long one on the page."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from regfuzz.allocator.machine.locations import parse_location
from regfuzz.fuzz.report.charts.model import MOST_COLUMNS, MOST_ROWS, Cell, Mark, Row, Timeline
from regfuzz.fuzz.report.wording import counted, shortened

_LOCATION = re.compile(r"\b(?:x|q|in|out|slot)\d+\b")
_CONTEXT = 7


def mentions(text: str, phrases: Iterable[str]) -> list[list[int]]:
    """The numbers of the phrases that the text has, in its order. Equal phrases are in one list."""
    found: dict[int, list[int]] = {}
    for number, phrase in enumerate(phrases):
        if phrase and phrase in text and (match := re.search(re.escape(phrase) + r"(?!\w)", text)):
            found.setdefault(match.start(), []).append(number)
    return [found[position] for position in sorted(found)]


def locations_in(text: str) -> list[str]:
    """Quoted code is passed over: it names all its operands, whichever is at fault."""
    return _LOCATION.findall(re.sub("`[^`]*`", "", text))


def is_active(cell: Cell) -> bool:
    return cell.read or cell.written or cell.destroyed or bool(cell.wanted)


def blame(row: Row, text: str) -> bool:
    """Marks the first location in the text to which the row does something. Returns whether there is one."""
    for name in locations_in(text):
        if name in row.cells and is_active(row.cells[name]):
            row.cells[name].blamed = True
            return True
    return False


def rows_to_show(count: int, marks: Iterable[int], telling: Sequence[int] = ()) -> list[int]:
    """All, if they fit. Otherwise those around the marks, and the last of those that tell how it came to this."""
    if count <= MOST_ROWS:
        return list(range(count))
    near = [n for mark in marks for n in range(mark - _CONTEXT, mark + _CONTEXT // 2 + 1) if 0 <= n < count]
    return sorted(list(dict.fromkeys([0, *(near or range(MOST_ROWS // 2)), *telling[-12:]]))[:MOST_ROWS])


def _columns(rows: Sequence[Row], always: Sequence[str]) -> tuple[list[str], int]:
    """Those that matter most, and the number of the others."""
    marked = [number for number, row in enumerate(rows) if row.mark] or [0]
    nearest_first = [rows[n] for n in sorted(range(len(rows)), key=lambda n: min(abs(n - mark) for mark in marked))]
    tests: tuple[Callable[[Cell], bool], ...] = lambda cell: cell.blamed, is_active, lambda cell: True
    tiers = [[name for row in nearest_first for name, cell in row.cells.items() if test(cell)] for test in tests]
    names = list(dict.fromkeys([*tiers[0], *always[: MOST_COLUMNS // 2], *tiers[1], *tiers[2], *always]))
    # A few of many locations that merely keep their values would tell nothing.
    busy = {*tiers[0], *always, *tiers[1]}
    chosen = [name for name in names if name in busy or len(names) <= MOST_COLUMNS][:MOST_COLUMNS]
    return sorted(chosen, key=parse_location), len(names) - len(chosen)


def timeline_of(
    title: str, count: int, shown: Mapping[int, Row], marks: Mapping[int, Mark], always: Sequence[str] = ()
) -> Timeline:
    """`shown` and `marks` are by number, among `count` rows. `always` names columns that have priority."""
    rows = []
    previous = -1
    for number, row in [*sorted(shown.items()), (count, None)]:
        if number > previous + 1:
            rows.append(Row("gap", f"{counted(number - previous - 1, 'line')} left out"))
        if row is not None:
            row.mark, row.text = marks.get(number, ""), shortened(row.text, 200)
            for cell in row.cells.values() if number > previous + 1 else ():
                cell.named = bool(cell.after)
            rows.append(row)
        previous = number
    columns, left_out = _columns(rows, always)
    for row in rows:
        row.cells = {name: row.cells[name] for name in columns if name in row.cells}
    return Timeline(title, columns, rows, left_out)

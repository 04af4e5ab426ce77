"""A finding's chart as plain data, and its file."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from regfuzz.allocator.source import InputError, significant_lines

FORMAT_VERSION = 1
MOST_ROWS, MOST_COLUMNS, MOST_NODES = 90, 16, 16

Mark = Literal["", "fault", "cause"]


@dataclass
class Cell:
    """One location at one row. Several names for what it holds are joined by "="."""

    before: str = ""
    after: str = ""
    read: bool = False
    written: bool = False
    named: bool = False
    """Whether `after` is spelled out here."""
    destroyed: bool = False
    """What it held is still needed, and this row wipes it without writing to it."""
    wanted: str = ""
    """What should have been here."""
    blamed: bool = False


@dataclass
class Row:
    kind: Literal["label", "code", "edit", "gap"]
    text: str
    cells: dict[str, Cell] = field(default_factory=dict)
    mark: Mark = ""
    note: str = ""


@dataclass
class Timeline:
    """Who holds each register and slot, along the code."""

    title: str
    columns: list[str]
    rows: list[Row]
    columns_left_out: int = 0


@dataclass
class Node:
    name: str
    summary: str
    successors: list[int]
    mark: Mark = ""


@dataclass
class Graph:
    """A control-flow graph, or the part of it around the fault."""

    nodes: list[Node]
    taken: list[tuple[int, int]] = field(default_factory=list)
    """The edges of the failing path."""
    blocks_left_out: int = 0

    def __post_init__(self) -> None:
        numbers = range(len(self.nodes))
        if not 0 < len(numbers) <= MOST_NODES or any(n not in numbers for v in self.nodes for n in v.successors):
            raise ValueError(f"a graph has 1 to {MOST_NODES} blocks, and edges only between them")


@dataclass(kw_only=True)
class Chart:
    regfuzz: int = FORMAT_VERSION
    digest: str
    """Of the case that it shows. Someone may edit the reproducer."""
    timeline: Timeline
    graph: Graph | None = None


def chart_path(reproducer: Path) -> Path:
    return reproducer.with_suffix(".chart.json")


def _digest(reproducer: str) -> str:
    case = "\n".join(line.text for line in significant_lines(reproducer))
    return hashlib.blake2b(case.encode(), digest_size=8).hexdigest()


def save_chart(reproducer: Path, timeline: Timeline, graph: Graph | None = None) -> None:
    from regfuzz.fuzz.campaign.storage import store

    digest = _digest(reproducer.read_text(encoding="utf-8"))
    store(chart_path(reproducer), Chart(digest=digest, timeline=timeline, graph=graph))


def load_chart(reproducer: Path, text: str) -> Chart | None:
    """None if it is missing, damaged, of a newer format, or made for another case than that in `text`."""
    from regfuzz.fuzz.campaign.storage import load

    try:
        chart, digest = load(chart_path(reproducer), Chart, FORMAT_VERSION), _digest(text)
    except (OSError, InputError):
        return None
    too_large = len(chart.timeline.columns) > MOST_COLUMNS or len(chart.timeline.rows) > 2 * MOST_ROWS + 1
    return None if too_large or chart.digest != digest else chart

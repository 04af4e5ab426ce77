"""A reproducer and its chart, taken apart for showing. Whatever is missing or damaged is left out."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path

from regfuzz.allocator.ir.parser import read_function
from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.report.charts.graphs import graph_of
from regfuzz.fuzz.report.charts.model import Graph, Timeline, load_chart
from regfuzz.fuzz.report.wording import shortened
from regfuzz.fuzz.reproducer import MAX_FILE_BYTES

_MOST_LINES = 200
_LONGEST_LINE = 1000
_LONGEST_COMMAND = 20_000
_LONGEST_PARSED = 100_000
_SENTENCE = re.compile(r"[A-Z].*\.")
_REPLAY = "Replay: "


@dataclass
class Evidence:
    case: list[str] = field(default_factory=list)
    """The file, less the comments at its end."""
    story: list[str] = field(default_factory=list)
    """The sentences among those comments, other than the finding's message."""
    listing: list[str] = field(default_factory=list)
    """The other comments, such as code or a traceback."""
    replay: str = ""
    graph: Graph | None = None
    timeline: Timeline | None = None

    @property
    def text(self) -> str:
        """It can be replayed, unless lines were left out."""
        comments = [*self.story, *self.listing, *[_REPLAY + self.replay] * bool(self.replay)]
        return "\n".join([*self.case, "", *(f"# {line}".rstrip() for line in comments)]).strip()


def _clipped(lines: list[str]) -> list[str]:
    lines = "\n".join(lines).strip("\n").splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 30 : -20] = [f"… {len(lines) - _MOST_LINES + 10:,} lines are left out here"]
    return [shortened(line, _LONGEST_LINE) for line in lines]


def _without_message(comments: list[str], message: str) -> list[str]:
    """The message comes first, wrapped."""
    rest = "".join(message.split())
    for number, line in enumerate(comments):
        part = "".join(line.split())
        if not part or not rest.startswith(part):
            return comments[number:]
        rest = rest.removeprefix(part)
    return []


def _graph_in(case: list[str]) -> Graph | None:
    """For a finding that came with no chart, such as a compiler's or a crash."""
    lines = significant_lines("\n".join(case)) if sum(map(len, case)) <= _LONGEST_PARSED else []
    from_function = dropwhile(lambda line: line.keyword != "function", lines)
    if function := list(takewhile(lambda line: line.keyword != "input", from_function)):
        with suppress(InputError):
            return graph_of(read_function(function))
    return None


def read_evidence(path: Path | None, message: str) -> Evidence:
    if path is None:
        return Evidence()
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_FILE_BYTES)
    except OSError:
        return Evidence()
    case = text.splitlines()
    comments = []
    while case and case[-1][:1] in ("#", ""):
        comments.append(case.pop()[2:])
    comments = _without_message(list(dropwhile(lambda line: not line, reversed(comments))), message)
    evidence = Evidence(_clipped(case))
    if comments and comments[-1].startswith(_REPLAY):
        with suppress(ValueError):  # the file may have moved since
            command = shlex.split(comments.pop().removeprefix(_REPLAY)[:_LONGEST_COMMAND])
            evidence.replay = shlex.join([*command[:-1], str(path)])
    evidence.story = _clipped([line for line in comments if _SENTENCE.fullmatch(line)])
    evidence.listing = _clipped([line for line in comments if not _SENTENCE.fullmatch(line)])
    if chart := load_chart(path, text):
        evidence.graph, evidence.timeline = chart.graph, chart.timeline
    evidence.graph = evidence.graph or _graph_in(case)
    return evidence

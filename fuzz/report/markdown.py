"""The report as a Markdown summary, for a CI job's page or a comment. Foreign text is only ever written as code."""

import re
from collections.abc import Iterable, Iterator

from regfuzz.fuzz.report.merging import Bug, Report
from regfuzz.fuzz.report.wording import counted, printable, shortened

_MOST_LISTED = 50
_MOST_SHOWN = 5
_LONGEST_SHOWN = 6000
"""GitHub takes 65,536 characters in a comment."""


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str, most: int = 80) -> str:
    text = shortened(printable(" ".join(text.split())), most)
    padding = " " * ("`" in text)
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}" if text else ""


def _table(heading: list[str], rows: Iterable[list[str]]) -> list[str]:
    # In a table a bar ends the cell even inside code, and a backslash before it would undo its escape.
    escaped = (
        [re.sub(r"(\\?)\|", lambda bar: bar[1] + " " * len(bar[1]) + r"\|", cell) for cell in row] for row in rows
    )
    return [f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *escaped)] + [""]


def _details(number: int, bug: Bug) -> Iterator[str]:
    yield from (f"### {number}. {_code(bug.record.kind)} in {_code(bug.record.target)}", "")
    yield from (_code(bug.record.message, 600), "")
    if text := shortened(printable(bug.evidence.text), _LONGEST_SHOWN):
        yield from (f"{_ticks(text, 3)}text", text, _ticks(text, 3), "")


def markdown_summary(report: Report) -> str:
    lines = [f"## regfuzz: {report.verdict}", "", f"{report.extent}.", ""]
    for warning in report.warnings[:_MOST_SHOWN]:
        lines += f"Warning: {_code(warning, 300)}", ""
    if report.bugs:
        rows = (
            [
                str(number),
                f"**{bug.status}**" if bug.fails else bug.status,
                *map(_code, (bug.record.target, bug.record.kind, bug.record.cause, bug.path.name if bug.path else "")),
                ", ".join(bug.facts),
            ]
            for number, bug in enumerate(report.bugs[:_MOST_LISTED], start=1)
        )
        lines += _table(["", "status", "target", "kind", "cause", "reproducer", ""], rows)
    if len(report.bugs) > _MOST_LISTED:
        lines += f"report.html has {counted(len(report.bugs) - _MOST_LISTED, 'more finding')}.", ""
    for number, bug in enumerate(report.failing[:_MOST_SHOWN], start=1):
        lines += _details(number, bug)
    targets = []
    for name, target in report.targets.items():
        counts = [count for group in target.reached.values() for count in group.values()]
        targets.append([_code(name), f"{target.cases:,}", f"{sum(map(bool, counts))} of {len(counts)}" * bool(counts)])
    return "\n".join([*lines, "### Targets", "", *_table(["target", "cases", "features reached"], targets)])

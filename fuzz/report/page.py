"""The report as one HTML page, with no script and nothing to fetch."""

import re
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from regfuzz.fuzz.report import layout, plots
from regfuzz.fuzz.report.charts.model import Timeline
from regfuzz.fuzz.report.merging import Report
from regfuzz.fuzz.report.wording import counted, duration, printable, shortened

_MOST_DETAILED = 100
_MOST_RUNS = 50
_COLOURS = 7


class _Survey(NamedTuple):
    """What one target reached."""

    groups: dict[str, dict[str, int]]
    never: list[str]
    total: int


def _survey(reached: dict[str, dict[str, int]]) -> _Survey:
    never = [name for group in reached.values() for name, count in group.items() if not count]
    return _Survey(reached, never, sum(map(len, reached.values())))


def _prose(text: str) -> Markup:
    """Messages quote code in backticks."""
    parts = re.split("`([^`]+)`", printable(shortened(text, 2000)))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def _colours(timeline: Timeline) -> dict[str, int]:
    """By value. Copies of one value, as in "v0=v1", take the colour of the first that has one."""
    colours: dict[str, int] = {}
    fresh = 0
    for held in (name for row in timeline.rows for cell in row.cells.values() for name in (cell.before, cell.after)):
        if held and held not in colours:
            colour = next((colours[name] for name in held.split("=") if name in colours), None)
            if colour is None:
                colour, fresh = fresh % _COLOURS, fresh + 1
            colours = dict.fromkeys([held, *held.split("=")], colour) | colours
    return colours


def _share(count: int, total: int) -> str:
    share = count / max(total, count, 1)
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def _date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "colours": _colours,
        "counted": counted,
        "date": _date,
        "drawn": layout.draw,
        "duration": duration,
        "number": "{:,}".format,
        "prose": _prose,
        "share": _share,
        "shortened": shortened,
    }
    environment.globals |= {"BOX_HEIGHT": layout.BOX_HEIGHT, "PLOT_WIDTH": plots.WIDTH, "PLOT_HEIGHT": plots.HEIGHT}
    return environment.get_template("page.html")


def html_page(report: Report, out: Path) -> str:
    """For a page in `out`, which holds the reproducers."""
    return printable(
        _template().render(
            report=report,
            statuses=Counter(bug.status for bug in report.bugs),
            failures=Counter(bug.record.target for bug in report.failing),
            surveys={name: _survey(target.reached) for name, target in report.targets.items()},
            plots=plots.plots(report.runs),
            runs=report.runs[::-1][:_MOST_RUNS],
            most_detailed=_MOST_DETAILED,
            link=lambda path: "./" + quote(path.relative_to(out).as_posix(), errors="surrogateescape"),
        )
    )

import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from regfuzz.fuzz.campaign.records import TargetRecord
from regfuzz.fuzz.report import write_reports
from regfuzz.fuzz.report.charts.model import MOST_NODES, Cell, Graph, Node, Row, Timeline, chart_path, save_chart
from regfuzz.fuzz.report.layout import draw

HOSTILE = "</pre><blink a='\"'>&amp; ]]> ```` `<blink>` \\| | [a](b) {{ 7*7 }} \x00\x1b[31m\u202e\udc80 @all"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(folders):
    finding = folders.finding(
        HOSTILE,
        target=HOSTILE,
        kind=HOSTILE,
        message=f"{HOSTILE}\n\n# {HOSTILE}",
        reproducer='javascript:a("<blink>#?.rf',
    )
    target = TargetRecord(cases=1, tally={HOSTILE: 1}, reached={HOSTILE: {HOSTILE: 0}})
    comments = f"# {HOSTILE}\n# A {HOSTILE}.\n# Replay: regfuzz '<blink>' bug.rf\n"
    folder = folders.run("f", finding, targets={HOSTILE: target}, comments=comments, name="<blink>", state="running")
    row = Row("code", HOSTILE, {HOSTILE: Cell(HOSTILE, HOSTILE, named=True)}, "fault", HOSTILE)
    save_chart(folder / finding.reproducer, Timeline(HOSTILE, [HOSTILE], [row]), Graph([Node(HOSTILE, HOSTILE, [0])]))
    return write_reports([folder], folder)


def test_foreign_text_stays_text_in_the_page_which_fetches_nothing(hostile):
    html = hostile.page.read_text()
    page = Page(html)
    assert ("class", "timeline") in page.attributes
    assert not {"blink", "script", "link", "img", "iframe"} & set(page.tags)
    assert "</pre><blink a='\"'>&amp; ]]>" in page.text
    assert r"{{ 7*7 }} \x00\x1b[31m\u202e\udc80" in page.text
    assert [value for name, value in page.attributes if name in ("href", "src")] == [
        "./javascript%3Aa%28%22%3Cblink%3E%23%3F.rf"
    ]
    assert not re.search(r"url\(|@import|https?:", html)


def test_foreign_text_stays_text_in_markdown(hostile):
    page = Page(MarkdownIt().enable("table").render(hostile.summary.read_text()))
    assert set(page.tags) <= {"h2", "h3", "p", "code", "pre", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert (page.tags.count("h2"), page.tags.count("td")) == (1, 7 + 3)
    assert "4 instructions, seen once" in page.text  # the last cell, which a stray bar would push out


def test_foreign_text_stays_text_in_xml_and_json(hostile):
    failure = ElementTree.parse(hostile.junit).find(".//failure")
    assert failure.get("message").startswith(HOSTILE.partition("\x00")[0])
    assert json.loads(hostile.json.read_text())["findings"][0]["cause"] == HOSTILE


def test_junit_fails_only_for_what_fails_the_run(folders):
    findings = [folders.finding(status, status=status) for status in ("new", "still failing", "known", "fixed")]
    folder = folders.run("f", *findings)
    root = ElementTree.parse(write_reports([folder], folder).junit).getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped", "errors")] == ["5", "2", "1", "0"]
    assert "cbz.i64 next, done, loop(next)" in root.find(".//failure").text
    empty = folders.run("empty", cases=0)
    assert ElementTree.parse(write_reports([empty], empty).junit).getroot().get("errors") == "1"


def test_the_summary_of_many_long_findings_fits_in_a_comment(folders):
    long = "x" * 900
    findings = [folders.finding(f"{number} {long}", target=long, message=long) for number in range(120)]
    folder = folders.run("f", *findings, comments=f"# {long}\n" * 30)
    written = write_reports([folder], folder)
    assert len(written.summary.read_text()) < 65_536
    assert written.page.read_text().count('class="card finding"') == 120


@pytest.mark.parametrize("harm", ["none", "deleted", "cut", "newer", "edited case", "wrong edge"])
def test_a_chart_that_cannot_be_trusted_is_left_out(folders, harm):
    folder = folders.run("f", folders.finding())
    reproducer, chart = folder / "bug.rf", chart_path(folder / "bug.rf")
    save_chart(reproducer, Timeline("Stored", [], []), Graph([Node("stored", "", [])]))
    reproducer.write_text(
        reproducer.read_text().replace("input 3", "input 4" if harm == "edited case" else "INPUT 3 # a")
    )
    change = {"cut": ("}", ""), "newer": ('"regfuzz": 1', '"regfuzz": 2'), "wrong edge": ('ors": []', 'ors": [1]')}
    chart.write_text(chart.read_text().replace(*change.get(harm, ("", ""))))
    if harm == "deleted":
        chart.unlink()
    html = write_reports([folder], folder).page.read_text()
    assert ("Stored" in html, ">loop</text>" in html) == (harm == "none", harm != "none")


def test_a_link_brings_no_other_file_into_the_report(folders, tmp_path):
    folder = folders.run("f", folders.finding())
    (tmp_path / "private").write_text("a private word")
    (folder / "bug.rf").unlink()
    (folder / "bug.rf").symlink_to(tmp_path / "private")
    assert write_reports([folder], tmp_path / "out").report.exit_status == 1
    assert not any("private word" in path.read_text() for path in (tmp_path / "out").rglob("*.*"))


def test_the_command_loads_no_target(folders):
    folder = folders.run("f", folders.finding())
    script = (
        "import sys, pathlib, regfuzz.fuzz.report as r; assert 'jinja2' not in sys.modules;"
        "r.write_reports([f := pathlib.Path(sys.argv[1])], f); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, folder], text=True).split()
    assert not {"regfuzz.fuzz.targets.loading", "hypothesis", "unicorn", "keystone"} & set(loaded)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.lists(st.integers(0, MOST_NODES), max_size=3), min_size=1, max_size=MOST_NODES))
def test_any_graph_is_drawn_with_every_edge_and_no_block_on_another(edges):
    nodes = [Node(f"b{n}", "jump", sorted({each % len(edges) for each in some})) for n, some in enumerate(edges)]
    drawing = draw(Graph(nodes))
    assert len(drawing.arrows) == sum(len(node.successors) for node in nodes)
    assert all(box.x >= 0 and box.x + box.width <= drawing.width for box in drawing.boxes)
    assert all(a.y != b.y or a.x + a.width < b.x or b.x + b.width < a.x for a, b in combinations(drawing.boxes, 2))

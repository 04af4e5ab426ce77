"""Writes the four forms of a report."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from regfuzz.fuzz.report.merging import Report


class Reports(NamedTuple):
    report: "Report"
    page: Path
    json: Path
    junit: Path
    summary: Path


def write_reports(folders: Iterable[Path], out: Path) -> Reports:
    """Merge the folders. Reproducers from other folders are copied to `out`, so that it can be passed on alone."""
    # Every target imports this package for its charts, and needs none of these.
    from regfuzz.fuzz.campaign.storage import replace_file
    from regfuzz.fuzz.report.gathering import gather_reproducers
    from regfuzz.fuzz.report.junit import junit_xml
    from regfuzz.fuzz.report.markdown import markdown_summary
    from regfuzz.fuzz.report.merging import merge
    from regfuzz.fuzz.report.page import html_page

    report = merge(folders)
    out.mkdir(parents=True, exist_ok=True)
    gather_reproducers(report.bugs, out)
    written = Reports(report, out / "report.html", out / "report.json", out / "junit.xml", out / "summary.md")
    replace_file(written.json, json.dumps(report.as_json(), indent=2) + "\n")
    replace_file(written.junit, junit_xml(report))
    replace_file(written.summary, markdown_summary(report))
    replace_file(written.page, html_page(report, out))
    return written

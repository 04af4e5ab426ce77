"""`regfuzz report`"""

import json
from pathlib import Path

import click

from regfuzz.fuzz.cli.options import json_option

MERGED = Path("reports/runs/merged")


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help=f"The folder to write to.  [default: DIR if there is one, otherwise {MERGED}]",
)
@json_option
def report(folders: tuple[Path, ...], out: Path | None, as_json: bool) -> int:
    """Merge campaign folders into one report: HTML, JSON, JUnit XML and Markdown."""
    from regfuzz.fuzz.campaign.folder import RUNS
    from regfuzz.fuzz.report import write_reports
    from regfuzz.fuzz.report.wording import printable

    out = out or (folders[0] if len(folders) == 1 else MERGED)
    # A pattern such as shards/* matches the folder of an earlier report too.
    given = [folder for folder in folders if folder.resolve() != out.resolve() or (folder / RUNS).is_dir()]
    written = write_reports(given or folders, out)
    merged = written.report
    lines = [
        f"{bug.path or bug.record.reproducer}: {bug.record.kind} in {bug.record.target} "
        f"({', '.join([bug.status, *bug.facts])})"
        for bug in merged.bugs
    ]
    lines += *merged.warnings, f"{merged.verdict}; {merged.extent}", f"Report: {written.page}"
    click.echo(printable("\n".join(lines)), err=as_json)
    if as_json:
        click.echo(json.dumps(merged.as_json(), indent=2))
    return merged.exit_status

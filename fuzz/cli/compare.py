"""regfuzz compare"""

import json
from pathlib import Path

import click


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="reports",
    show_default=True,
    metavar="DIR",
    help="Where to write spill-quality.md and its plot.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the totals as one JSON object.")
def compare(out: Path, as_json: bool) -> None:
    """Compare the spill quality of the allocators on the same programs."""
    from rich.console import Console
    from rich.progress import track
    from rich.table import Column, Table

    from regfuzz.fuzz.compare.contestants import CONTESTANTS
    from regfuzz.fuzz.compare.measurement import measure, totals
    from regfuzz.fuzz.compare.report import write_report
    from regfuzz.fuzz.compare.workloads import REGISTER_COUNTS, workloads
    from regfuzz.fuzz.finding import Found

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.BadParameter(f"cannot make {out}: {error.strerror}", param_hint="--out") from None
    skipped = {contestant.name: how for contestant in CONTESTANTS if (how := contestant.missing())}
    for name, how in skipped.items():
        click.echo(f"Skipping {name}, which is not installed: {how}", err=True)
    present = [contestant for contestant in CONTESTANTS if contestant.name not in skipped]
    programs = workloads()
    errors = Console(stderr=True)
    measuring = track(
        measure(present, programs, REGISTER_COUNTS),
        "Measuring",
        total=len(present) * len(programs) * len(REGISTER_COUNTS),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    )
    try:
        rows = list(measuring)
    except Found as found:
        raise click.ClickException(f"the code is wrong, so nothing is compared: {found}") from None
    report = write_report(rows, CONTESTANTS, out)

    if as_json:
        counted = {name: counts._asdict() for name, counts in totals(rows).items()}
        click.echo(json.dumps({"totals": counted, "skipped": list(skipped), "report": str(report)}))
        return
    executed = ("reloads", "spills", "moves", "instructions")
    table = Table("allocator", *(Column(name, justify="right") for name in executed), box=None)
    for name, counts in totals(rows).items():
        table.add_row(name, *(f"{getattr(counts, figure):,}" for figure in executed))
    Console().print(table)
    click.echo(f"All counted as executed. Details: {report}")

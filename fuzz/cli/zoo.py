"""`regfuzz zoo`"""

import json
from pathlib import Path

import click

from regfuzz.fuzz.cli.options import Duration, WholeNumber, json_option
from regfuzz.fuzz.cli.run import usable_cores


@click.command()
@click.option("--fault", "names", multiple=True, metavar="NAME", help="Hunt only this one. Repeatable.")
@click.option("--list", "only_list", is_flag=True, help="Name the faults, and hunt none.")
@click.option("--seeds", type=WholeNumber(1, 100), default=3, show_default=True, help="Hunts for each fault.")
@click.option("--seed", type=int, default=1, show_default=True, help="The first of the seeds.")
@click.option("--time", "seconds", type=Duration(), default="60s", show_default=True, help="When a hunt gives up.")
@click.option("--jobs", type=WholeNumber(1, 1024), help="Processes.  [default: one a core]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports",
    show_default=True,
    help="The folder for zoo.md, which is written if all faults are hunted. Reproducers go to its runs/zoo.",
)
@json_option
def zoo(
    names: tuple[str, ...],
    only_list: bool,
    seeds: int,
    seed: int,
    seconds: float,
    jobs: int | None,
    out: Path,
    as_json: bool,
) -> int:
    """Hunt every planted fault and print the scoreboard. The exit status is 1 if one is missed."""
    from regfuzz.fuzz.zoo.catalogue import FAULTS, fault_named
    from regfuzz.fuzz.zoo.keeper import score_faults
    from regfuzz.fuzz.zoo.scoreboard import headline, write_scoreboard

    faults = [fault_named(name) for name in names] or list(FAULTS.values())
    width = max(len(fault.name) for fault in faults)
    if only_list:
        click.echo("\n".join(f"{fault.name:{width}}  {fault.target:14}  {fault.summary}" for fault in faults))
        return 0
    click.echo(f"{'fault':{width}}  models   cases  seconds  instructions  oracles", err=as_json)
    results = []
    hunts = score_faults(
        faults,
        seeds=list(range(seed, seed + seeds)),
        seconds=seconds,
        folder=out / "runs" / "zoo",
        jobs=jobs or usable_cores(),
    )
    for fault, score in hunts:
        results.append((fault, score))
        figures = f"{score.cases:6}  {score.seconds:7.2f}  {score.instructions!s:>12}"
        verdict = ", ".join(score.oracles) + " MISSED" * (not score.found)
        click.echo(f"{fault.name:{width}}  {fault.models:6}  {figures}  {verdict}", err=as_json)
    click.echo(headline(results), err=as_json)
    if not names:
        write_scoreboard(results, seeds, out / "zoo.md")
    if as_json:
        rows = [
            {"name": fault.name, "models": fault.models, "target": fault.target, "found": score.found}
            | {"cases": score.cases, "seconds": round(score.seconds, 3)}
            | {key: value for key, value in score._asdict().items() if key != "searches"}
            for fault, score in results
        ]
        click.echo(json.dumps({"faults": rows}, indent=2))
    return 0 if all(score.found for _, score in results) else 1

"""`regfuzz run`"""

import json
import os
import random
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regfuzz.fuzz.cli.options import Duration, json_option, with_targets

if TYPE_CHECKING:
    from regfuzz.fuzz.target import Options
    from regfuzz.fuzz.targets.selection import Selection

DEFAULT_SECONDS = 30.0


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@click.command()
@click.option("--time", "seconds", type=Duration(), help="Such as 90s, 10m or 8h.  [default: 30s, unless --cases]")
@click.option("--cases", type=click.IntRange(1), help="Stop after this many cases in all.")
@click.option("--seed", type=int, help="The same seed and --cases give the same cases.  [default: random]")
@click.option("--jobs", type=click.IntRange(1, 1024), help="Worker processes.  [default: one a core]")
@click.option("--regs", type=click.IntRange(2, 32), help="Allocatable registers per class.  [default: varies]")
@click.option("--size", type=click.IntRange(1, 100_000), help="Instructions a case, on average.  [default: varies]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports/runs",
    show_default=True,
    help="The folder for reproducers.",
)
@click.option("--exitfirst", "-x", is_flag=True, help="Stop at the first finding, once it is reduced.")
@json_option
@with_targets
def run(
    selection: "Selection",
    options: "Options",
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    regs: int | None,
    size: int | None,
    out: Path,
    exitfirst: bool,
    as_json: bool,
) -> int:
    """Fuzz. By default: the three allocators, the pool and the emitter."""
    from regfuzz.fuzz.cli.display import Display
    from regfuzz.fuzz.running.coordinator import Coordinator, Job

    job = Job(
        selection=selection,
        options=replace(options, registers=regs, size=size),
        out=out,
        seed=random.SystemRandom().randrange(10**9) if seed is None else seed,
        seconds=DEFAULT_SECONDS if seconds is None and cases is None else seconds,
        cases=cases,
        jobs=jobs or usable_cores(),
        exit_first=exitfirst,
    )
    with Display(job, to_stderr=as_json) as display:
        summary = Coordinator(job, display).run()
    display.conclude(summary)
    if as_json:
        click.echo(json.dumps(summary.as_json(), indent=2))
    return 1 if summary.bugs else 0 if summary.cases else 3

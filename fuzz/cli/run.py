"""`regfuzz run`"""

import json
import os
import random
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.cli.options import Duration, WholeNumber, json_option, with_targets

if TYPE_CHECKING:
    from regfuzz.fuzz.running.job import Job
    from regfuzz.fuzz.target import Options
    from regfuzz.fuzz.targets.selection import Selection

DEFAULT_SECONDS = 30.0
_FOLDER = click.Path(file_okay=False, path_type=Path)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _shard(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"'{text[:40]}' is not a shard: write I/N with I from 1 to N, as in 2/4")
    return int(match[1]), int(match[2])


@click.command()
@click.option("--time", "seconds", type=Duration(), help="Such as 90s, 10m or 8h.  [default: 30s, unless --cases]")
@click.option("--cases", type=WholeNumber(1), help="Stop after this many cases in all.")
@click.option("--seed", type=int, help="The same seed and --cases give the same cases.  [default: random]")
@click.option("--jobs", type=WholeNumber(1, 1024), help="Worker processes.  [default: one a core]")
@click.option("--regs", type=WholeNumber(2, 32), help="Allocatable registers per class.  [default: varies]")
@click.option("--size", type=WholeNumber(1, 100_000), help="Instructions a case, on average.  [default: varies]")
@click.option(
    "--out",
    type=_FOLDER,
    default="reports/runs",
    show_default=True,
    help="The folder for reproducers, the corpus and the report. A run goes on from what it holds.",
)
@click.option("--known", type=_FOLDER, multiple=True, help="Reproducers of bugs that fail no run. Repeatable.")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Give each of N machines other cases.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster, such as tcp://HOST:8786.")
@click.option("--unguided", is_flag=True, help="Only generate: no corpus, mutation or branch coverage.")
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
    known: tuple[Path, ...],
    shard: tuple[int, int],
    scheduler: str | None,
    unguided: bool,
    exitfirst: bool,
    as_json: bool,
) -> int:
    """Fuzz. By default: the three allocators, the pool and the emitter."""
    from regfuzz.fuzz.running.job import Job

    for folder in known:
        if not folder.is_dir() and folder.resolve() != out.resolve():
            raise InputError(f"--known: there is no folder {folder}; it should hold the reproducers of known bugs")
    job = Job(
        selection=selection,
        options=replace(options, registers=regs, size=size),
        out=out,
        seed=random.SystemRandom().randrange(10**9) if seed is None else seed,
        seconds=DEFAULT_SECONDS if seconds is None and cases is None else seconds,
        cases=cases,
        jobs=jobs or (usable_cores() if scheduler is None else None),
        exit_first=exitfirst,
        shard=shard,
        scheduler=scheduler,
        resume=True,
        known=known,
        guidance=not unguided,
    )
    return _run(job, as_json)


def _run(job: "Job", as_json: bool) -> int:
    """A run that cannot go on still ends with its summary and its report."""
    from regfuzz.fuzz.cli.display import Display
    from regfuzz.fuzz.report import write_reports
    from regfuzz.fuzz.running.coordinator import Coordinator
    from regfuzz.fuzz.running.crew import InternalError

    display = Display(job, to_stderr=as_json)
    coordinator = Coordinator(job, display)
    summary, problem, page = coordinator.summary, None, None
    try:
        with display:
            coordinator.run()
    except (InputError, InternalError) as error:
        problem = error
    if problem is None or summary.cases or summary.bugs:
        display.conclude(summary)
        try:
            page = write_reports([job.out], job.out).page
            display.note(f"Report: {page}")
        except (OSError, InputError) as error:
            problem = problem or InternalError(f"the report could not be written: {error}")
        if as_json:
            click.echo(json.dumps(summary.as_json() | {"report": page and str(page)}, indent=2))
    if problem is not None:
        click.echo(f"regfuzz: {problem}", err=True)
        return 2 if isinstance(problem, InputError) else 3
    return 1 if summary.news else 0 if summary.cases else 3

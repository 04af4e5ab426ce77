"""`regfuzz replay`, `shrink` and `show`: the commands that work on a file."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.cli.options import json_option, with_targets

if TYPE_CHECKING:
    from regfuzz.fuzz.reproducer import Reproducer
    from regfuzz.fuzz.target import Options, Target
    from regfuzz.fuzz.targets.selection import Selection

_PATH = click.Path(path_type=Path)


def _require_use(given: "list[Target[Any]]", sorts: set[str]) -> None:
    """Files of other sorts are judged on their own targets, which must not pass for a verdict on the given one."""
    taken = sorted({target.family.name for target in given})
    if given and sorts.isdisjoint(taken):
        wanted, found = (" or a ".join(names) for names in (taken, sorted(sorts)))
        raise InputError(f"the target {given[0].name} takes a {wanted}, not a {found}")


def _open(file: Path, selection: "Selection") -> "tuple[Reproducer, list[Target[Any]]]":
    from regfuzz.fuzz.reproducer import read_reproducer

    reproducer, given = read_reproducer(file), selection.given()
    _require_use(given, {reproducer.family.name})
    return reproducer, given


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_PATH, metavar="PATH...")
@json_option
@with_targets
def replay(selection: "Selection", options: "Options", paths: tuple[Path, ...], as_json: bool) -> int:
    """Check reproducers or hand-written cases again. A folder stands for the .rf files under it."""
    from regfuzz.fuzz.replaying import verdicts
    from regfuzz.fuzz.reproducer import read_reproducer, reproducer_paths

    files = reproducer_paths(paths)
    if not files:
        raise InputError(f"there is no .rf file under {', '.join(map(str, paths))}")
    findings: list[dict[str, Any]] = []
    errors, cases, sorts = [], 0, set()
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        given = selection.given()
        for path in files:
            try:
                reproducer = read_reproducer(path)
                sorts.add(reproducer.family.name)
                for target, finding in verdicts(reproducer, given, options):
                    cases += 1
                    if finding is None:
                        click.echo(f"{path}: passes on {target.name}")
                        continue
                    click.secho(f"{path}: FAILS on {target.name}: {finding.kind}: {finding.message}", fg="red")
                    click.echo("".join(f"  {line}\n" for line in finding.details), nl=False)
                    findings.append({"target": target.name, "reproducer": str(path), **finding._asdict()})
            except InputError as error:  # one bad file must not hide what the others show
                errors.append(str(error))
                click.echo(f"regfuzz: {error}", err=True)
        if not findings and not errors:
            _require_use(given, sorts)
    if as_json:
        click.echo(json.dumps({"cases": cases, "findings": findings, "errors": errors}, indent=2))
    return 2 if errors else 1 if findings else 0


@click.command()
@click.argument("file", type=_PATH)
@click.option("--out", type=_PATH, help="The file or folder to write to.  [default: FILE's name, with .min.rf]")
@with_targets
def shrink(selection: "Selection", options: "Options", file: Path, out: Path | None) -> int:
    """Reduce a failing file. FILE itself is left as it is."""
    from regfuzz.fuzz.reduction import Reduction
    from regfuzz.fuzz.replaying import options_for, verdicts
    from regfuzz.fuzz.report.charts.model import chart_path
    from regfuzz.fuzz.reproducer import SUFFIX

    reproducer, given = _open(file, selection)
    results = list(verdicts(reproducer, given, options))
    for target, finding in results:
        if finding is not None:
            name = f"{file.stem}.min{SUFFIX}"
            path = file.with_name(name) if out is None else out / name if out.is_dir() or not out.suffix else out
            path.parent.mkdir(parents=True, exist_ok=True)
            reduction = Reduction(target, reproducer.case, finding, options_for(target, options), path)
            reduction.save("Not reduced yet.")
            reduction.run()
            chart_path(path).unlink(missing_ok=True)  # only a campaign's report would show it
            before, after = map(target.family.length, (reproducer.case, reduction.case))
            click.echo(f"{path.read_text(encoding='utf-8')}\nReduced from {before} to {after} instructions: {path}")
            return 1
    click.echo(f"{file}: passes on {', '.join(target.name for target, _ in results)}, so there is nothing to reduce")
    return 0


@click.command()
@click.argument("file", type=_PATH)
@with_targets
def show(selection: "Selection", options: "Options", file: Path) -> int:
    """Print a program, its allocation and its assembly side by side; for a call tree, its borrows and returns."""
    from regfuzz.fuzz.replaying import shown, verdicts

    reproducer, given = _open(file, selection)
    for target, finding in verdicts(reproducer, given, options):
        click.secho(f"{file} on {target.name}", bold=True)
        click.echo(shown(target, reproducer.case, options).rstrip())
        verdict = ["passes"] if finding is None else [f"{finding.kind}: {finding.message}", *finding.details]
        click.secho("\n".join(["", *verdict, ""]), fg="green" if finding is None else "red")
    return 0

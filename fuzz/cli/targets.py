"""`regfuzz targets`"""

import json

import click

from regfuzz.fuzz.cli.options import json_option


@click.command()
@json_option
def targets(as_json: bool) -> int:
    """List the targets, and how to install those that are missing."""
    from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS
    from regfuzz.fuzz.targets.selection import BUILT_IN

    rows: list[tuple[str, str, str | None]] = [(name, summary, None) for name, summary in BUILT_IN.items()]
    rows += [(name, compiler.summary, compiler.missing()) for name, compiler in NAMED_COMPILERS.items()]
    if as_json:
        listed = [{"name": n, "summary": s, "default": n in BUILT_IN, "missing": remedy} for n, s, remedy in rows]
        click.echo(json.dumps({"targets": listed}, indent=2))
        return 0
    for name, summary, remedy in rows:
        state = "default" if name in BUILT_IN else "missing" if remedy else "ready"
        click.echo(f"{name:16}{state:9}{summary}" + f"\n{'':25}{remedy}" * bool(remedy))
    return 0

"""Options that several commands share."""

import re
import shlex
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from regfuzz.allocator.source import InputError

if TYPE_CHECKING:
    from regfuzz.fuzz.target import Options
    from regfuzz.fuzz.targets.selection import Selection

Command = Callable[..., Any]


def seconds_of(duration: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smh]?)", duration.lower())
    seconds = float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1) if match else 0
    if not 0 < seconds <= 10**7:
        raise InputError(f"'{duration}' is not a duration: write it like 90s, 10m or 8h")
    return seconds


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return seconds_of(str(value))
        except InputError as error:
            self.fail(str(error), param, ctx)


class WholeNumber(click.IntRange):
    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return super().convert(value, param, ctx)
        except click.BadParameter:
            upward = "up" if self.max is None else f"to {self.max}"
            self.fail(f"'{value}' is not a whole number from {self.min} {upward}, in plain digits", param, ctx)


_TARGET_OPTIONS = {
    "names": click.option(
        "--target", "names", multiple=True, metavar="NAME", help="See `regfuzz targets`. Repeatable."
    ),
    "allocator": click.option("--allocator", metavar="FILE.py:NAME", help="An allocator of your own."),
    "pool": click.option("--pool", metavar="FILE.py:NAME", help="A scratch pool of your own."),
    "emitter": click.option("--emitter", metavar="FILE.py:NAME", help="A MacroAssembler with macros of your own."),
    "allocator_command": click.option("--allocator-command", metavar="CMD", help="An allocator that speaks JSON."),
    "emitter_command": click.option("--emitter-command", metavar="CMD", help="A macro assembler that speaks JSON."),
    "macros": click.option("--macros", metavar="FILE.py:NAME", help="Further macros for --emitter-command."),
    "compiler": click.option(
        "--compiler",
        metavar="CMD",
        help="A compiler, as 'CMD {input} {output}', or a JIT that speaks JSON. Needs --format.",
    ),
    "format": click.option(
        "--format", type=click.Choice(["llvm", "c", "zig", "json"], case_sensitive=False), help="What --compiler reads."
    ),
    "machine": click.option("--machine", metavar="FILE", help="Your registers and calling convention, in TOML."),
}
"""By the field of `Selection` that each fills."""

_JUDGING_OPTIONS = (
    click.option(
        "--oracle",
        type=click.Choice(["all", "checker"], case_sensitive=False),
        default="all",
        help="`checker` leaves out emulation where there is a checker.",
    ),
    click.option("--timeout", type=Duration(), default="10s", show_default=True, help="When a case counts as hanging."),
)


def with_targets(command: Command) -> Command:
    """Adds the options that choose targets and oracles, and passes them on as `selection` and `options`."""

    @wraps(command)
    def gather(oracle: str, timeout: float, **others: Any) -> Any:
        from regfuzz.fuzz.target import Options
        from regfuzz.fuzz.targets.selection import Selection

        selection = Selection(**{name: others.pop(name) for name in _TARGET_OPTIONS})
        return command(
            selection=selection, options=Options(checker_only=oracle == "checker", timeout=timeout), **others
        )

    decorated: Command = gather
    for option in reversed([*_TARGET_OPTIONS.values(), *_JUDGING_OPTIONS]):
        decorated = option(decorated)
    return decorated


def parse_targets(arguments: str) -> tuple["Selection", "Options"]:
    """The same options, from a line of text."""

    @click.command(add_help_option=False)
    @with_targets
    def parse(selection: "Selection", options: "Options") -> tuple["Selection", "Options"]:
        return selection, options

    try:
        parsed: tuple[Selection, Options] = parse.main(shlex.split(arguments), "regfuzz", standalone_mode=False)
    except (click.ClickException, ValueError) as error:
        cause = error.format_message() if isinstance(error, click.ClickException) else error
        raise InputError(f"'{arguments}' is not a target such as '--allocator FILE.py:NAME': {cause}") from None
    return parsed


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")

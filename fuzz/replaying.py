"""Judges a stored case again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.reproducer import Reproducer
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.targets.selection import targets_for
from regfuzz.fuzz.verdict import isolated, judge


def options_for(target: Target[Any], options: Options) -> Options:
    """There is no worker to take the blow here, so the user's Python code runs in a process of its own."""
    return replace(options, isolate=target.in_process)


def verdicts(
    reproducer: Reproducer, given: list[Target[Any]], options: Options
) -> Iterator[tuple[Target[Any], Finding | None]]:
    """A file that names no target, and is given none, passes over those of ours that do not take its case."""
    targets = targets_for(reproducer, given)
    optional = reproducer.target is None and not any(target in given for target in targets)
    refusals = []
    for target in targets:
        try:
            finding = judge(target, reproducer.case, options_for(target, options))
        except InputError as error:
            refusals.append(error)
            if not optional or len(refusals) == len(targets):
                raise InputError(f"{reproducer.path}: {error}") from None
        else:
            yield target, finding


def shown(target: Target[Any], case: Any, options: Options) -> str:
    try:
        return isolated(lambda: target.show(case, options)) if target.in_process else target.show(case, options)
    except Found:
        return target.family.write(case)

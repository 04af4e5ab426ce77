"""Which targets the user asked for. A selection is plain data, from which each process builds its own targets."""

import difflib
import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.target import Target
from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS

if TYPE_CHECKING:
    from regfuzz.fuzz.reproducer import Reproducer

ALLOCATORS = {
    "linear-scan": "second-chance linear scan",
    "graph-coloring": "Chaitin-Briggs graph colouring",
    "ssa-spill": "Braun and Hack's spilling, then assignment in dominance order",
}
BUILT_IN = ALLOCATORS | {
    "pool": "the scratch-register pool, on histories and call trees",
    "emitter": "the macro assembler, on call trees",
}
"""The default targets, with a few words on each."""


def named_targets(name: str) -> list[Target[Any]]:
    name = name.lower()
    if name in ALLOCATORS:
        from regfuzz.fuzz.targets.allocator import AllocatorTarget

        return [AllocatorTarget(name, importlib.import_module(f"regfuzz.allocator.{name.replace('-', '_')}").allocate)]
    if name in BUILT_IN:
        from regfuzz.fuzz.targets.scratch import emitter_targets, pool_targets

        return pool_targets() if name == "pool" else emitter_targets()
    if name in NAMED_COMPILERS:
        if remedy := NAMED_COMPILERS[name].missing():
            raise InputError(f"the target {name} is not installed: {remedy}")
        return [NAMED_COMPILERS[name].target()]
    known = [*BUILT_IN, *NAMED_COMPILERS]
    guess = "".join(f"did you mean {close}? " for close in difflib.get_close_matches(name, known, 1))
    raise InputError(f"'{name[:80]}' is not a target; {guess}The targets are {', '.join(known)}")


def _given_as(targets: list[Target[Any]], *arguments: str, in_process: bool = False) -> list[Target[Any]]:
    for target in targets:
        target.arguments, target.in_process = arguments, in_process
    return targets


@dataclass(frozen=True, kw_only=True)
class Selection:
    names: tuple[str, ...] = ()
    allocator: str | None = None
    pool: str | None = None
    compiler: str | None = None
    format: str | None = None

    def given(self) -> list[Target[Any]]:
        """The targets that were asked for. This loads the user's code."""
        targets = [target for name in dict.fromkeys(map(str.lower, self.names)) for target in named_targets(name)]
        if self.allocator is not None:
            from regfuzz.fuzz.targets.allocator import AllocatorTarget
            from regfuzz.fuzz.targets.loading import load_callable

            allocator = AllocatorTarget(self.allocator, load_callable("--allocator", self.allocator))
            targets += _given_as([allocator], "--allocator", self.allocator, in_process=True)
        if self.pool is not None:
            from regfuzz.fuzz.targets.loading import load_callable
            from regfuzz.fuzz.targets.scratch import pool_targets

            pools = pool_targets(self.pool, load_callable("--pool", self.pool))
            targets += _given_as(pools, "--pool", self.pool, in_process=True)
        if (self.compiler is None) != (self.format is None):
            raise InputError("--compiler and --format go together, as in --compiler 'CMD {input} {output}' --format c")
        if self.compiler is not None and self.format is not None:
            from regfuzz.fuzz.targets.compilers import command_target

            compiler = command_target(self.compiler, self.format)
            targets += _given_as([compiler], "--compiler", self.compiler, "--format", self.format)
        return targets

    def targets(self) -> list[Target[Any]]:
        """Those that were asked for, or else the default ones."""
        return self.given() or [target for name in BUILT_IN for target in named_targets(name)]


def targets_for(reproducer: "Reproducer", given: list[Target[Any]]) -> list[Target[Any]]:
    """What to judge a file on: the given targets that take its sort of case, else the one it names, else our own."""
    family = reproducer.family
    if chosen := [target for target in given if target.family is family]:
        return chosen
    if reproducer.via is not None:
        raise reproducer.header["via"].error(
            "this is for a target of your own, which a file cannot load or run. "
            f"If you trust it, give it again on the command line: {reproducer.via}"
        )
    if reproducer.target is None:
        names = list(ALLOCATORS) if family.name == "program" else ["pool", "emitter"]
        return [target for name in names for target in named_targets(name) if target.family is family]
    try:
        chosen = [target for target in named_targets(reproducer.target) if target.family is family]
    except InputError as error:
        raise reproducer.header["target"].error(str(error)) from None
    if not chosen:
        raise reproducer.header["target"].error(f"the target {reproducer.target} takes no {family.name}")
    return chosen

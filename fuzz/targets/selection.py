"""Which targets the user asked for. A selection is plain data, from which each process builds its own targets."""

import difflib
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.target import Target
from regfuzz.fuzz.targets import own
from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS

if TYPE_CHECKING:
    from regfuzz.allocator.machine.description import Machine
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


def named_targets(name: str, machine: "Machine | None" = None) -> list[Target[Any]]:
    name = name.lower()
    if name in ALLOCATORS:
        from regfuzz.fuzz.targets.allocator import AllocatorTarget

        module = importlib.import_module(f"regfuzz.allocator.{name.replace('-', '_')}")
        return [AllocatorTarget(name, module.allocate, machine=machine)]
    if name in BUILT_IN:
        from regfuzz.fuzz.targets.scratch import emitter_targets, pool_targets

        return pool_targets() if name == "pool" else emitter_targets()
    if name in NAMED_COMPILERS:
        if machine is not None:
            raise InputError(f"the target {name} has its own machine, so it takes no --machine")
        if remedy := NAMED_COMPILERS[name].missing():
            raise InputError(f"the target {name} is not installed: {remedy}")
        return [NAMED_COMPILERS[name].target()]
    known = [*BUILT_IN, *NAMED_COMPILERS]
    guess = "".join(f"Did you mean {close}? " for close in difflib.get_close_matches(name, known, 1))
    guess = "Give --target once for each. " if "," in name else guess
    raise InputError(f"'{name[:80]}' is not a target. {guess}The targets are {', '.join(known)}")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Each field but `names` holds the option of that name."""

    names: tuple[str, ...] = ()
    allocator: str | None = None
    pool: str | None = None
    emitter: str | None = None
    allocator_command: str | None = None
    emitter_command: str | None = None
    macros: str | None = None
    compiler: str | None = None
    format: str | None = None
    machine: str | None = None

    def given(self) -> list[Target[Any]]:
        """The targets that were asked for. This loads the user's code."""
        names = list(dict.fromkeys(map(str.lower, self.names)))
        if (self.compiler is None) != (self.format is None):
            raise InputError("--compiler and --format go together, as in --compiler 'CMD {input} {output}' --format c")
        if self.macros is not None and self.emitter_command is None:
            raise InputError("--macros goes with --emitter-command")
        machine = None
        if self.machine is not None:
            from regfuzz.fuzz.own.machine_file import read_machine_file

            if {self.allocator, self.allocator_command, self.compiler} == {None} and not ALLOCATORS.keys() & names:
                raise InputError(
                    "--machine goes with --allocator, --allocator-command, --compiler or an allocator's name"
                )
            machine = read_machine_file(Path(self.machine))
        targets = [target for name in names for target in named_targets(name, machine)]
        for options, build in own.BUILDERS.items():
            values = {option: value for option in options if (value := getattr(self, option)) is not None}
            if options[0] in values:
                arguments = [word for option in values for word in (f"--{option.replace('_', '-')}", values[option])]
                for target in build(values, machine):
                    target.arguments = tuple(arguments)
                    targets.append(target)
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

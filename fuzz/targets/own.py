"""Builds the user's own targets from their options. Each kind imports only what it needs."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from regfuzz.fuzz.target import Target
from regfuzz.fuzz.targets.loading import load, load_callable

if TYPE_CHECKING:
    from regfuzz.allocator.machine.description import Machine

Targets = list[Target[Any]]
Given = Mapping[str, str]


def _contained(*targets: Target[Any]) -> Targets:
    """A file is judged on these in a fresh process, and a hang in one is reduced with a short timeout."""
    for target in targets:
        target.in_process = True
    return list(targets)


def _allocator(given: Given, machine: "Machine | None") -> Targets:
    from regfuzz.fuzz.targets.allocator import UsersAllocator

    reference = given["allocator"]
    return _contained(UsersAllocator(reference, load_callable("--allocator", reference), machine=machine))


def _pool(given: Given, _machine: "Machine | None") -> Targets:
    from regfuzz.fuzz.targets.scratch import pool_targets

    return _contained(*pool_targets(given["pool"], load_callable("--pool", given["pool"])))


def _emitter(given: Given, _machine: "Machine | None") -> Targets:
    from regfuzz.fuzz.own.emitter import UsersEmitter

    return _contained(UsersEmitter(given["emitter"], load_callable("--emitter", given["emitter"])))


def _allocator_command(given: Given, machine: "Machine | None") -> Targets:
    from regfuzz.fuzz.external.allocator import AllocatorCommand

    return _contained(AllocatorCommand(given["allocator_command"], machine))


def _emitter_command(given: Given, _machine: "Machine | None") -> Targets:
    from regfuzz.fuzz.external.emitter import EmitterCommand
    from regfuzz.fuzz.own.macros import with_own_macros

    own = {}
    if "macros" in given:
        own = load("--macros", given["macros"], "dict of macros", lambda value: isinstance(value, Mapping))
    return _contained(EmitterCommand(given["emitter_command"], with_own_macros(own)))


def _compiler(given: Given, machine: "Machine | None") -> Targets:
    from regfuzz.fuzz.external.compiler import CompilerOnMachine, JitCommand
    from regfuzz.fuzz.targets.compilers import command_target

    if given["format"] == "json":
        return _contained(JitCommand(given["compiler"], machine))
    target = command_target(given["compiler"], given["format"])
    return [target if machine is None else CompilerOnMachine(target.name, target.compiler, machine)]


BUILDERS: dict[tuple[str, ...], Callable[[Given, "Machine | None"], Targets]] = {
    ("allocator", "machine"): _allocator,
    ("pool",): _pool,
    ("emitter",): _emitter,
    ("allocator_command", "machine"): _allocator_command,
    ("emitter_command", "macros"): _emitter_command,
    ("compiler", "format", "machine"): _compiler,
}
"""By the fields of `Selection` that each takes. The first asks for it."""

"""The public Python interface: all that an allocator, a macro or a test of your own needs.

docs/python-api.md is its reference, and docs/tutorials shows it in use.
"""

from pathlib import Path
from typing import TypeVar

from hypothesis.strategies import SearchStrategy

from regfuzz.allocator.allocation import Allocation, Allocator, Edit, Move, Placement, Remake, Slot
from regfuzz.allocator.call_trees.macros import (
    CONSTANT,
    IN,
    IN_OUT,
    OFFSET,
    OUT,
    SPARE,
    VECTOR_IN,
    VECTOR_OUT,
    Macro,
)
from regfuzz.allocator.call_trees.tree import CallTree
from regfuzz.allocator.ir.function import Block, Edge, Function, Instruction, Value
from regfuzz.allocator.ir.types import BYTES, REGISTER_CLASS, Type
from regfuzz.allocator.machine.constraints import Constraint, Constraints, Rule
from regfuzz.allocator.machine.demands import constraints_of, parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import (
    INCOMING,
    OUTGOING,
    Q0,
    SLOTS,
    Location,
    following,
    location_name,
    members,
)
from regfuzz.allocator.scratch.emitter import Register
from regfuzz.allocator.scratch.history import History
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.own.emitter import UsersEmitter
from regfuzz.fuzz.own.machine_file import read_machine_file
from regfuzz.fuzz.own.macros import macro, number
from regfuzz.fuzz.own.support import supports
from regfuzz.fuzz.pytest_support.profiles import register_profiles
from regfuzz.fuzz.scratch.pools.model import PoolFactory
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.targets.allocator import UsersAllocator
from regfuzz.fuzz.targets.scratch import HistoryTarget
from regfuzz.fuzz.verdict import judge
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.features import FEATURES
from regfuzz.strategies.programs.strategy import case_of, machines, programs

__all__ = [
    "BYTES", "CONSTANT", "FEATURES", "IN", "INCOMING", "IN_OUT", "OFFSET", "OUT", "OUTGOING", "Q0", "REGISTER_CLASS",
    "SLOTS", "SPARE", "VECTOR_IN", "VECTOR_OUT", "Allocation", "Allocator", "Block", "Case", "Constraint",
    "Constraints", "Edge", "Edit", "Finding", "Function", "Instruction", "Location", "Machine", "Macro",
    "MacroAssembler", "Move", "Options", "Placement", "Register", "Remake", "Rule", "Slot", "Target", "Type", "Value",
    "allocator_target", "case_of", "cases_for", "constraints_of", "emitter_target", "following", "judge",
    "location_name", "machines", "macro", "members", "number", "parameter_locations", "pool_target", "programs",
    "supports", "verify",
]  # fmt: skip

_Case = TypeVar("_Case")

register_profiles()


def _name(subject: object) -> str:
    return getattr(subject, "__name__", type(subject).__name__)


def allocator_target(allocate: Allocator, *, machine: Machine | Path | str | None = None) -> Target[Case]:
    """`machine`, or the TOML file that it names, fixes the machine. Otherwise each case has its own."""
    fixed = read_machine_file(Path(machine)) if isinstance(machine, Path | str) else machine
    return UsersAllocator(_name(allocate), allocate, machine=fixed)


def pool_target(pool: PoolFactory) -> Target[History]:
    return HistoryTarget(_name(pool), pool)


def emitter_target(assembler: type[MacroAssembler]) -> Target[CallTree]:
    return UsersEmitter(_name(assembler), assembler)


def cases_for(target: Target[_Case], *, registers: int | None = None, size: int | None = None) -> SearchStrategy[_Case]:
    """The strategy for the cases that the target must get right."""
    return target.cases(Options(registers=registers, size=size))


def verify(target: Target[_Case], case: _Case, options: Options | None = None) -> None:
    """Like `judge`, but a finding is an `AssertionError` that holds the case in the form of a reproducer."""
    __tracebackhide__ = True
    if (finding := judge(target, case, options)) is not None:
        lines = f"{finding.kind}: {finding.message}", *finding.details, "", f"case {target.family.name}"
        raise AssertionError("\n".join([*lines, target.family.write(case)]))

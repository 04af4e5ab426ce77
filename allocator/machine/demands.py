"""What a function asks of a machine, whichever allocator is used."""

from functools import cache, lru_cache
from typing import NamedTuple

from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.types import INTEGER, REGISTER_CLASS, VECTOR, Type
from regfuzz.allocator.machine.constraints import Constraints, Rule, fixed
from regfuzz.allocator.machine.convention import Convention
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING, Location, location_name, mask_of, members
from regfuzz.allocator.source import InputError


class MachineTooSmall(InputError):
    """No allocator could fit the function to the machine."""


class Demand(NamedTuple):
    """The smallest machine that will do."""

    integers: int = 1
    vectors: int = 0
    run: int = 0
    """How many of the vector registers must be consecutive."""
    named: int = 0
    """Mask of the registers that ops name themselves, and which so cannot be reserved."""


_fixed = cache(fixed)


@lru_cache(maxsize=8192)
def _by_convention(op: Op, types: tuple[Type, ...], convention: Convention) -> Constraints:
    if op.family == "return":
        return Constraints(tuple(fixed(convention.result_location(type)) for type in types), ())
    locations, _ = convention.argument_locations(types[len(op.operands) :], OUTGOING)
    operands = (*op.constraints.operands, *map(_fixed, locations))
    results = tuple(fixed(convention.result_location(type)) for type in op.results)
    return Constraints(operands, results, (), convention.call_clobbers, convention.call_truncates)


def constraints_of(instruction: Instruction, function: Function, machine: Machine) -> Constraints:
    """Where the operands and results of an instruction must be."""
    if not instruction.op.variadic:
        return instruction.op.constraints
    types = tuple(map(function.types.__getitem__, instruction.operands))
    return _by_convention(instruction.op, types, machine.convention)


def parameter_locations(function: Function, machine: Machine) -> tuple[Location, ...]:
    """Where the function's parameters are on entry."""
    return machine.convention.argument_locations(function.parameter_types, INCOMING)[0]


@lru_cache(maxsize=4096)
def demand_of_op(op: Op, sharing: tuple[int, ...] | None = None) -> Demand:
    """`sharing` gives for each operand the first that is the same value; by default all differ."""
    uses, defines, temporaries, named, _ = op.constraints
    reads: tuple[set[object], set[object]] = set(), set()
    early, written, pinned = [0, 0], [0, 0], [0, 0]
    run = 0
    for number, (type, (rule, _)) in enumerate(zip(op.operands, uses, strict=True)):
        in_tuple = Rule.FOLLOWS in [constraint.rule for constraint in uses[number : number + 2]]
        run += in_tuple
        if type < len(REGISTER_CLASS) and rule not in (Rule.ANYWHERE, Rule.FIXED):
            reads[REGISTER_CLASS[type]].add(("member", number) if in_tuple else sharing[number] if sharing else number)
    for type, (rule, _) in zip(op.results, defines, strict=True):
        if type < len(REGISTER_CLASS) and rule is not Rule.FIXED:
            written[REGISTER_CLASS[type]] += 1
            early[REGISTER_CLASS[type]] += rule is Rule.EARLY
            run = max(run, written[VECTOR] * (rule is Rule.FOLLOWS))
    for register in members(mask_of(argument for rule, argument in uses + defines if rule is Rule.FIXED)):
        pinned[register >> 5] += 1
        named |= 1 << register
    counts = [max(len(reads[c]) + early[c], written[c]) + temporaries.count(c) for c in (INTEGER, VECTOR)]
    # A fixed register may be one of the allocatable ones.
    integers, vectors = (count and count + taken for count, taken in zip(counts, pinned, strict=True))
    return Demand(integers, vectors, run, named)


def demand_of_instruction(instruction: Instruction) -> Demand:
    operands = instruction.operands[: len(instruction.op.operands)]
    return demand_of_op(instruction.op, tuple(map(operands.index, operands)))


def smallest_machine(function: Function) -> Demand:
    """For an expanded function. Every allocator must handle every machine that has at least this much."""
    demands = {Demand(vectors=int(any(REGISTER_CLASS[type] for type in set(function.types))))}
    demands.update(map(demand_of_instruction, function.instructions()))
    integers, vectors, runs, named = zip(*demands, strict=True)
    return Demand(max(integers), max(vectors), max(runs), mask_of(r for mask in named for r in members(mask)))


def shortfall(demand: Demand, machine: Machine) -> str | None:
    """Why the machine does not meet the demand, if it does not."""
    if demand.integers > len(machine.integers):
        return f"needs {demand.integers} integer registers at once, but the machine has {len(machine.integers)}"
    if demand.vectors > len(machine.vectors):
        return f"needs {demand.vectors} vector registers at once, but the machine has {len(machine.vectors)}"
    if demand.run and not machine.runs(demand.run):
        return f"needs {demand.run} consecutive vector registers, which the machine does not have"
    if kept := demand.named & (machine.reserved | machine.scratch_mask):
        return f"needs {location_name(next(members(kept)))}, which the machine keeps for itself"
    return None


def require_fit(function: Function, machine: Machine) -> None:
    """Raise `MachineTooSmall`, naming the instruction, unless the expanded function can be allocated."""
    if why := shortfall(smallest_machine(function), machine):
        for number, block in enumerate(function.blocks):
            for instruction in block.instructions:
                if own := shortfall(demand_of_instruction(instruction), machine):
                    raise MachineTooSmall(f"{instruction.op} in {function.block_name(number)} {own}")
        raise MachineTooSmall(f"the function {why}")

"""An instruction's constraints, sorted by kind."""

from functools import lru_cache
from typing import Final, NamedTuple

from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.machine.constraints import Constraint, Constraints, Rule, fixed
from regfuzz.allocator.machine.demands import constraints_of, demand_of_op, require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Location, following, mask_of


class Shape(NamedTuple):
    """Constraints, by the numbers of the operands and results. A tuple counts as fixed registers."""

    fixed_operands: dict[int, Location]
    anywhere: tuple[int, ...]
    fixed_results: dict[int, Location]
    tied: dict[int, int]
    """By result, the operand that is copied into its register beforehand."""
    early: tuple[int, ...]
    """The results that need their register while the operands are read. Tied ones do."""
    temporaries: tuple[int, ...]
    filled: int
    """Mask of the fixed operands' registers."""
    destroyed: int
    """Mask of the clobbers and of the fixed results' registers."""
    truncates: int


def pin_tuple(constraints: tuple[Constraint, ...], first: Location) -> tuple[Constraint, ...]:
    """Turn a tuple, if there is one, into fixed registers from `first` on."""
    followers = [number for number, (rule, _) in enumerate(constraints) if rule is Rule.FOLLOWS]
    if not followers:
        return constraints
    pinned = [fixed(following(first, n)) for n in range(len(followers) + 1)]
    return (*constraints[: followers[0] - 1], *pinned, *constraints[followers[-1] + 1 :])


@lru_cache(maxsize=4096)
def _shape(constraints: Constraints, tuple_start: Location | None = None) -> Shape:
    uses, defines, temporaries, clobbers, truncates = constraints
    if tuple_start is not None:
        uses, defines = pin_tuple(uses, tuple_start), pin_tuple(defines, tuple_start)
    fixed_operands = {number: at for number, (rule, at) in enumerate(uses) if rule is Rule.FIXED}
    fixed_results = {number: at for number, (rule, at) in enumerate(defines) if rule is Rule.FIXED}
    return Shape(
        fixed_operands,
        tuple(number for number, (rule, _) in enumerate(uses) if rule is Rule.ANYWHERE),
        fixed_results,
        {number: operand for number, (rule, operand) in enumerate(defines) if rule is Rule.TIED},
        tuple(number for number, (rule, _) in enumerate(defines) if rule in (Rule.EARLY, Rule.TIED)),
        temporaries,
        mask_of(at for at in fixed_operands.values() if at < INCOMING),
        mask_of(fixed_results.values()) | clobbers,
        truncates,
    )


PLAIN: Final = _shape(Constraints((), ()))


def shape_of(instruction: Instruction, function: Function, machine: Machine) -> Shape:
    if instruction.op.feature != "tuples":
        return _shape(constraints_of(instruction, function, machine))
    if not (runs := machine.runs(demand_of_op(instruction.op).run)):
        require_fit(function, machine)
    return _shape(instruction.op.constraints, runs[0])

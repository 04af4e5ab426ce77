"""The passes in their order. Spilling settles which values are in registers; assignment only says in which."""

from regfuzz.allocator.allocation import REMAKEABLE, Allocation
from regfuzz.allocator.common.liveness import analyse_liveness
from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.cfg import find_loops
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.ssa_spill.assignment import assign
from regfuzz.allocator.ssa_spill.renaming import rebuild_ssa
from regfuzz.allocator.ssa_spill.spiller import spill
from regfuzz.allocator.ssa_spill.verifier import verify_pressure


def allocate(function: Function, machine: Machine) -> Allocation:
    """Raises `MachineTooSmall` if an instruction cannot be placed."""
    loops = find_loops(function.successors())
    plan = Plan(function, machine, loops.order, analyse_liveness(function, loops.order))
    plan.constants.update([i.results[0] for i in function.instructions() if i.op.family in REMAKEABLE])
    spilled = spill(plan, loops)
    verify_pressure(function, machine, spilled)
    assign(plan, loops, spilled, rebuild_ssa(plan, loops, spilled))
    return plan.finish()

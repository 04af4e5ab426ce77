"""What each loop uses, and how many registers it leaves for values that only pass through."""

from dataclasses import dataclass

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Value
from regfuzz.allocator.ir.types import INTEGER, REGISTER_CLASS, VECTOR
from regfuzz.allocator.machine.locations import CLASS_MASKS, mask_of
from regfuzz.allocator.ssa_spill.next_use import loops_left


@dataclass
class LoopPressure:
    used: set[Value]
    slack: list[int]
    """By class: registers less live values, at the tightest point. At a call, only callee-saved registers count."""
    calls: bool = False

    def include(self, inner: "LoopPressure") -> None:
        self.used |= inner.used
        self.slack = list(map(min, self.slack, inner.slack))
        self.calls |= inner.calls


def measure_loops(plan: Plan, loops: Loops) -> dict[int, LoopPressure]:
    """By header."""
    if not loops.outer:
        return {}
    function, machine = plan.function, plan.machine
    classes = [REGISTER_CLASS[type] for type in function.types]
    vectors = mask_of([value for value, register_class in enumerate(classes) if register_class])
    limits = [len(order) for order in machine.order]
    unsaved = [(machine.allocatable & machine.convention.call_clobbers & mask).bit_count() for mask in CLASS_MASKS]
    pressures = {header: LoopPressure(set(), list(limits)) for header in loops.outer}
    for number, header in enumerate(loops.innermost):
        if header < 0:
            continue
        block, live, pressure = function.blocks[number], plan.liveness.live_in[number], pressures[header]
        used, slack = pressure.used, pressure.slack
        free = [limits[INTEGER] - (live & ~vectors).bit_count(), limits[VECTOR] - (live & vectors).bit_count()]
        for (op, results, operands, _, _), dying in zip(block.instructions, plan.liveness.dying[number], strict=True):
            used.update(operands)
            before = list(free)
            for value in dying:
                free[classes[value]] += value not in results
            if op.variadic:
                pressure.calls = True
                before = [min(before[c], free[c] - unsaved[c]) for c in (INTEGER, VECTOR)]
            for value in results:
                free[classes[value]] -= 1
            for c in INTEGER, VECTOR:
                slack[c] = min(slack[c], min(before[c], free[c]) - op.constraints.temporaries.count(c))
            for value in results:
                free[classes[value]] += value in dying
        for target, arguments in block.edges:
            if not loops_left(loops, number, target):
                pairs = zip(function.blocks[target].parameters, arguments, strict=True)
                used.update([argument for parameter, argument in pairs if parameter != argument])
    for header, outer in loops.outer.items():
        if outer >= 0:
            pressures[outer].include(pressures[header])
    return pressures

"""Proves, without running it, that an allocation is right on every path. It shares no analysis with allocators."""

from regfuzz.allocator.allocation import Allocation
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.oracles.checker.dataflow import Dataflow, Missing
from regfuzz.fuzz.oracles.checker.rules import check_rules
from regfuzz.fuzz.oracles.checker.story import tell

__all__ = ["check_allocation"]


def check_allocation(function: Function, machine: Machine, allocation: Allocation) -> None:
    """Raise `Found` unless every constraint is met and every use finds its value. The data must be well typed."""
    try:
        check_rules(function, machine, allocation)
        flow = Dataflow(function, machine, allocation)
        flow.solve()
    except Missing as missing:
        raise tell(flow, missing) from None

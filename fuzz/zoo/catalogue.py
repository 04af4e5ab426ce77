"""Every fault, by name."""

import difflib

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.zoo.fault import Fault
from regfuzz.fuzz.zoo.faults import graph_coloring, linear_scan, lowering, scratch, shared, ssa_spill

_GROUPS = (shared, linear_scan, graph_coloring, ssa_spill, lowering, scratch)
FAULTS: dict[str, Fault] = {fault.name: fault for group in _GROUPS for fault in group.FAULTS}


def fault_named(name: str) -> Fault:
    if name.lower() not in FAULTS:
        close = difflib.get_close_matches(name.lower(), FAULTS, 3, 0.4)
        guess = f"did you mean {' or '.join(close)}? " * bool(close)
        raise InputError(f"'{name[:80]}' is not a fault; {guess}`regfuzz zoo --list` names them")
    return FAULTS[name.lower()]

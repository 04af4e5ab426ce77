"""Every fault, by name."""

import difflib

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.zoo.fault import Fault
from regfuzz.fuzz.zoo.faults import lowering, scratch, shared

FAULTS: dict[str, Fault] = {fault.name: fault for module in (shared, lowering, scratch) for fault in module.FAULTS}


def fault_named(name: str) -> Fault:
    if name.lower() not in FAULTS:
        close = difflib.get_close_matches(name.lower(), FAULTS, 3, 0.4)
        guess = f"did you mean {' or '.join(close)}? " * bool(close)
        raise InputError(f"'{name[:80]}' is not a fault; {guess}`regfuzz zoo --list` names them")
    return FAULTS[name.lower()]

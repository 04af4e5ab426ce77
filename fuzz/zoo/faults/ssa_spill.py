"""Slips in the SSA spiller, in its assignment, and in the stores and slots that it leans on most."""

from regfuzz.fuzz.zoo.fault import Fault

_ASSIGNMENT = "regfuzz.allocator.ssa_spill.assignment"
_BELADY = "regfuzz.allocator.ssa_spill.belady"
_PLAN = "regfuzz.allocator.common.plan"
_PRUNING = "regfuzz.allocator.ssa_spill.pruning"
_SHARING = "regfuzz.allocator.common.slot_sharing"
_SPILLER = "regfuzz.allocator.ssa_spill.spiller"

FAULTS: list[Fault] = [
    Fault(
        "spilled-on-one-arm",
        "R16",
        "ssa-spill",
        _PLAN,
        "if missing := self._stores.expected[target] & ~done:",
        "if missing := self._stores.expected[target] & ~done & ~self.liveness.live_in[number]:",
        "A join expects a value in its slot, and an arm that only passes the value through does not store it.",
    ),
    Fault(
        "shared-slot-assumed-filled",
        "R16",
        "ssa-spill",
        _PLAN,
        "done >> old & 1 and homes[old] == homes[value]",
        "homes.get(old) == homes[value]",
        "An argument that shares its parameter's slot is never stored on the edge, even if no spill has put it there.",
    ),
    Fault(
        "memory-operand-not-stored",
        "",
        "ssa-spill",
        _PLAN,
        "absent |= mask_of([value for value, location in pairs if location == HOME])",
        "pass",
        "An operand that is read straight from its slot does not count as a reason to store it.",
    ),
    Fault(
        "slot-overlap-checked-one-way",
        "R06",
        "ssa-spill",
        _SHARING,
        "self.mask & other.live_at_definitions or other.mask & self.live_at_definitions",
        "self.mask & other.live_at_definitions",
        "A value joins a slot that is free where it is defined, though the slot has an owner later in its life.",
    ),
    Fault(
        "repeated-argument-shares-register",
        "",
        "ssa-spill",
        _ASSIGNMENT,
        "(safe & ~registers.occupied) >> offer[value]",
        "safe >> offer[value]",
        "Two parameters that get the same argument both stay in its register.",
    ),
    Fault(
        "parameter-stays-unallocatable",
        "",
        "ssa-spill",
        _ASSIGNMENT,
        "if is_header else usable",
        "if is_header else usable | self._plan.machine.passing_registers",
        "A parameter stays in its argument register though that is not allocatable.",
    ),
    Fault(
        "operand-evicted-too-soon",
        "",
        "ssa-spill",
        _BELADY,
        "if victim in operands:",
        "if victim in dying:",
        "An operand that makes room for the result is evicted before the instruction has read it.",
    ),
    Fault(
        "pressure-omits-temporaries",
        "",
        "ssa-spill",
        _BELADY,
        "room = self._limits[register_class] - shape.temporaries.count(register_class)",
        "room = self._limits[register_class]",
        "The spiller leaves no room for an op's temporaries beside its results.",
    ),
    Fault(
        "entry-set-of-wrong-class",
        "",
        "ssa-spill",
        _SPILLER,
        "<= min(self._limits)",
        "<= max(self._limits)",
        "A join's entry set is measured against the larger register class.",
    ),
    Fault(
        "pruned-value-evicted-twice",
        "",
        "ssa-spill",
        _PRUNING,
        "            dropped.difference_update(evicted)\n",
        "",
        "Dropping a value from an entry set removes its later evictions too, not only the first.",
    ),
]

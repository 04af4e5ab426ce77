"""Slips in linear scan itself."""

from regfuzz.fuzz.zoo.fault import Fault

_SCAN = "regfuzz.allocator.linear_scan.scan"

FAULTS: list[Fault] = [
    Fault(
        "split-ignores-branch-operand",
        "R14",
        "linear-scan",
        _SCAN,
        "blocks[header].instructions for value",
        "blocks[header].instructions[:-1] for value",
        "A value that only the header's branch reads is split before the loop, and never reloaded.",
    ),
    Fault(
        "split-ignores-live-out",
        "R07",
        "linear-scan",
        _SCAN,
        "touched.update(plan.exits[header], [value",
        "touched.update([value",
        "A value that the header does not use is split before the loop, while later blocks still expect its register.",
    ),
    Fault(
        "hint-taken-twice",
        "",
        "linear-scan",
        _SCAN,
        "                free ^= 1 << offers[value]\n",
        "",
        "A parameter takes the register of its argument, though the argument lives on there.",
    ),
    Fault(
        "hint-of-any-register",
        "",
        "linear-scan",
        _SCAN,
        "free = usable\n",
        "free = usable | self._machine.passing_registers\n",
        "A parameter keeps an argument register that is not allocatable.",
    ),
    Fault(
        "flags-reader-remade",
        "R24",
        "linear-scan",
        _SCAN,
        "if i.op.family in REMAKEABLE]",
        'if i.op.family in {*REMAKEABLE, "cset"}]',
        "`cset` has no operands, so it is remade like a constant, whatever the flags are by then.",
    ),
]

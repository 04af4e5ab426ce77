"""Branches, calls and the ways out of a function."""

from regfuzz.allocator.ir.op import Flags, Immediate, declare
from regfuzz.allocator.ir.ops.conditions import CONDITION, HOLDS
from regfuzz.allocator.ir.ops.integer import WIDTHS
from regfuzz.allocator.ir.state import SideExit, State
from regfuzz.allocator.ir.types import DATA_TYPES, I32, I64, INTEGER, PTR, Datum
from regfuzz.allocator.ir.world import CALLEE_ADDRESSES, CALLEES
from regfuzz.allocator.machine.constraints import ANYWHERE, EARLY, REGISTER

MAX_SWITCH_EDGES = 4096
CALLEE = Immediate(0, CALLEES - 1, tuple(f"ext{number}" for number in range(CALLEES)))
_NONE, _ONE, _TWO = range(1), range(1, 2), range(2, 3)


def by_the_interpreter() -> None:
    """Stands in as the meaning of ops that depend on their operands' types or on the function around them."""
    raise NotImplementedError


def _exit_if(state: State, value: Datum, condition: int) -> None:
    if HOLDS[state.flags][condition]:
        raise SideExit(value)


def _remainder_or_exit(a: int, b: int, value: Datum) -> int:
    if b == 0:
        raise SideExit(value)
    return a % b


# A two-way branch takes its first edge if its condition holds.
declare("jump", [], [], lambda: 0, edges=_ONE, feature="branches")
declare(
    "branch", [], [], lambda state, condition: int(not HOLDS[state.flags][condition]),
    immediates=[CONDITION], flags=Flags.READS, edges=_TWO, feature="branches",
)  # fmt: skip
for t, bits, _ in WIDTHS:
    declare(f"cbz.{t}", [t], [], lambda a: int(a != 0), edges=_TWO, feature="branches")
    bit = Immediate(0, bits - 1)
    declare(f"tbz.{t}", [t], [], lambda a, bit: a >> bit & 1, immediates=[bit], edges=_TWO, feature="branches")
# An index past the last edge takes the last.
declare(
    "switch", [I32], [], lambda index: index,
    temporaries=[INTEGER], flags=Flags.DESTROYS, edges=range(2, MAX_SWITCH_EDGES + 1), feature="switch",
)  # fmt: skip
declare("return", [], [], by_the_interpreter, edges=_NONE, variadic=True)

declare("callee", [], [PTR], CALLEE_ADDRESSES.__getitem__, immediates=[CALLEE], feature="indirect-calls")
declare("copy.ptr", [PTR], [PTR], lambda a: a, feature="indirect-calls")
for name, results, edges in (
    ("call{}", [], None),
    *((f"call{{}}.{t}", [t], None) for t in DATA_TYPES),
    ("tail_call{}", [], _NONE),
):
    declare(
        name.format(""), [], results, by_the_interpreter, immediates=[CALLEE],
        flags=Flags.DESTROYS, edges=edges, variadic=True, feature="tail-calls" if edges else "calls",
    )  # fmt: skip
    declare(
        name.format("_indirect"), [PTR], results, by_the_interpreter, uses=[ANYWHERE],
        flags=Flags.DESTROYS, edges=edges, variadic=True, feature="tail-calls" if edges else "indirect-calls",
    )  # fmt: skip

# Side exits return their last operand from the function, in the middle of a block.
for t in DATA_TYPES:
    declare(
        f"exit_if.{t}", [t], [], _exit_if,
        immediates=[CONDITION], uses=[ANYWHERE], flags=Flags.READS, feature="side-exits",
    )  # fmt: skip
    declare(
        f"rem_or_exit.{t}", [I64, I64, t], [I64], _remainder_or_exit,
        uses=[REGISTER, REGISTER, ANYWHERE], defines=[EARLY], feature="side-exits",
    )  # fmt: skip

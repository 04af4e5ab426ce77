"""What an allocator did with a case, read from its allocation alone. A set of events is a bit mask."""

from collections.abc import Sequence
from functools import cache, lru_cache

from regfuzz.allocator.aarch64.frame import Frame
from regfuzz.allocator.aarch64.immediates import fits_offset
from regfuzz.allocator.allocation import Allocation, Edit, Move
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.op import Flags, Op
from regfuzz.allocator.ir.types import BYTES, I32, V128
from regfuzz.allocator.machine.constraints import Rule
from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING, Q0, SLOTS, members
from regfuzz.fuzz.guidance.signals import MOST_EVENTS

EVENTS: list[str] = []
"""By bit."""


def _event(name: str) -> int:
    EVENTS.append(name)
    return 1 << len(EVENTS) - 1


_SPILL, _RELOAD, _COPY = (
    [_event(f"{action} of {kind}") for kind in ("an integer", "a vector register")]
    for action in ("spill", "reload", "copy")
)
_REMAKE = _event("constant remade")
_WIDTHS = {I32: _event("32-bit move"), V128: _event("128-bit move")}
_FROM_INCOMING = _event("load of an incoming argument")
_TO_INCOMING = _event("store to an incoming argument")
_TO_OUTGOING = _event("store of an outgoing argument")
_THROUGH_SCRATCH = _event("move through a scratch register")
_MANY_MOVES = _event("16 or more moves in a row")
_REGISTER_CYCLE = _event("move cycle in registers")
_SLOT_CYCLE = _event("move cycle through slots")
_SLOT_TO_SLOT = _event("move from slot to slot")
_BORROWED = _event("register saved and restored to make room for moves")
_FAR = _event("far slot")
_FAR_AND_FULL = _event("far slot with no free register")
_IN_MEMORY = _event("operand left in memory")

_EDGE = _event("moves on an edge")
_BRANCH_EDGE = _event("moves on one of several edges")
_BACK_EDGE = _event("moves on an edge that goes back")
_HEADER_SPLIT = _event("split at a loop header")

_AT_RULE = {
    Rule.FIXED: _event("moves at a fixed register"),
    Rule.TIED: _event("moves at a tied result"),
    Rule.EARLY: _event("moves at an early result"),
    Rule.FOLLOWS: _event("moves at a tuple"),
}
_AT_TEMPORARY = _event("moves at an op with temporaries")
_AT_CLOBBER = _event("moves at an op with clobbers")
_AT_FLAGS = _event("moves while the flags are live")
_AT_BRANCH = _event("moves at a branch")
_AT_FAMILY = {
    family: _event(f"moves at {family}")
    for family in ("call", "call_indirect", "tail_call", "tail_call_indirect", "return", "switch")
}
_AT_EXIT = _event("moves at a side exit")

_NO_SCRATCH = _event("spills with no integer scratch register")
_OTHER_CONVENTION = _event("spills under another convention than AAPCS64")
_FEW_REGISTERS = _event("spills with at most 3 registers")
_MANY_REGISTERS = _event("spills with 16 or more registers")
_SLOT_COUNTS = {count: _event(f"more than {count:,} slots") for count in (32, 256, 1024)}
_FRAME_SIZES = {size: _event(f"slots past {size:,} bytes") for size in (512, 4096, 16384, 32768)}
_PADDING = _event("code with padding")

_ANY_SPILL_OR_RELOAD = sum(_SPILL + _RELOAD)
_NEAR_BYTES = 12_000
"""With less in locals and slots, every offset fits its instruction."""


@cache
def _at(op: Op) -> int:
    constraints = op.constraints
    events = _AT_FAMILY.get(op.family, 0)
    for rule, _ in constraints.operands + constraints.results:
        events |= _AT_RULE.get(rule, 0)
    events |= _AT_TEMPORARY * bool(constraints.temporaries) | _AT_CLOBBER * bool(constraints.clobbers)
    events |= _AT_FLAGS * (op.flags is Flags.READS) | _AT_EXIT * (op.feature == "side-exits")
    return events | _AT_BRANCH * (op.edges is not None and not op.variadic)


def _of_move(move: Move) -> int:
    destination, source, type = move
    events = _WIDTHS.get(type, 0)
    if source >= INCOMING:
        return events | _RELOAD[destination >= Q0] | _FROM_INCOMING * (source < OUTGOING)
    if destination < INCOMING:
        return events | _COPY[destination >= Q0]
    if destination >= SLOTS:
        return events | _SPILL[source >= Q0]
    return events | (_TO_INCOMING if destination < OUTGOING else _TO_OUTGOING)


@lru_cache(maxsize=8192)
def _of_edit(edit: Edit) -> int:
    return _of_move(edit) if isinstance(edit, Move) else _REMAKE


def _of_order(edits: Sequence[Edit], scratch: tuple[int, ...]) -> int:
    """The events that take several moves."""
    events = _MANY_MOVES * (len(edits) >= 16)
    origins: dict[int, int] = {}
    for edit in edits:
        origins[edit[0]] = origins.get(edit[1], edit[1]) if isinstance(edit, Move) else -1
    for start, origin in origins.items():
        if start in scratch:
            events |= _THROUGH_SCRATCH
        elif origin == start:
            events |= _BORROWED
        elif start >= SLOTS and origin >= SLOTS:
            events |= _SLOT_TO_SLOT
    while origins:
        chain = [*origins.popitem()]
        while chain[-1] in origins:
            chain.append(origins.pop(chain[-1]))
        if len(chain) > 2 and chain[-1] in chain[:-2]:
            cycle = chain[chain.index(chain[-1]) :]
            events |= _SLOT_CYCLE if max(cycle) >= INCOMING else _REGISTER_CYCLE
    return events


def _of_distance(edits: Sequence[Edit], frame: Frame, machine: Machine) -> int:
    events = 0
    for edit in edits:
        if not isinstance(edit, Move) or (memory := max(edit.destination, edit.source)) < INCOMING:
            continue
        if not fits_offset(frame.offset(memory), BYTES[edit.type]):
            # A load of an integer can compute its address in its own destination.
            needs_register = edit.destination >= Q0 and all(r >= Q0 for r in machine.scratch)
            events |= _FAR | _FAR_AND_FULL * needs_register
    return events


def _of_whole(function: Function, machine: Machine, allocation: Allocation, extent: int) -> int:
    if not allocation.slots:
        return 0
    events = _NO_SCRATCH * all(register >= Q0 for register in machine.scratch)
    events |= _OTHER_CONVENTION * (machine.convention != AAPCS64)
    events |= _FEW_REGISTERS * (len(machine.integers) <= 3) | _MANY_REGISTERS * (len(machine.integers) >= 16)
    events |= sum([event for count, event in _SLOT_COUNTS.items() if len(allocation.slots) > count])
    return events | sum([event for size, event in _FRAME_SIZES.items() if extent > size])


def events_of(function: Function, machine: Machine, allocation: Allocation) -> tuple[int, set[int]]:
    """The events of the whole case, and the different sets of them that met at one instruction or edge.

    The checker must have accepted the allocation.
    """
    extent = function.locals + allocation.spill_bytes
    whole = _of_whole(function, machine, allocation, extent)
    frame = Frame(function, machine, allocation) if extent > _NEAR_BYTES else None

    def of_edits(edits: Sequence[Edit]) -> int:
        events = 0
        for edit in edits:
            events |= _of_edit(edit)
        if len(edits) > 2:
            events |= _of_order(edits, machine.scratch)
        return events if frame is None else events | _of_distance(edits, frame, machine)

    sites = set()
    edges = []
    headers = set()
    for number, (block, placements) in enumerate(zip(function.blocks, allocation.blocks, strict=True)):
        for instruction, placement in zip(block.instructions, placements, strict=True):
            op = instruction.op
            if op.plain:
                if placement.before:
                    sites.add(of_edits(placement.before) | _at(op))
                elif op.family == "pad":
                    whole |= _PADDING
                continue
            events = of_edits(placement.before) | _at(op) if placement.before else 0
            if op.operands and max(placement.operands[: len(op.operands)]) >= INCOMING:
                events |= _IN_MEMORY
            sites.add(events)
        at = _BRANCH_EDGE | _at(op) & _AT_FAMILY["switch"] if len(instruction.edges) > 1 else 0
        for edge, edits in zip(instruction.edges, placement.edges, strict=False):
            if edge.target <= number:
                headers.add(edge.target)
            if edits:
                edges.append((edge.target, of_edits(edits) | _EDGE | at | _BACK_EDGE * (edge.target <= number)))
    for target, events in edges:
        sites.add(events | _HEADER_SPLIT if target in headers and events & _ANY_SPILL_OR_RELOAD else events)
    return whole, sites


# Bit `MOST_EVENTS * a + b` of a set of pairs stands for events a and b, with a <= b. Alone, a pairs with itself.
assert len(EVENTS) <= MOST_EVENTS
SINGLES = sum(1 << (MOST_EVENTS + 1) * event for event in range(MOST_EVENTS))
_ORDERED = sum((1 << MOST_EVENTS) - (1 << event) << MOST_EVENTS * event for event in range(MOST_EVENTS))


def _rows(events: int) -> int:
    return sum([1 << MOST_EVENTS * event for event in members(events)])


@lru_cache(maxsize=2048)
def _pairs_among(events: int) -> int:
    return _rows(events) * events & _ORDERED


def pairs_of(whole: int, sites: set[int]) -> int:
    """Two events pair if they meet at one site, or if one is of the whole case. Those have the highest bits."""
    pairs, anywhere = 0, whole
    for events in sites:
        pairs |= _pairs_among(events)
        anywhere |= events
    return pairs | _rows(anywhere) * whole & _ORDERED if whole else pairs


def names_in(pairs: int) -> list[str]:
    return [EVENTS[bit // MOST_EVENTS] for bit in members(pairs & SINGLES)]

"""Wrong allocations, written out: one for each rule and each way to lose a value."""

import pytest

from regfuzz.allocator.allocation import Allocation, Move, Placement, Remake, Slot
from regfuzz.allocator.ir.parser import parse_function
from regfuzz.allocator.ir.types import Type
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import parse_location
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.checker import check_allocation

SLOTS = (Slot(0, 8), Slot(8, 8), Slot(16, 16), Slot(24, 8), Slot(36, 8), Slot(48, 4))
"""slot3 is the upper half of slot2, and slot4 is misaligned."""


def edits(text):
    """`x1<x0` moves an i64, `q1<q0:v128` another type, and `x1=3` remakes v3."""
    for word in text.split():
        ends, _, type = word.partition(":")
        if "=" in ends:
            yield Remake(parse_location(ends.split("=")[0]), int(ends.split("=")[1]))
        else:
            yield Move(*map(parse_location, ends.split("<")), Type[type.upper() or "I64"])


def allocated(text):
    """Each instruction is followed by `| edits | operands | results | temporaries`, then the edits of each edge."""
    lines = [line.split("|") for line in text.strip().splitlines()]
    function = parse_function("\n".join(line[0] for line in lines))
    rows = iter([line[1:] + [""] * 6 for line in lines if len(line) > 1])

    def placement(instruction, row):
        locations = [[parse_location(name) for name in cell.split()] for cell in row[1:4]]
        return Placement([*edits(row[0])], *locations, [[*edits(cell)] for cell in row[4 : 4 + len(instruction.edges)]])

    return function, Allocation([[placement(i, next(rows)) for i in b.instructions] for b in function.blocks], SLOTS)


def check(text):
    function, allocation = allocated(text)
    check_allocation(function, Machine(), allocation)


def finding(text, right, wrong):
    """The allocation is right as it stands, and wrong after one replacement."""
    check(text)
    assert text.count(right) == 1
    with pytest.raises(Found) as raised:
        check(text.replace(right, wrong))
    return raised.value.finding


SPILLS = """
function -> i64
block0(v0: i64, v1: i64):
  v2 = const.i64 7     | slot0<x0 slot1<x1 |       | x0
  v3 = add.i64 v2, v1  |                   | x0 x1 | x1
  v4 = sub.i64 v0, v3  | x2<slot0          | x2 x1 | x3
  v5 = xor.i64 v4, v2  | x4=2              | x3 x4 | x5
  return v5            | x0<x5             | x0
"""
CONSTRAINTS = """
function -> i64
block0(v0: i64, v1: i64, v2: v128):
  v3 = urem.i64 v0, v1    |              | x0 x1    | x4
  v4 = movk.i64 v3, 1, 0  |              | x4       | x4
  v5 = abs.i64 v4         |              | x4       | x5 | x6
  v6 = rotr_fixed v5, v1  | x3<x1        | x5 x3    | x7
  v7 = tbl2 v2, v2, v2    | q1<q0:v128   | q0 q1 q0 | q2
  v8, v9 = load_pair 0    |              |          | q3 q4 | x8
  v10 = bswap v6          | x19<x1       | x7       | x9
  v11 = add_any v10, v1   | slot0<x19    | x9 slot0 | x10
  return v11              | x0<x10       | x0
"""
CALL = """
function -> i64
block0(v0: i64, v1: v128, v2: f64):
  call ext0     | x19<x0 slot2<q0:v128 q8<q1:f64
  call ext1, v0, v1, v2, v0, v0, v0, v0, v0, v0, v0, v0 | x0<x19 q0<slot2:v128 q1<q8:f64 \
x1<x0 x2<x0 x3<x0 x4<x0 x5<x0 x6<x0 x7<x0 out0<x0 | x0 q0 q1 x1 x2 x3 x4 x5 x6 x7 out0
  return v0     | x16<x19 x0<x16 | x0
"""
LOOP = """
function -> i64
block0(v0: i64, v1: i64):
  jump block1(v0, v1)  | |
block1(v2: i64, v3: i64):
  v4 = copy.i64 v2     | | x0 | x2
  cbz.i64 v4, block2, block1(v3, v2) | | x0 | | | | x0<x1 x1<x2
block2:
  return v3            | x0<x1 | x0
"""


@pytest.mark.parametrize(
    ("text", "right", "wrong", "kind", "cause", "words"),
    [
        (SPILLS, "| x0 x1 |", "| x0 |", "malformed", "operands", "has 1 operands, not 2"),
        (SPILLS, "x3 x4 | x5", "x3 x4 |", "malformed", "results", "has 0 results, not 1"),
        (SPILLS, "x3 x4 | x5", "x3 x4 | x5 | x6", "malformed", "temporaries", "has 1 temporaries, not 0"),
        (SPILLS, "x3 x4 | x5", "x3 x4 | q5", "constraint", "class", "v5 is in q5"),
        (SPILLS, "x3 x4 | x5", "x3 x4 | x16", "constraint", "class", "v5 is in x16"),
        (SPILLS, "| x2 x1 |", "| slot0 x1 |", "constraint", "class", "v0 is in slot0"),
        (SPILLS, "x0<x5             | x0", "| x5", "constraint", "fixed", "v5 is in x5, but must be in x0"),
        (SPILLS, "slot1<x1", "slot6<x1", "bad-slot", "missing", "there are 6 slots"),
        (SPILLS, "slot1<x1", "slot5<x1", "bad-slot", "size", "slot5 has 4 bytes, too few for i64"),
        (SPILLS, "slot1<x1", "slot4<x1", "bad-slot", "alignment", "offset 36"),
        (SPILLS, "slot1<x1", "in0<x1", "bad-slot", "size", "in0 has 0 bytes"),
        (SPILLS, "slot1<x1", "out0<x1", "bad-slot", "size", "out0 has 0 bytes"),
        (SPILLS, "slot1<x1", "slot1<slot0", "bad-move", "memory", "slot1 is copied from slot0"),
        (SPILLS, "slot1<x1", "q1<x1", "bad-move", "class", "i64 is moved through q1"),
        (SPILLS, "slot1<x1", "x18<x1", "bad-move", "register", "x18, which is not allocatable"),
        (SPILLS, "slot1<x1", "x2<x1:i64_group", "bad-move", "type", "no type"),
        (SPILLS, "x4=2", "x4=3", "bad-move", "not a constant", "v3 is remade"),
        (SPILLS, "x4=2", "slot1=2", "bad-move", "memory", "slot1 is remade in memory"),
        (CONSTRAINTS, "x0 x1    | x4", "x0 x1 | x0", "constraint", "early-clobber", "x0 also holds an operand"),
        (CONSTRAINTS, "x4       | x4", "x4 | x5", "constraint", "tied", "v4 is in x5, but must be in x4"),
        (CONSTRAINTS, "x5 | x6", "x5 | x4", "constraint", "temporary", "x4 has another use"),
        (CONSTRAINTS, "x5 | x6", "x5 | x5", "constraint", "temporary", "x5 has another use"),
        (CONSTRAINTS, "x5 | x6", "x5 | q6", "constraint", "class", "the temporary q6"),
        (CONSTRAINTS, "x5 x3", "x5 x1", "constraint", "fixed", "must be in x3"),
        (CONSTRAINTS, "q0 q1 q0", "q1 q0 q0", "constraint", "tuple", "must be in q2"),
        (CONSTRAINTS, "q3 q4", "q3 q5", "constraint", "tuple", "must be in q4"),
    ],
)
def test_each_rule(text, right, wrong, kind, cause, words):
    found = finding(text, right, wrong)
    assert found.identity == (kind, cause)
    assert words in found.message


@pytest.mark.parametrize(
    ("damage", "identity"),
    [
        (lambda a: a._replace(blocks=a.blocks[:2]), ("malformed", "blocks")),
        (lambda a: a._replace(blocks=[[], *a.blocks[1:]]), ("malformed", "placements")),
        (lambda a: a._replace(blocks=[[Placement()], *a.blocks[1:]]), ("malformed", "edges")),
        (lambda a: a._replace(slots=[Slot(-8, 8)]), ("bad-slot", "range")),
        (lambda a: a._replace(slots=[Slot(1 << 30, 8)]), ("bad-slot", "range")),
    ],
)
def test_the_shape_of_an_allocation(damage, identity):
    function, allocation = allocated(LOOP)
    with pytest.raises(Found) as raised:
        check_allocation(function, Machine(), damage(allocation))
    assert raised.value.finding.identity == identity


@pytest.mark.parametrize(
    ("text", "right", "wrong", "cause", "story"),
    [
        (
            SPILLS,
            "slot0<x0",
            "",
            "never put in its slot",
            "nothing has put v0 in slot0, which `reload.i64 x2 <- slot0`",
        ),
        (SPILLS, "x2<slot0", "", "never put in its register", "nothing has put v0 in x2. By then v0 is in slot0."),
        (SPILLS, "x2<slot0", "x2<slot1", "never put in its slot", "x2 holds v1 since `reload.i64 x2 <- slot1`"),
        (SPILLS, "slot1<x1", "slot0<x1", "overwritten in its slot", "v0 was in slot0 until `spill.i64 slot0 <- x1`"),
        (SPILLS, "x4=2", "x4=2 x3=2", "overwritten in its register", "v4 was in x3 until `remake x3 <- v2`"),
        (SPILLS, "|       | x0", "| | x1", "never put in its register", "x0 holds v0 since entry"),
        (SPILLS, "x2<slot0          | x2", "| x0", "overwritten in its register", "until `v2 = const.i64 7` in block0"),
        (SPILLS, "slot0<x0", "slot0<x0:i32", "moved too narrowly", "`spill.i32 slot0 <- x0` before"),
        (SPILLS, "x2<slot0", "x2<slot0:i32", "moved too narrowly", "copies only part of v0"),
        (SPILLS, "x0<x5", "x5<x9 x0<x5", "overwritten in its register", "v5 was in x5 until `move.i64 x5 <- x9`"),
        (CONSTRAINTS, "x5 | x6", "x5 | x1", "overwritten in its register", "v1 was in x1 until `v5 = abs.i64 v4`"),
        (
            CONSTRAINTS,
            "slot0<x19",
            "slot0<x1",
            "clobbered in its register",
            "`v10 = bswap v6` in block0, which destroys x1",
        ),
        (CALL, "x0<x19 q0", "q0", "destroyed by a call in its register", "a call destroys x0"),
        (CALL, "q8<q1:f64", "q8<q1:f64 slot3<x0", "overlapped in its slot", "overwrote some of its bytes"),
        (CALL, "q0<slot2:v128", "q0<slot2:f64", "moved too narrowly", "copies only part of v1"),
        (
            CALL.replace("q8<q1", "q9<q0:v128 q8<q1"),
            "q0<slot2",
            "q0<q9",
            "upper half destroyed by a call",
            "low 8 bytes of q9",
        ),
        (
            CALL.replace("x19<x0", "x19<x0 out0<x0"),
            "x7<x0 out0<x0",
            "x7<x0",
            "destroyed by a call in its stack argument",
            "out0",
        ),
        (
            SPILLS.replace("x4=2", "x4=2 x16<slot0"),
            "| x0<x5",
            "| x5<x16 x0<x5",
            "overwritten in its register",
            "x5 <- x16",
        ),
        (
            SPILLS.replace("slot1<x1", "x16<x0"),
            "x2<slot0",
            "x2<x16",
            "left in a scratch register",
            "v0 was in x16 until",
        ),
        (
            LOOP.replace("| |\nblock1", "| | | | | x16<x0\nblock1"),
            "| | x0 | x2",
            "| x0<x16 | x0 | x2",
            "overwritten in its register",
            "x0 <- x16",
        ),
        (
            LOOP,
            "x0<x1 x1<x2",
            "x0<x1 x1<x0",
            "overwritten in its register",
            "v2 was in x0 until `move.i64 x0 <- x1` on the edge",
        ),
        (LOOP, "x0<x1 x1<x2", "", "never put in its register", "on the path block0 -> block1 -> block1 Cause"),
    ],
)
def test_each_way_to_lose_a_value(text, right, wrong, cause, story):
    found = finding(text, right, wrong)
    assert found.identity == ("lost-value", cause)
    assert story in " ".join([found.message, *found.details])


def test_a_whole_story():
    text = """
    function -> i64
    block0(v0: i64, v1: i64):
      cbz.i64 v0, block1(v0), block1(v1) | slot0<x0 slot1<x1 | x0 | | | | x2<slot1 slot0<x2
    block1(v2: i64):
      return v2 | x0<slot0 | x0
    """
    found = finding(text, "x2<slot1 slot0<x2", "slot1<x0 x2<slot1 slot0<x2")
    assert found.message == (
        "v2 is expected in x0 at `return v2` in block1, but x0 holds v0 "
        "since `reload.i64 x0 <- slot0` before `return v2` in block1, on the path block0 -> block1"
    )
    assert found.details == (
        "Cause: v2 (then v1) was in slot1 until `spill.i64 slot1 <- x0` "
        "on the edge from block0 to block1 overwrote it.",
        "By then v2 is in x1.",
    )

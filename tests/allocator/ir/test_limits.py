"""Long functions need no recursion, and no more work for each block than short ones."""

import sys

import pytest

from regfuzz.allocator.allocation import Move
from regfuzz.allocator.ir.parser import parse_function
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.checker.dataflow import Dataflow


def chain(blocks):
    body = "".join(f"block{n}(v{n}: i64):\njump block{n + 1}(v{n})\n" for n in range(blocks))
    return f"function -> i64\n{body}block{blocks}(v{blocks}: i64):\nreturn v{blocks}\n"


def copies(count):
    body = "".join(f"v{n + 1} = copy.i64 v{n}\n" for n in range(count))
    return f"function -> i64\nblock0(v0: i64):\n{body}jump block1\nblock1:\nreturn v{count}\n"


def test_a_chain_of_50000_blocks():
    function = parse_function(chain(50_000))
    check_allocation(function, Machine(), allocate(function, Machine()))


@pytest.mark.parametrize("text", [chain(2000), copies(2000)], ids=["parameters", "copies"])
def test_the_checker_does_not_hoard_dead_names_of_a_value(text):
    function = parse_function(text)
    flow = Dataflow(function, Machine(), allocate(function, Machine()))
    flow.solve()
    assert max(len(values) for state in flow.entries.values() for values in state.values()) < 20


def test_a_story_about_a_long_path_is_short():
    function = parse_function(chain(3 * sys.getrecursionlimit()))
    allocation = allocate(function, Machine())
    first = allocation.blocks[0][0]._replace(edges=[[Move(0, 5, I64)]])
    with pytest.raises(Found, match=r"block3 -> \.\.\. -> ") as raised:
        check_allocation(function, Machine(), allocation._replace(blocks=[[first], *allocation.blocks[1:]]))
    assert "(then v0) was in x0 until `move.i64 x0 <- x5`" in raised.value.finding.details[0]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("".join(f"g{n} = spread.i64 v0, 50000\n" for n in range(5)), "250001 instructions; the limit is 200000"),
        ("pad 4194304\npad 1\n", "bytes of padding; the limit is"),
        ("call ext0" + ", v0" * 201 + "\n", "at most 200 arguments"),
    ],
    ids=["instructions", "padding", "arguments"],
)
def test_past_a_limit_is_refused(body, words):
    with pytest.raises(InputError, match=words):
        parse_function(f"function\nblock0(v0: i64):\n{body}return")

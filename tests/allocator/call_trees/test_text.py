import pytest

from regfuzz.allocator.call_trees.interpreter import interpret
from regfuzz.allocator.call_trees.text import read_tree, write_tree
from regfuzz.allocator.call_trees.tree import MAX_DEPTH
from regfuzz.allocator.source import InputError, significant_lines


def read(text):
    return read_tree(significant_lines(text.replace("|", "\n"), "f"))


def test_a_tree_as_people_type_it():
    tree = read(
        "\ufeffScratch IP0, v31\r\ninput X0 = -1\r\n\r\n\tIF x0,0{ # why\r\naddi x1 x1 -2\r\n}else{\r\nmov x1,x0\r\n}"
    )
    assert write_tree(tree).splitlines() == [
        "scratch x16 q31",
        "input x0=0xffffffffffffffff",
        "if x0, 0 {",
        "  addi x1, x1, 0xfffffffffffffffe",
        "} else {",
        "  mov x1, x0",
        "}",
    ]


@pytest.mark.parametrize(
    ("text", "x0"),
    [
        ("loop t0, 3 {|loop t1, 2 {|add x0, x0, t0|}|}", 12),
        ("block {|loop t0, 3 {|add x0, x0, t0|leave t0, 1|}|set x0, 9|}|addi x0, x0, 1", 4),
        ("attempt {|set x0, 1|if x0, 5 {|fail|}|} else {|addi x0, x0, 7|}", 7),
        ("attempt {|set x0, 1|} else {|set x0, 2|}", 1),
        ("storei 0xfffffffb00000003, 0|abs 0, 16, 1|load x0, 16", 0x5_0000_0003),
    ],
)
def test_meaning(text, x0):
    assert interpret(read(text), (("x0", 0),)).values["x0"] == x0


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("mov x0, x1|jump x0", "f:2: unknown step"),
        ("mov x0", "f:1: mov takes 2"),
        ("mov x0, x16", "f:1: expected a name such as x0"),
        ("load x0, 5000", "f:1: expected a number from 0"),
        ("mov x0, t0", "f:1: t0 is not borrowed"),
        ("borrow t0 {|if x0, 0 {|set t0, 1|}|mov x0, t0|}", "f:5: t0 does not hold a value"),
        ("borrow t0 {|block {|leave x0, 0|set t0, 1|}|mov x0, t0|}", "f:6: t0 does not hold a value"),
        ("borrow t0 {|set t0, 1|lend {|}|mov x0, t0|}", "f:5: t0 does not hold a value"),
        ("borrow t0 {|set t0, 1|loop t1, 2 {|lend t1 {|}|}|}", "f:3: t0 must hold a value again"),
        ("borrow t0 {|release t0|set t0, 1|}", "f:3: t0 has been released"),
        ("borrow t0 {|if x0, 0 {|release t0|}|}", "f:3: only borrows and claims"),
        ("borrow t0 {|claim t1, x17 {|}|}", "f:2: another temporary might"),
        ("loop t0, 2 {|set t0, 1|}", "f:2: t0 counts a loop"),
        ("save x0 {|mov x1, x0|}", "f:2: x0 is not borrowed here, or is lent or saved"),
        ("fail", "f:1: fail must be inside"),
        ("borrow 5 {|}", "f:1: expected a temporary"),
        ("borrow t0", "f:1: borrow needs a body"),
        ("block {", "f:1: this { is never closed"),
        ("}", "f:1: this } closes nothing"),
        ("{", "f:1: '{' is no step"),
        ("block {|} else {|}", "f:2: only if and attempt"),
        ("scratch x1", "f:1: 'x1' cannot be scratch"),
        ("input x9=1", "f:1: expected NAME=VALUE"),
        ("features lse", "f:1: unknown feature"),
        ("block {|" * 10_000, f"f:{MAX_DEPTH + 1}: a tree is at most"),
        ("loop t0, 4000 {|loop t1, 4000 {|}|}", "f:2: a tree runs at most"),
        ("mov x0, x0|" * 6000, "f:5001: a tree has at most"),
    ],
    ids=lambda text: text[:30],
)
def test_errors_name_line_and_cause(text, error):
    with pytest.raises(InputError) as raised:
        read(text)
    assert str(raised.value).startswith(error)

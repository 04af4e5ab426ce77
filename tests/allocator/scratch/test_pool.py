"""What the pool's messages say. Its behaviour is fuzzed in tests/fuzz/scratch."""

import copy
import pickle
import sys

import pytest

from regfuzz.allocator.scratch import errors
from regfuzz.allocator.scratch.pool import ScratchPool


def line(offset):
    return f"test_pool.py:{sys._getframe(1).f_lineno + offset}"


def test_exhaustion_lists_each_holder_and_where_it_borrowed():
    pool = ScratchPool(["x16", "x17", "q31"])
    pool.borrow("address")
    pool.borrow()
    expected = f"x16 is held by address, which took it at {line(-2)}; x17 is held by test_exh.* at {line(-1)}$"
    with pytest.raises(errors.Exhausted, match=expected):
        pool.borrow()
    assert (pool.available(), pool.available(vector=True)) == (0, 1)


@pytest.mark.parametrize("misuse", [lambda it: it.release(), lambda it: it.register, lambda it: it.move()])
def test_a_stale_handle_says_where_it_ended_and_who_has_its_register(misuse):
    pool = ScratchPool(["x16"])
    first = pool.borrow("first")
    first.release()
    second = pool.borrow("second")
    with pytest.raises(errors.EmptyHandle, match=f"x16 .* first, .* released at {line(-2)}.* second, .*{line(-1)}"):
        misuse(first)
    assert second.register == "x16"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_handle_cannot_be_copied(duplicate):
    with pytest.raises(TypeError, match="only moved"):
        duplicate(ScratchPool(["x16"]).borrow())


def test_a_loan_names_the_callee_that_overwrote():
    pool = ScratchPool(["x16", "x17"])
    taken, spared = pool.borrow("taken"), pool.borrow("spared")
    with pool.lend(), pool.borrow("callee"), pytest.raises(errors.Lent, match=r"x16 .* taken.* callee"):
        _ = taken.register
    with pytest.raises(errors.Overwritten, match=f"x16 .* taken.* overwritten by callee, which took it at {line(-2)}"):
        _ = taken.register
    assert (spared.register, taken.overwrite(), taken.register) == ("x17", "x16", "x16")


@pytest.mark.parametrize("alias", ["x16", "w16", "IP0", "v31.4s", "d31"])
def test_every_name_of_a_scratch_register_is_caught(alias):
    pool = ScratchPool(["x16", "q31"])
    with pytest.raises(errors.Conflict, match="is a scratch register"):
        pool.operand(alias)
    with pool.claim(alias, "holder"), pytest.raises(errors.Conflict, match="held by holder"):
        pool.fixed(alias)
    with pytest.raises(ValueError, match="one register"):
        ScratchPool(["x16", "q31", alias])


def test_assignment_moves_between_pools():
    one, other = ScratchPool(["x1"]), ScratchPool(["x2"])
    with one.borrow() as handle:
        handle.assign(other.borrow())
        assert (handle.register, one.available(), other.available()) == ("x2", 1, 0)
    assert other.available() == 1


def test_including_changes_no_other_pool():
    ScratchPool(["x1"]).include("x2")
    assert ScratchPool(["x1"]).registers == ("x1",)


def test_closing_ends_fixed_handles_too():
    pool = ScratchPool(["x1"])
    base = pool.fixed("x28")
    pool.close()
    pool.include("x28")
    assert base.empty

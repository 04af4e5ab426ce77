from collections import Counter
from functools import cache
from statistics import mean

import pytest
from hypothesis import HealthCheck, given, settings

from regfuzz.allocator.call_trees.macros import MACROS
from regfuzz.allocator.call_trees.tree import CONTROLS, is_vector, walk
from regfuzz.allocator.scratch.history import FORMS
from regfuzz.allocator.scratch.needs import macro_needs
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.scratch.families import CALL_TREES, HISTORIES
from regfuzz.fuzz.scratch.trees.exhaustion import first_shortage
from regfuzz.strategies.call_trees import call_trees
from regfuzz.strategies.histories import pool_histories


@cache
def sample(strategy, count=800, **options):
    cases = []

    @settings(
        derandomize=True, database=None, deadline=None, max_examples=count, suppress_health_check=list(HealthCheck)
    )
    @given(strategy(**options))
    def collect(case):
        cases.append(case)

    collect()
    return cases


@pytest.mark.parametrize(("strategy", "family"), [(call_trees, CALL_TREES), (pool_histories, HISTORIES)])
def test_cases_are_valid_and_round_trip(strategy, family):
    for case in sample(strategy):
        assert family.read(significant_lines(family.write(case))) == case


@pytest.mark.parametrize(("strategy", "family"), [(call_trees, CALL_TREES), (pool_histories, HISTORIES)])
@pytest.mark.parametrize("size", [10, 100])
def test_size_is_kept(strategy, family, size):
    assert mean(map(family.length, sample(strategy, 60, size=size))) == pytest.approx(size, rel=0.1)


def test_registers_sets_the_pool():
    assert {(len(tree.scratch), sum(map(is_vector, tree.scratch))) for tree in sample(call_trees, 20, registers=3)} == {
        (6, 3)
    }
    assert {len(history.registers) for history in sample(pool_histories, 20, registers=5, abilities=())} == {5}


def test_no_shape_of_tree_vanishes():
    seen = Counter()
    for tree in sample(call_trees):
        steps = list(walk(tree.steps))
        seen.update({step.op for step in steps})
        seen.update({(outer.op, inner.op) for outer in steps for inner in walk(outer.body)})
        seen["exhausted"] += first_shortage(tree, macro_needs) is not None
        seen["full"] += first_shortage(tree._replace(scratch=tree.scratch[1:]), macro_needs) is not None
    nestings = [
        ("loop", "loop"),
        ("save", "leave"),
        ("save", "save"),
        ("save", "get"),
        ("slow", "borrow"),
        ("borrow", "fail"),
    ]
    assert [shape for shape in [*MACROS, *CONTROLS, *nestings, "exhausted"] if seen[shape] < 4] == []
    assert seen["exhausted"] < 80 < seen["full"] - seen["exhausted"]


def test_no_action_or_pool_size_vanishes():
    histories = sample(pool_histories)
    assert {action.op for each in histories for entry in each.entries for action in entry.actions} == set(FORMS)
    assert {sum(name[0] == "x" for name in each.registers) for each in histories} >= set(range(1, 17))
    assert any(entry.times > 256 for each in histories for entry in each.entries)

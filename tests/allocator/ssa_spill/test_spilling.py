import itertools
import random
from collections import Counter

import pytest

from regfuzz.allocator.allocation import Move
from regfuzz.allocator.common.liveness import analyse_liveness
from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.cfg import find_loops
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import SLOTS
from regfuzz.allocator.ssa_spill import allocate
from regfuzz.allocator.ssa_spill.next_use import LOOP_EXIT, next_uses
from regfuzz.allocator.ssa_spill.renaming import rebuild_ssa
from regfuzz.allocator.ssa_spill.spiller import spill
from regfuzz.allocator.ssa_spill.verifier import BadSpilling, verify_pressure
from regfuzz.fuzz.oracles.checker import check_allocation


def machine_of(count):
    return Machine(tuple(range(count)))


def spilling(function, registers):
    loops = find_loops(function.successors())
    plan = Plan(function, machine_of(registers), loops.order, analyse_liveness(function, loops.order))
    return plan, loops, spill(plan, loops)


def moves_of(edits):
    return [edit for edit in edits if isinstance(edit, Move)]


def straight_line(choose, registers):
    build = Builder(I64, result=I64)
    values = list(build.parameters)
    for _ in range(choose.randint(5, 13)):
        name, count = choose.choice([("neg", 1), ("add", 2), ("xor", 2), ("madd", 3)][: registers + 1])
        values.append(build.op(name, *choose.choices(values, k=count)))
    build.ret(values[-1])
    return build.finish()


def fewest_reloads(function, registers):
    """By trying every set of values in registers at every point. The parameter arrives in one."""

    def subsets(values, most):
        return [frozenset(s) for size in range(most + 1) for s in itertools.combinations(values, size)]

    costs = {frozenset(function.parameters): 0}
    for _, results, operands, _, _ in function.instructions():
        following = {}
        for held, cost in costs.items():
            cost += len(set(operands) - held)
            for others in subsets(held - set(operands), registers - len(set(operands))):
                for kept in subsets(others.union(operands), registers - len(results)):
                    state = kept.union(results)
                    following[state] = min(cost, following.get(state, cost))
        costs = following
    return min(costs.values())


def test_reloads_in_a_straight_line_equal_the_brute_force_optimum():
    seen = Counter()
    for seed in range(400):
        registers = 2 + seed % 3
        function = straight_line(random.Random(seed), registers)
        allocation = allocate(function, machine_of(registers))
        check_allocation(function, machine_of(registers), allocation)
        reloads = sum(move.source >= SLOTS for placement in allocation.blocks[0] for move in moves_of(placement.before))
        assert reloads == fewest_reloads(function, registers), seed
        seen[reloads] += 1
    assert sum(count for reloads, count in seen.items() if reloads >= 3) > 50


class Loop:
    """A loop of pressure three, with four values that only pass through it."""

    def __init__(self):
        build = Builder(I64, result=I64)
        (self.step,) = build.parameters
        self.passing = [self.step + number for number in range(1, 5)]
        header, done = build.block(I64), build.block()
        build.jump(header(self.step << 4))
        (self.counter,) = build.enter(header)
        rest = self.counter - (self.counter & self.step) - self.step
        build.emit("cbz", rest, done(), header(rest))
        build.enter(done)
        build.ret(sum(self.passing[1:], self.passing[0]))
        self.function, self.header = build.finish(), header.number


def test_a_use_after_a_loop_is_further_than_any_in_it():
    loop = Loop()
    distances = next_uses(loop.function, find_loops(loop.function.successors())).after_exit[loop.header]
    assert distances[loop.step.number] == 4
    assert [distances[value.number] - LOOP_EXIT for value in loop.passing] == [4, 4, 5, 6]


@pytest.mark.parametrize(("registers", "room"), [(3, 0), (4, 1), (5, 2), (8, 4)])
def test_values_pass_through_a_loop_as_far_as_its_pressure_leaves_room(registers, room):
    loop = Loop()
    entry, changes, _ = spilling(loop.function, registers)[2][loop.header]
    assert {loop.step.number, loop.counter.number} <= set(entry)
    assert len(entry) == 2 + room
    assert not any(change.evicted or change.reloaded for change in changes)


def test_what_most_arms_of_a_switch_use_is_nearer_than_what_one_does():
    build = Builder(I64, I64, result=I64)
    rare, common = build.parameters
    header, arms, done = build.block(I64), [build.block() for _ in range(4)], build.block()
    build.jump(header(build.const(0)))
    (state,) = build.enter(header)
    build.emit("switch", build.op("trunc", state), *(arm() for arm in arms), done())
    for arm in arms:
        build.enter(arm)
        build.jump(header(state + (rare if arm is arms[0] else common)))
    build.enter(done)
    build.ret(state)
    function = build.finish()
    distances = next_uses(function, find_loops(function.successors())).at_entry[header.number]
    assert distances[common.number] < distances[rare.number] < LOOP_EXIT


class Diamond:
    """One arm has the pressure to evict `late`, and the other has none."""

    def __init__(self):
        build = Builder(I64, result=I64)
        (self.early,) = build.parameters
        self.late = self.early + 1
        busy, idle, join = build.block(), build.block(), build.block(I64)
        build.emit("cbz", self.early, busy(), idle())
        build.enter(busy)
        build.jump(join((self.early >> 1) * (self.early >> 2)))
        build.enter(idle)
        build.jump(join(self.early >> 3))
        (self.result,) = build.enter(join)
        build.ret(self.result + self.early + self.late)
        self.function, self.busy, self.idle, self.join = build.finish(), busy.number, idle.number, join.number


def test_spill_code_stays_on_the_arm_that_has_the_pressure():
    diamond = Diamond()
    allocation = allocate(diamond.function, machine_of(3))
    check_allocation(diamond.function, machine_of(3), allocation)

    def traffic(edge, arm):
        """Stores and reloads on the path through an arm."""
        placements = [*allocation.blocks[0], *allocation.blocks[arm], *allocation.blocks[diamond.join]]
        edges = allocation.blocks[0][-1].edges[edge], allocation.blocks[arm][-1].edges[0]
        moves = moves_of(itertools.chain(*edges, *[placement.before for placement in placements]))
        return sum(move.destination >= SLOTS for move in moves), sum(move.source >= SLOTS for move in moves)

    assert traffic(0, diamond.busy) == (1, 1)
    assert traffic(1, diamond.idle) == (0, 0)


def test_a_join_gets_a_new_name_only_where_different_ones_meet():
    diamond = Diamond()
    ssa = rebuild_ssa(*spilling(diamond.function, 3))
    names = ssa.entries[diamond.join]
    assert names[diamond.early.number] == diamond.early.number
    assert names[diamond.late.number] >= len(diamond.function.types)
    assert ssa.becomes[diamond.late.number] == names[diamond.late.number]


def test_the_verifier_rejects_a_missing_eviction_reload_or_register():
    function = Loop().function
    _, _, spilled = spilling(function, 3)
    verify_pressure(function, machine_of(3), spilled)
    with pytest.raises(BadSpilling, match="fit"):
        verify_pressure(function, machine_of(2), spilled)
    for field, message in ("evicted", "fit"), ("reloaded", "in no register"):
        _, _, damaged = spilling(function, 3)
        for block in damaged:
            for change in block.changes:
                getattr(change, field).clear()
        with pytest.raises(BadSpilling, match=message):
            verify_pressure(function, machine_of(3), damaged)

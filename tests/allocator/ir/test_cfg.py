"""The analyses against their definitions, on random graphs."""

import random

from regfuzz.allocator.ir.cfg import Dominance, find_loops, immediate_dominators, reverse_postorder


def reachable(graph, starts, without=None):
    seen, waiting = set(), list(starts)
    while waiting:
        if (block := waiting.pop()) not in seen and block != without:
            seen.add(block)
            waiting += graph[block]
    return seen


def graphs(*, connected):
    rng = random.Random(0)
    for _ in range(600):
        count = rng.randint(2, 9)
        graph = [[rng.randrange(1, count) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))] for _ in range(count)]
        while connected and (lost := set(range(count)) - reachable(graph, [0])):
            graph[rng.choice(sorted(reachable(graph, [0])))].append(rng.choice(sorted(lost)))
        yield graph


def dominators(graph):
    blocks = reachable(graph, [0])
    return {block: {upper for upper in blocks if block not in reachable(graph, [0], upper)} for block in blocks}


def test_dominance():
    for graph in graphs(connected=False):
        expected, dominance, order = dominators(graph), Dominance(graph), reverse_postorder(graph)
        assert sorted(order) == sorted(expected)
        for block, immediate in enumerate(immediate_dominators(graph)):
            if block not in expected:
                assert immediate == -1
                continue
            assert expected[immediate] == expected[block] - {block} or block == immediate == 0
            assert {upper for upper in order if dominance.dominates(upper, block)} == expected[block]
            assert expected[block] <= set(order[: order.index(block) + 1])


def test_loops():
    reducible = 0
    for graph in graphs(connected=True):
        above, loops = dominators(graph), find_loops(graph)
        edges = [(source, target) for source, targets in enumerate(graph) for target in targets]
        backward = [(s, t) for s, t in edges if loops.order.index(t) <= loops.order.index(s)]
        assert set(loops.outer) == {target for _, target in backward}
        assert all(loops.depth[block] for block in range(len(graph)) if block in reachable(graph, graph[block]))
        if all(header in above[latch] for latch, header in backward):
            reducible += 1
            for block in range(len(graph)):
                around = {h for latch, h in backward if block == h or latch in reachable(graph, [block], h)}
                around &= above[block]
                assert loops.depth[block] == len(around)
                assert loops.innermost[block] == max(around, key=lambda header: len(above[header]), default=-1)
    assert 100 < reducible < 550

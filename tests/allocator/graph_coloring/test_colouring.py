from regfuzz.allocator.graph_coloring.colouring import select, simplify
from regfuzz.allocator.graph_coloring.graph import Graph
from regfuzz.allocator.machine.description import Machine

TWO = Machine((0, 1))


def graph_of(count, edges):
    graph = Graph([0b11] * count)
    graph.present = [True] * count
    graph.costs = [1.0] * count
    for one, other in edges:
        graph.neighbours[one].append(other)
        graph.neighbours[other].append(one)
    return graph


def colour(graph):
    return select(graph, simplify(graph), TWO)


def test_optimism_colours_a_square_in_which_no_node_is_easy():
    edges = [(0, 1), (1, 2), (2, 3), (3, 0)]
    colours, failed = colour(graph_of(4, edges))
    assert failed == []
    assert all(colours[one] != colours[other] for one, other in edges)


def test_the_cheapest_node_of_a_triangle_is_spilled():
    for cheapest in range(3):
        graph = graph_of(3, [(0, 1), (1, 2), (2, 0)])
        graph.costs[cheapest] = 0.5
        assert colour(graph)[1] == [cheapest]


def test_a_node_gets_only_a_register_that_it_is_allowed():
    graph = graph_of(3, [(0, 1)])
    graph.allowed[0], graph.allowed[2] = 0b10, 0
    assert colour(graph) == ([0b10, 0b01, 0], [2])


def test_coalescing_merges_only_what_stays_colourable():
    graph = graph_of(5, [(0, 1), (1, 2), (2, 3)])
    for pair in (0, 3), (0, 4):
        graph.pair(*pair)
    assert not graph.can_share(0, 1), "they interfere"
    assert not graph.coalesce(0, 3), "the path would become a triangle"
    assert graph.coalesce(0, 4)
    assert graph.leaders[0] == graph.leaders[4]
    assert colour(graph)[1] == []


def test_degrees_follow_merges_and_removals():
    graph = graph_of(5, [(0, 2), (1, 2), (1, 3), (0, 4)])
    graph.allowed = [0b111] * 5
    assert graph.coalesce(0, 1)
    merged = graph.leaders[0]
    assert [graph.degree(node) for node in (merged, 2, 3, 4)] == [3, 1, 1, 1]
    assert not graph.can_share(0, 3) and not graph.can_share(4, 1)
    graph.remove(2)
    assert graph.degree(merged) == 2


def test_partners_that_are_not_coalesced_still_share_a_register_if_they_can():
    graph = graph_of(2, [])
    graph.pair(0, 1)
    graph.allowed[1] = 0b10
    assert select(graph, [0, 1], TWO) == ([0b10, 0b10], [])

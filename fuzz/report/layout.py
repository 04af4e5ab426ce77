"""Places the blocks of a control-flow graph in rows, and routes its edges between them."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from regfuzz.allocator.ir.cfg import reverse_postorder
from regfuzz.fuzz.report.charts.model import Graph, Node

BOX_HEIGHT = 38

_ROW_HEIGHT = 68
_GAP = 20
_LETTER_WIDTH = 7.3
_SWEEPS = 4
_HEAD = 7


class Box(NamedTuple):
    node: Node
    x: float
    y: float
    width: float


class Arrow(NamedTuple):
    path: str
    """In SVG's notation."""
    head: str
    taken: bool


class Drawing(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


@dataclass(eq=False)
class _Place:
    """A block, or where an edge passes through a row."""

    row: int
    width: float = 0
    centre: float = 0
    above: list["_Place"] = field(default_factory=list)
    below: list["_Place"] = field(default_factory=list)


def _order(nodes: list[Node]) -> list[int]:
    """Only a loop's edge runs against it. A part cut from a large graph may have several entries."""
    entries = list(range(len(nodes), 0, -1))
    order = reverse_postorder([entries[-1:] + entries[:-1], *([n + 1 for n in node.successors] for node in nodes)])
    return [number - 1 for number in order[1:]]


def _arrange(rows: list[list[_Place]]) -> None:
    """Sorts each row by where its neighbours are, which removes most crossings, and centres it."""
    for sweep in range(2 * _SWEEPS + 1):
        for row in rows[:: -1 if sweep % 2 else 1]:
            row.sort(key=lambda p: fmean([each.centre for each in (p.below if sweep % 2 else p.above) or [p]]))
            left = -sum(place.width + _GAP for place in row) / 2
            for place in row:
                place.centre = left + (place.width + _GAP) / 2
                left += place.width + _GAP


def _curve(points: list[tuple[float, float]]) -> str:
    parts = [f"M{points[0][0]:.0f},{points[0][1]:.0f}"]
    for (x0, y0), (x1, y1) in pairwise(points):
        parts.append(f"C{x0:.0f},{(y0 + y1) / 2:.0f} {x1:.0f},{(y0 + y1) / 2:.0f} {x1:.0f},{y1:.0f}")
    return "".join(parts)


def draw(graph: Graph) -> Drawing:
    nodes = graph.nodes
    order = _order(nodes)
    edges = sorted({(source, target) for source, node in enumerate(nodes) for target in node.successors})
    downward = {edge: sorted(edge, key=order.index) for edge in edges if edge[0] != edge[1]}
    places = [_Place(0, max(len(node.name), len(node.summary)) * _LETTER_WIDTH + 20) for node in nodes]
    for upper, lower in sorted(downward.values(), key=lambda ends: order.index(ends[0])):
        places[lower].row = max(places[lower].row, places[upper].row + 1)
    routes = {
        edge: [places[upper], *map(_Place, range(places[upper].row + 1, places[lower].row)), places[lower]]
        for edge, (upper, lower) in downward.items()
    }
    for route in routes.values():
        for high, low in pairwise(route):
            high.below.append(low)
            low.above.append(high)
    rows: list[list[_Place]] = [[] for _ in range(max(place.row for place in places) + 1)]
    for place in (*places, *(place for route in routes.values() for place in route[1:-1])):
        rows[place.row].append(place)
    _arrange(rows)
    half = max(abs(place.centre) + place.width / 2 for row in rows for place in row) + _GAP + 2

    # Edges leave and enter a box side by side, in the order of their other ends.
    ends: defaultdict[tuple[_Place, str], dict[tuple[int, int], float]] = defaultdict(dict)
    for edge, route in routes.items():
        ends[route[0], "bottom"][edge] = route[1].centre
        ends[route[-1], "top"][edge] = route[-2].centre

    def port(place: _Place, side: str, edge: tuple[int, int]) -> tuple[float, float]:
        sharing = sorted({edge: 0.0} | ends[place, side], key=lambda each: ends[place, side].get(each, 0))
        x = half + place.centre + place.width * ((sharing.index(edge) + 1) / (len(sharing) + 1) - 0.5)
        return x, place.row * _ROW_HEIGHT + BOX_HEIGHT * (side == "bottom")

    arrows = []
    for edge in edges:
        if edge in routes:
            points = [port(place, side, edge) for place in routes[edge] for side in ("top", "bottom")][1:-1]
            points = points if downward[edge][0] == edge[0] else points[::-1]
            (_, before), (x, y) = points[-2:]
            back = _HEAD if y < before else -_HEAD
            path, head = _curve([*points[:-1], (x, y + back)]), f"M{x:.0f},{y:.0f}l-4,{back}h8z"
        else:
            place = places[edge[0]]
            x, y = half + place.centre + place.width / 2, place.row * _ROW_HEIGHT + 9
            path, head = f"M{x:.0f},{y + 20}c22,0 22,-20 {_HEAD},-20", f"M{x:.0f},{y}l{_HEAD},-4v8z"
        arrows.append(Arrow(path, head, edge in graph.taken))
    boxes = [
        Box(node, half + place.centre - place.width / 2, place.row * _ROW_HEIGHT, place.width)
        for node, place in zip(nodes, places, strict=True)
    ]
    return Drawing(2 * half, (len(rows) - 1) * _ROW_HEIGHT + BOX_HEIGHT, boxes, sorted(arrows, key=lambda a: a.taken))

"""Spills everywhere. The graph is amended, which is much quicker than building it again."""

from regfuzz.allocator.common.shapes import PLAIN
from regfuzz.allocator.graph_coloring.build import Builder
from regfuzz.allocator.graph_coloring.graph import Node
from regfuzz.allocator.graph_coloring.sites import Site
from regfuzz.allocator.ir.function import Value


def spill(builder: Builder, nodes: list[Node]) -> None:
    """Replace the values of these nodes by a temporary at each instruction that needs them in a register."""
    graph = builder.graph
    for node in nodes:
        graph.remove(node)
    for node in nodes:
        for value in (node, *graph.followers.get(node, ())):
            previous = None
            for site in builder.occurrences[value]:
                if value not in site.stand_ins and (stand_in := _stand_in(builder, value, site)) is not None:
                    site.stand_ins[value] = stand_in
                    if previous is not None:
                        graph.pair(previous, stand_in)
                    previous = stand_in


def _stand_in(builder: Builder, value: Value, site: Site) -> Node | None:
    """None if the value goes straight between its slot and where the instruction has it."""
    results, operands = site.instruction.results, site.instruction.operands
    shape, register_class = site.shape, builder.classes[value]
    allowed = builder.registers[register_class]
    if value in results:
        number = results.index(value)
        if number in shape.fixed_results:
            return None
        moments = [site.writing]
        if number in shape.early:
            moments.append(site.reading)
            allowed &= ~(shape.filled | shape.destroyed)
    else:
        if shape is not PLAIN:
            placed = (*shape.fixed_operands, *shape.anywhere)
            is_tied = any(operands[operand] == value for operand in shape.tied.values())
            if is_tied or all(number in placed for number, operand in enumerate(operands) if operand == value):
                return None
        moments = [site.reading]
        allowed &= ~shape.filled
    leaders, present, classes = builder.graph.leaders, builder.graph.present, builder.classes
    met = [node for nodes in moments for node in nodes if classes[node] == register_class and present[leaders[node]]]
    around = [leaders[node] for node in met]
    if len(moments) > 1:
        around = list(dict.fromkeys(around))
    stand_in = builder.graph.add_temporary(allowed, around)
    classes.append(register_class)
    for nodes in moments:
        nodes.append(stand_in)
    return stand_in

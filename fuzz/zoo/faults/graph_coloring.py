"""Slips in the graph-colouring allocator."""

from regfuzz.fuzz.zoo.fault import Fault

_BUILD = "regfuzz.allocator.graph_coloring.build"
_GRAPH = "regfuzz.allocator.graph_coloring.graph"
_REWRITE = "regfuzz.allocator.graph_coloring.rewrite"
_SPILLING = "regfuzz.allocator.graph_coloring.spilling"

FAULTS: list[Fault] = [
    Fault(
        "dead-result-has-no-edges",
        "",
        "graph-coloring",
        _BUILD,
        "self._define(value, live[classes[value]])\n                site =",
        "self._define(value, [] if value in dying else live[classes[value]])\n                site =",
        "A result that is never used interferes with nothing, though it is still written.",
    ),
    Fault(
        "lost-copy",
        "R14",
        "graph-coloring",
        _BUILD,
        '                if op.family == "copy" and operands[0] in dying:\n',
        '                if op.family == "copy":\n                    _end(operands[0], live[classes[operands[0]]])\n',
        "The source of a copy is taken out of the live set to allow coalescing, and never put back.",
    ),
    Fault(
        "vector-node-crosses-call",
        "R19",
        "graph-coloring",
        _BUILD,
        "whole if self._types[node] is V128 else intact",
        "intact",
        "A 128-bit node that crosses a call may be coloured with v8 to v15.",
    ),
    Fault(
        "fixed-results-collide",
        "",
        "graph-coloring",
        _BUILD,
        "allowed[value] &= ~taken | 1 << shape.fixed_results[number]",
        "pass",
        "One of two fixed results is moved to the register that the other has yet to leave.",
    ),
    Fault(
        "crowd-spilled-once",
        "",
        "graph-coloring",
        _BUILD,
        "self.crowded_out += cheapest",
        "self.crowded_out = cheapest",
        "Only the last batch of values that were taken out of a very crowded graph is spilled.",
    ),
    Fault(
        "coalescing-drops-constraints",
        "",
        "graph-coloring",
        _GRAPH,
        "allowed[one] &= allowed[other]",
        "pass",
        "A merged node forgets the registers that one of its halves must avoid.",
    ),
    Fault(
        "spilled-early-result-shares-operand",
        "R25",
        "graph-coloring",
        _SPILLING,
        "            moments.append(site.reading)\n",
        "",
        "The temporary of a spilled early result does not interfere with the operands.",
    ),
    Fault(
        "reload-into-fixed-register",
        "R22",
        "graph-coloring",
        _SPILLING,
        "        allowed &= ~shape.filled\n",
        "",
        "A spilled operand may be reloaded into the register of a fixed one.",
    ),
    Fault(
        "stale-reload-cache",
        "R34",
        "graph-coloring",
        _REWRITE,
        "        for register in temporaries:\n            leftovers.pop(register, None)\n",
        "",
        "A register that served as a temporary is still thought to hold the value last reloaded into it.",
    ),
    Fault(
        "reload-cache-survives-clobbers",
        "R32",
        "graph-coloring",
        _REWRITE,
        "if shape.destroyed:",
        "if shape.truncates:",
        "Only calls make the allocator forget what was reloaded; other ops with clobbers do not.",
    ),
    Fault(
        "shuffle-borrows-argument",
        "R33",
        "graph-coloring",
        _REWRITE,
        "needed = [*operands, *leftovers,",
        "needed = [*leftovers,",
        "An argument that is already in its register looks free to the shuffle of the others.",
    ),
]

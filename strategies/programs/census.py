"""Names what a case really contains, whatever the generator meant it to."""

from collections.abc import Iterator

from regfuzz.allocator.aarch64.frame import Frame
from regfuzz.allocator.ir.cfg import Dominance, find_loops, predecessors_of, reverse_postorder
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import REGISTER_CLASS
from regfuzz.allocator.ir.validator import flag_sources
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.demands import constraints_of, parameter_locations
from regfuzz.allocator.machine.locations import INCOMING, Q0
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.features import FEATURES, features_of_op

_FRAME_LIMITS = {"frame past 256 B": 256, "frame past 504 B": 504, "frame past 4 KB": 4096, "frame past 32 KB": 32768}
_PADDING_LIMITS = {"padding past 32 KB": 32 << 10, "padding past 1 MB": 1 << 20}
_PRESSURES = ("below", "at", "past", "far past")
_CLASSES = ("integer", "vector")
_MANY_VALUES = 1525

TRAITS = {
    "Features": [f"feature {feature}" for feature in FEATURES],
    "Pressure": [
        *(f"{name} pressure {level} the register count" for name in _CLASSES for level in _PRESSURES),
        "more than 1,525 values live",
    ],
    "Control flow": [
        "permuted block parameters",
        "one value passed to two parameters",
        "critical edge",
        "two edges to one block",
        "nested loop",
        "irreducible loop",
        "blocks out of order",
        "flags across blocks",
        *_PADDING_LIMITS,
    ],
    "Values": ["dead result", "unused parameter", "no parameters"],
    "Frames": ["incoming stack arguments", "outgoing stack arguments", *_FRAME_LIMITS],
    "Machines": [
        "far more vector than integer registers",
        "no integer scratch register",
        "vector scratch register",
        "convention other than AAPCS64",
    ],
    "Ops": [f"op {family}" for family in sorted({op.family for op in OPS.values()})],
}
"""All that `traits` can name, under headings."""


def peak_pressure(function: Function) -> list[int]:
    """By register class, the most values that are live at once."""
    classes = [REGISTER_CLASS[type] for type in function.types]
    order = reverse_postorder(function.successors())[::-1]
    live_in: list[set[Value]] = [set() for _ in function.blocks]
    peak = [0, 0]
    changed = True
    while changed:
        changed = False
        for number in order:
            block = function.blocks[number]
            live: tuple[set[Value], set[Value]] = set(), set()
            for target, arguments in block.edges:
                for value in (*live_in[target], *arguments):
                    live[classes[value]].add(value)
            for instruction in reversed(block.instructions):
                for value in instruction.results:
                    live[classes[value]].discard(value)
                for value in instruction.operands:
                    live[classes[value]].add(value)
                peak = [max(peak[0], len(live[0])), max(peak[1], len(live[1]))]
            entering = (live[0] | live[1]).difference(block.parameters)
            changed = changed or entering != live_in[number]
            live_in[number] = entering
    return peak


def _pressure_traits(case: Case) -> Iterator[str]:
    peak = peak_pressure(case.function)
    for name, values, registers in zip(_CLASSES, peak, map(len, case.machine.order), strict=True):
        if values:
            level = (values >= registers) + (values > registers) + (values >= 2 * registers)
            yield f"{name} pressure {_PRESSURES[level]} the register count"
    if max(peak) > _MANY_VALUES:
        yield "more than 1,525 values live"


def _control_traits(function: Function) -> dict[str, bool]:
    successors = function.successors()
    predecessors, loops, dominance = predecessors_of(successors), find_loops(successors), Dominance(successors)
    rank = {block: position for position, block in enumerate(loops.order)}
    edges = [(source, *edge) for source, block in enumerate(function.blocks) for edge in block.edges]
    backward = [(source, target) for source, target, _ in edges if rank[target] <= rank[source]]
    padding = sum(4 * i.immediates[0] for i in function.instructions() if i.op.family == "pad")

    def permutes(target: int, arguments: tuple[Value, ...]) -> bool:
        own = function.blocks[target].parameters
        return any(
            argument != parameter and argument in own for argument, parameter in zip(arguments, own, strict=True)
        )

    return {
        "feature loops": bool(backward),
        "permuted block parameters": any(permutes(target, arguments) for _, target, arguments in edges),
        "one value passed to two parameters": any(len(set(arguments)) < len(arguments) for *_, arguments in edges),
        "critical edge": any(len(successors[s]) > 1 and len(predecessors[t]) > 1 for s, t, _ in edges),
        "two edges to one block": any(len(set(targets)) < len(targets) for targets in successors),
        "nested loop": max(loops.depth) > 1,
        "irreducible loop": any(not dominance.dominates(target, source) for source, target in backward),
        "blocks out of order": any(above > block for block, above in enumerate(dominance.immediate)),
        "flags across blocks": any(reader[0] != compare[0] for reader, compare in flag_sources(function).items()),
        **{name: padding > limit for name, limit in _PADDING_LIMITS.items()},
    }


def _value_traits(function: Function) -> dict[str, bool]:
    used = {value for instruction in function.instructions() for value in instruction.operands}
    used.update(value for block in function.blocks for edge in block.edges for value in edge.arguments)
    return {
        "dead result": not all(used.issuperset(instruction.results) for instruction in function.instructions()),
        "no parameters": not function.parameters,
        "unused parameter": not all(used.issuperset(block.parameters) for block in function.blocks),
    }


def _stack_traits(case: Case) -> dict[str, bool]:
    function, machine = case.function, case.machine
    calls = [constraints_of(i, function, machine) for i in function.instructions() if i.op.variadic]
    frame_bytes = Frame(function, machine, allocate(function, machine)).size
    return {
        "incoming stack arguments": any(at >= INCOMING for at in parameter_locations(function, machine)),
        "outgoing stack arguments": any(use.argument >= INCOMING for call in calls for use in call.operands),
        **{name: frame_bytes > limit for name, limit in _FRAME_LIMITS.items()},
    }


def traits(case: Case) -> set[str]:
    """Those of `TRAITS` that the case has. Frames are the ones that linear scan makes."""
    function, machine = case.written, case.machine
    ops = {instruction.op for instruction in function.instructions()}
    has = _control_traits(case.function) | _value_traits(case.function) | _stack_traits(case)
    has |= {
        "feature irreducible": has["irreducible loop"],
        "feature stack-arguments": has["incoming stack arguments"] or has["outgoing stack arguments"],
        "feature large-frames": function.locals > 0 or any(op.family == "spread" for op in ops),
        "far more vector than integer registers": len(machine.vectors) > len(machine.integers) + 8,
        "no integer scratch register": all(register >= Q0 for register in machine.scratch),
        "vector scratch register": any(register >= Q0 for register in machine.scratch),
        "convention other than AAPCS64": machine.convention != AAPCS64,
    }
    return {
        *(name for name, present in has.items() if present),
        *(f"op {op.family}" for op in ops),
        *(f"feature {feature}" for op in ops for feature in features_of_op(op)),
        *_pressure_traits(case),
    }

"""Which ops a case may use."""

from functools import lru_cache
from typing import NamedTuple

from regfuzz.allocator.ir.op import Flags, Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import F64, I32, I64, PTR, V128, Type
from regfuzz.allocator.machine.demands import Demand, demand_of_op, shortfall
from regfuzz.allocator.machine.description import Machine
from regfuzz.strategies.programs.features import FEATURES, features_of_op

FEATURE_BITS = {feature: 1 << number for number, feature in enumerate(FEATURES)}

_PLACED_BY_THE_BODY = {"spread", "gather", "pad"}
_WEIGHTS = {"add": 3, "sub": 3, "xor": 3, "const": 2, "call": 2, "cmp": 3, "cmpi": 2, "callee": 2}
_FEATURE_WEIGHTS = {"tied": 2, "fixed": 3, "clobbers": 3, "tuples": 3, "slot-operands": 3}
_SINKS = {I32: "zext", F64: "bitcast.i64", V128: "lane"}


class _Entry(NamedTuple):
    op: Op
    features: int
    demand: Demand


_ENTRIES = [_Entry(op, sum(FEATURE_BITS[f] for f in features_of_op(op)), demand_of_op(op)) for op in OPS.values()]
_DEMANDS = {entry.demand for entry in _ENTRIES}


class Palette(NamedTuple):
    types: tuple[Type, ...]
    """The data types that are in use, some twice to make them likelier."""
    names: frozenset[str]
    ordinary: tuple[Op, ...]
    """The ops that may stand anywhere in a block, each as often as its weight."""
    compares: tuple[Op, ...]


@lru_cache(maxsize=64)
def _candidates(unfit: frozenset[Demand], ops: frozenset[str] | None) -> list[tuple[int, Op, tuple[Op, ...]]]:
    def weight(op: Op) -> int:
        placed = op.edges is not None or op.family in _PLACED_BY_THE_BODY
        return 0 if placed else _WEIGHTS.get(op.family) or _FEATURE_WEIGHTS.get(op.feature, 1)

    fitting = [e for e in _ENTRIES if e.demand not in unfit and (ops is None or e.op.name in ops)]
    return [(features, op, (op,) * weight(op)) for op, features, _ in fitting]


def palette_for(machine: Machine, features: frozenset[str], ops: frozenset[str] | None) -> Palette:
    """The ops that have only these features and fit the machine. `ops` narrows them further."""
    candidates = _candidates(frozenset([d for d in _DEMANDS if shortfall(d, machine)]), ops)
    off = ~sum([FEATURE_BITS[feature] for feature in features])
    types = [I64, I64]
    for type, feature in (I32, "i32"), (F64, "floats"), (V128, "vectors"):
        if feature in features and (ops is None or _SINKS[type] in ops) and (type is I32 or len(machine.vectors) > 1):
            types.append(type)
        else:
            off |= FEATURE_BITS[feature]
    chosen = [entry for entry in candidates if not entry[0] & off]
    names = frozenset([op.name for _, op, _ in chosen])
    ordinary = [op for _, _, repeated in chosen for op in repeated]
    if "call_indirect" not in names:
        ordinary = [op for op in ordinary if PTR not in op.operands and PTR not in op.results]
    return Palette(tuple(types), names, tuple(ordinary), tuple([op for _, op, _ in chosen if op.flags is Flags.SETS]))

"""Which ops a case may use."""

from functools import lru_cache
from itertools import chain
from typing import Final, NamedTuple

from regfuzz.allocator.ir.op import Flags, Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import F64, I32, I64, PTR, V128, Type
from regfuzz.allocator.machine.demands import Demand, demand_of_op, shortfall
from regfuzz.allocator.machine.description import Machine
from regfuzz.strategies.programs.features import FEATURES, features_of_op

FEATURE_BITS: Final = {feature: 1 << number for number, feature in enumerate(FEATURES)}

_PLACED_BY_THE_BODY: Final = {"spread", "gather", "pad"}
_WEIGHTS: Final = {"add": 5, "sub": 5, "xor": 5, "mul": 2, "const": 2, "call": 2, "cmp": 3, "cmpi": 2, "callee": 2}
_FEATURE_WEIGHTS: Final = {"fixed": 2, "clobbers": 2, "tuples": 2, "slot-operands": 2}
_SINKS: Final = {I32: "zext", F64: "bitcast.i64", V128: "lane"}


class _Entry(NamedTuple):
    op: Op
    features: int
    demand: Demand


_ENTRIES: Final = [
    _Entry(op, sum(FEATURE_BITS[f] for f in features_of_op(op)), demand_of_op(op)) for op in OPS.values()
]
_DEMANDS: Final = {entry.demand for entry in _ENTRIES}


class Palette(NamedTuple):
    types: tuple[Type, ...]
    """The data types that are in use, some twice to make them likelier."""
    names: frozenset[str]
    ordinary: tuple[Op, ...]
    """The ops that may stand anywhere in a block, each as often as its weight."""
    compares: tuple[Op, ...]


class _Group(NamedTuple):
    """Ops that are always on or off together."""

    features: int
    names: frozenset[str]
    ordinary: tuple[Op, ...]
    compares: tuple[Op, ...]


def _weight(op: Op) -> int:
    placed = op.edges is not None or op.family in _PLACED_BY_THE_BODY
    return 0 if placed else _WEIGHTS.get(op.family) or _FEATURE_WEIGHTS.get(op.feature, 1)


@lru_cache(maxsize=256)
def _candidates(unfit: frozenset[Demand], ops: frozenset[str] | None) -> list[_Group]:
    groups: dict[int, list[Op]] = {}
    allowed = OPS.keys() if ops is None else ops | {"add.i64"}  # a block has to be filled with something
    # A pointer needs an op to make it and one to use it up.
    pointers = "callee" in allowed and "call_indirect" in allowed
    for op, features, demand in _ENTRIES:
        if demand not in unfit and op.name in allowed and (pointers or PTR not in op.operands + op.results):
            groups.setdefault(features, []).append(op)
    return [
        _Group(
            features,
            frozenset([op.name for op in group]),
            tuple([op for op in group for _ in range(_weight(op))]),
            tuple([op for op in group if op.flags is Flags.SETS]),
        )
        for features, group in groups.items()
    ]


def _unfit(machine: Machine) -> frozenset[Demand]:
    return frozenset([demand for demand in _DEMANDS if shortfall(demand, machine)])


def palette_for(machine: Machine, features: frozenset[str], ops: frozenset[str] | None) -> Palette:
    """The ops that have only these features and fit the machine. `ops` narrows them further."""
    candidates = _candidates(_unfit(machine), ops)
    off = ~sum([FEATURE_BITS[feature] for feature in features])
    types = [I64, I64]
    for type, feature in (I32, "i32"), (F64, "floats"), (V128, "vectors"):
        if feature in features and (ops is None or _SINKS[type] in ops) and (type is I32 or len(machine.vectors) > 1):
            types.append(type)
        else:
            off |= FEATURE_BITS[feature]
    if off & FEATURE_BITS["slot-operands"]:  # every op that uses a pointer up has such an operand
        off |= FEATURE_BITS["indirect-calls"]
    chosen = [group for group in candidates if not group.features & off]
    names = frozenset().union(*[group.names for group in chosen])
    ordinary = chain(*[group.ordinary for group in chosen])
    return Palette(tuple(types), names, tuple(ordinary), tuple(chain(*[group.compares for group in chosen])))

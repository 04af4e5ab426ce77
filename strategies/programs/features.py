"""The features that a program may have. A target names those it supports, and each case gets a random subset."""

from collections.abc import Collection
from functools import cache

from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.types import DATA_TYPES, F64, I32, I64, PTR, V128
from regfuzz.allocator.source import InputError

FEATURES = {
    "i32": "32-bit integers",
    "floats": "f64 values, in the vector registers",
    "vectors": "128-bit values",
    "memory": "loads and stores, which need temporaries",
    "flags": "compares and selects",
    "temporaries": "ops that need registers of their own",
    "tied": "a result in the register of an operand",
    "early-clobber": "a result that shares no register with an operand",
    "fixed": "operands and results in given registers",
    "clobbers": "ops that destroy given registers",
    "slot-operands": "operands that may stay in memory",
    "tuples": "operands and results in consecutive registers",
    "side-exits": "ops that may leave the function",
    "branches": "more than one block, with block parameters",
    "switch": "branches with many edges",
    "loops": "edges that go back",
    "irreducible": "loops with several entries, and blocks in any order",
    "calls": "direct calls",
    "indirect-calls": "calls through a pointer",
    "tail-calls": "calls that end the function",
    "stack-arguments": "more arguments than there are argument registers",
    "large-frames": "locals, and up to thousands of live values",
    "padding": "branches over long distances",
}
"""Without any, a program is one block of i64 arithmetic."""

ALL_FEATURES = frozenset(FEATURES)

ESSENTIAL_OPS = frozenset(
    {"return", "jump", "lshri.i64", "not.i64", "tbz.i64"}
    | {f"{family}.{type}" for family in ("const", "add", "sub") for type in DATA_TYPES}
    | {f"{family}.{type}" for family in ("andi", "cbz") for type in (I32, I64)}
    | {"addi.i64", "copy.i64", "copy.v128", "ftoi"}
)
"""What holds a program together. These may appear, features permitting, even if a caller names other ops."""

_TYPE_FEATURES = {I32: "i32", F64: "floats", V128: "vectors"}
_RULE_FEATURES = {"ANYWHERE": "slot-operands", "EARLY": "early-clobber"}


@cache
def features_of_op(op: Op) -> frozenset[str]:
    needed = {op.feature, *(_TYPE_FEATURES.get(type, "") for type in op.operands + op.results)}
    needed.update(_RULE_FEATURES.get(rule.name, "") for rule, _ in op.constraints.operands + op.constraints.results)
    if op.constraints.temporaries:
        needed.add("temporaries")
    if op.flags and op.edges is not None and op.immediates and not op.variadic:
        needed.add("flags")
    if PTR in op.operands + op.results:
        needed.add("indirect-calls")
    return frozenset(needed - {""})


def checked_features(features: Collection[str] | None) -> frozenset[str]:
    if features is None:
        return ALL_FEATURES
    for feature in sorted(set(features) - ALL_FEATURES):
        raise InputError(f"'{feature}' is not a feature: choose among {', '.join(FEATURES)}")
    return frozenset(features)

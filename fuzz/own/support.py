"""Which programs and machines a target takes. Neither the generator nor the reducer goes beyond them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from hypothesis.strategies import SearchStrategy

from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Q0
from regfuzz.allocator.machine.text import format_machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.own.usage import features_of
from regfuzz.fuzz.target import Options
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.features import ALL_FEATURES, checked_features, features_of_op
from regfuzz.strategies.programs.strategy import cases
from regfuzz.strategies.tape import adapted

Declared = TypeVar("Declared")

MOST_SCRATCH = 2
_ATTRIBUTE = "regfuzz_support"

PREREQUISITES = {
    "loops": {"branches"},
    "irreducible": {"loops"},
    "switch": {"branches", "i32", "temporaries"},
    "memory": {"temporaries"},
    "tuples": {"vectors", "early-clobber", "temporaries"},
    "slot-operands": {"early-clobber"},
    "indirect-calls": {"slot-operands"},
    "side-exits": {"slot-operands", "flags"},
}
"""Without these, programs would lack the feature, or most of it, and the user would believe it tested."""

_BASIC_OPS = {
    "": "const.i64 add.i64 sub.i64 return",
    "i32": "const.i32 add.i32 sub.i32 zext",
    "floats": "const.f64 add.f64 sub.f64 ftoi bitcast.i64",
    "vectors": "const.v128 add.v128 sub.v128 lane",
    "branches": "jump cbz.i64 andi.i64 cbz.i32 andi.i32",
    "loops": "tbz.i64 not.i64 lshri.i64",
    "switch": "switch",
    "indirect-calls": "callee call_indirect",
    "large-frames": "addi.i64 copy.i64 copy.v128",
}
"""What the generator writes for a feature, whichever other ops it may use."""

_SPARE = (16, 17, *range(9, 16)), tuple(range(Q0 + 31, Q0 + 15, -1))
"""By class, the registers that can be made scratch: no op names them, and no convention passes values in them."""


@dataclass(frozen=True, kw_only=True)
class Support:
    features: frozenset[str] = ALL_FEATURES
    scratch: tuple[int, int] = (0, 0)
    """The fewest scratch registers, by class."""
    ops: frozenset[str] | None = None
    machine: Machine | None = None

    def __post_init__(self) -> None:
        checked_features(self.features)
        for feature in sorted(self.features):
            if missing := PREREQUISITES.get(feature, set()) - self.features:
                raise InputError(f"the feature {feature} needs {' and '.join(sorted(missing))} too")
        if not all(count in range(MOST_SCRATCH + 1) for count in self.scratch):
            raise InputError(f"a target can ask for 0 to {MOST_SCRATCH} scratch registers of a class")
        for feature, names in _BASIC_OPS.items() if self.ops is not None else ():
            basic = {name for name in names.split() if features_of_op(OPS[name]) - {"temporaries"} <= self.features}
            if (not feature or feature in self.features) and (missing := basic.difference(self.ops or ())):
                who = f"the feature {feature}" if feature else "every program"
                raise InputError(f"{who} needs the ops {', '.join(sorted(missing))}")
        if self.machine is not None:
            self._require_scratch(self.machine)
            if "stack-arguments" not in self.features:
                self._require_argument_registers(self.machine)

    def cases(self, options: Options) -> SearchStrategy[Case]:
        strategy = cases(
            registers=options.registers or (len(self.machine.integers) if self.machine else None),
            size=options.size,
            features=self.features,
            ops=self.ops,
            machine=self.machine,
            run_inputs=not options.checker_only,
        )
        return adapted(self._with_scratch, strategy) if any(self.scratch) else strategy

    def require(self, case: Case) -> None:
        """Raise `InputError` unless the target takes the case."""
        if self.machine is not None and case.machine != self.machine:
            raise InputError(f"the case is for another machine than the target's `{format_machine(self.machine)}`")
        if any(self.scratch):
            self._require_scratch(case.machine)
        if self.features != ALL_FEATURES and (missing := features_of(case) - self.features):
            raise InputError(f"the case has features that the target does not declare: {', '.join(sorted(missing))}")
        if self.ops is not None and (missing := {each.op.name for each in case.function.instructions()} - self.ops):
            raise InputError(f"the case has ops that the target does not declare: {', '.join(sorted(missing))}")

    def _require_argument_registers(self, machine: Machine) -> None:
        convention = machine.convention
        has_vectors = machine.vectors and self.features & {"floats", "vectors"}
        if not convention.integer_arguments or (has_vectors and not convention.vector_arguments):
            word = "vector" if convention.integer_arguments else "integer"
            raise InputError(f"the machine has no {word} argument register, so the target needs stack-arguments")

    def _lacking(self, machine: Machine) -> list[int]:
        return [count - sum(r // Q0 == kind for r in machine.scratch) for kind, count in enumerate(self.scratch)]

    def _require_scratch(self, machine: Machine) -> None:
        for count, lacking, word in zip(self.scratch, self._lacking(machine), ("integer", "vector"), strict=True):
            if lacking > 0:
                raise InputError(f"the target asks for {count} {word} scratch registers, more than the machine has")

    def _with_scratch(self, case: Case) -> Case:
        machine = case.machine
        added: list[int] = []
        for spare, lacking in zip(_SPARE, self._lacking(machine), strict=True):
            unused_first = sorted(spare, key=lambda register: machine.allocatable >> register & 1)
            added += [register for register in unused_first if register not in machine.scratch][: max(lacking, 0)]
        if not added:
            return case
        integers, vectors = (tuple(r for r in registers if r not in added) for registers in machine.order)
        scratch = tuple(sorted([*machine.scratch, *added]))
        changed = replace(case, machine=replace(machine, integers=integers, vectors=vectors, scratch=scratch))
        return changed.with_outcomes(case.function, case.outcomes) if "outcomes" in vars(case) else changed


def supports(*features: str, scratch: int = 0, vector_scratch: int = 0) -> Callable[[Declared], Declared]:
    """Declare what an allocator handles. `@supports()` is one block of i64 arithmetic; undeclared is everything.

    Each machine that it is given has at least `scratch` integer and `vector_scratch` vector scratch registers.
    """
    if not all(isinstance(feature, str) for feature in features):
        raise InputError('write @supports() with its parentheses, and each feature as in @supports("i32", "calls")')
    support = Support(features=frozenset(features), scratch=(scratch, vector_scratch))

    def declare(allocator: Declared) -> Declared:
        setattr(allocator, _ATTRIBUTE, support)
        return allocator

    return declare


def support_of(allocator: object) -> Support:
    support: Support = getattr(allocator, _ATTRIBUTE, Support())
    return support

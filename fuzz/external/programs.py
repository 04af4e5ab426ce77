"""Functions and machines as JSON, and what a command may declare about them."""

from functools import lru_cache
from typing import Any

from regfuzz.allocator.allocation import REMAKEABLE
from regfuzz.allocator.ir.function import Function, Instruction
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.machine.constraints import Constraint, Rule
from regfuzz.allocator.machine.demands import constraints_of, parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import location_name, members
from regfuzz.fuzz.own.reading import Record, each, integer, one_of
from regfuzz.fuzz.own.support import Support
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.features import FEATURES

Json = dict[str, Any]

_CLASSES = ("int", "vector")
_GREETING = Record(
    "a greeting",
    {"features": FEATURES, "ops": None, "scratch": 0, "vector_scratch": 0},
    features=each(one_of(FEATURES)),
    ops=each(one_of(OPS, "the name of an op")),
    scratch=integer,
    vector_scratch=integer,
)


def read_support(greeting: Json, machine: Machine | None) -> Support:
    features, ops, *scratch = _GREETING(greeting)
    return Support(
        features=frozenset(features),
        ops=None if ops is None else frozenset(ops),
        scratch=(scratch[0], scratch[1]),
        machine=machine,
    )


@lru_cache(maxsize=256)
def _registers(mask: int) -> tuple[str, ...]:
    return tuple(map(location_name, members(mask)))


@lru_cache(maxsize=1024)
def _constraint(constraint: Constraint) -> Json:
    rule, argument = constraint
    further: dict[Rule, Json] = {Rule.FIXED: {"location": location_name(argument)}, Rule.TIED: {"operand": argument}}
    return {"constraint": rule.name.lower(), **further.get(rule, {})}


def _instruction(instruction: Instruction, function: Function, machine: Machine) -> Json:
    op, results, operands, immediates, edges = instruction
    uses, defines, temporaries, clobbers, truncates = constraints_of(instruction, function, machine)
    return {
        "op": op.name,
        "operands": [{"value": value, **_constraint(use)} for value, use in zip(operands, uses, strict=True)],
        "results": [{"value": value, **_constraint(define)} for value, define in zip(results, defines, strict=True)],
        "temporaries": [_CLASSES[register_class] for register_class in temporaries],
        "clobbers": _registers(clobbers),
        "truncates": _registers(truncates),
        "remakeable": op.family in REMAKEABLE,
        # Many JSON libraries cannot hold 64 bits in a number.
        "immediates": [
            kind.names[number] if kind.names else hex(number)
            for number, kind in zip(immediates, op.immediates, strict=True)
        ],
        "edges": [edge._asdict() for edge in edges],
    }


def _machine(machine: Machine) -> Json:
    convention = machine.convention

    def by_class(*registers: tuple[int, ...]) -> Json:
        return {name: list(map(location_name, own)) for name, own in zip(_CLASSES, registers, strict=True)}

    return {
        "allocatable": by_class(*machine.order),
        "scratch": list(map(location_name, machine.scratch)),
        "pinned": _registers(machine.reserved),
        "callee_saved": _registers(convention.callee_saved),
        "arguments": by_class(convention.integer_arguments, convention.vector_arguments),
        "results": {"int": location_name(convention.integer_result), "vector": location_name(convention.vector_result)},
        "saved_vector_bytes": convention.saved_vector_bytes,
        "red_zone": convention.red_zone,
    }


def request_for(case: Case) -> Json:
    function, machine = case.function, case.machine
    blocks = [
        {"parameters": parameters, "instructions": [_instruction(i, function, machine) for i in instructions]}
        for parameters, instructions in function.blocks
    ]
    return {
        "machine": _machine(machine),
        "function": {
            "types": list(map(str, function.types)),
            "result": None if function.result_type is None else str(function.result_type),
            "locals": function.locals,
            "parameter_locations": list(map(location_name, parameter_locations(function, machine))),
            "blocks": blocks,
        },
    }

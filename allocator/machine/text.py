"""The text form of a machine, in one line.

machine int x0-x3 vector q0 q1 scratch none reserved x18 convention preserve-all
"""

from collections.abc import Iterable, Mapping, Sequence

from regfuzz.allocator.machine.convention import AAPCS64, CONVENTIONS
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Q0, Location, location_name, mask_of, members, parse_location
from regfuzz.allocator.source import Line

_REGISTER_KEYS = ("int", "vector", "scratch", "reserved", "callee-saved", "arguments", "results")
KEYS = (*_REGISTER_KEYS, "convention", "saved-vector-bytes", "red-zone")


def format_registers(registers: Iterable[Location]) -> str:
    runs: list[list[Location]] = []
    for register in registers:
        if runs and register == runs[-1][-1] + 1:
            runs[-1].append(register)
        else:
            runs.append([register])
    names = [[location_name(register) for register in run] for run in runs]
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else " ".join(run) for run in names) or "none"


def _fields(machine: Machine) -> dict[str, str]:
    convention = machine.convention
    fields = {
        "int": format_registers(machine.integers),
        "vector": format_registers(machine.vectors),
        "scratch": format_registers(machine.scratch),
        "reserved": format_registers(members(machine.reserved)),
    }
    for name, known in CONVENTIONS.items():
        if convention == known:
            return fields | ({} if known is AAPCS64 else {"convention": name})
    return fields | {
        "callee-saved": format_registers(members(convention.callee_saved)),
        "arguments": format_registers(convention.integer_arguments + convention.vector_arguments),
        "results": format_registers([convention.integer_result, convention.vector_result]),
        "saved-vector-bytes": str(convention.saved_vector_bytes),
        "red-zone": str(convention.red_zone),
    }


def format_machine(machine: Machine) -> str:
    """Everything but the convention is spelled out, so that a stored machine never depends on a default."""
    return "machine " + " ".join(f"{key} {text}" for key, text in _fields(machine).items())


def _registers(words: Sequence[str]) -> tuple[Location, ...]:
    registers: list[Location] = []
    for word in words if list(words) != ["none"] else ():
        first, _, last = word.partition("-")
        low, high = parse_location(first), parse_location(last or first)
        if not low <= high < INCOMING or low // Q0 != high // Q0:
            raise ValueError(f"'{word}' is not a register, or a range such as x0-x7")
        registers += range(low, high + 1)
    return tuple(registers)


def _number(key: str, words: Sequence[str], allowed: range) -> int:
    text = " ".join(words)
    if not (text.isdecimal() and len(text) < 9 and int(text) in allowed):
        raise ValueError(f"{key} takes a multiple of {allowed.step} from {allowed[0]} to {allowed[-1]}")
    return int(text)


def machine_from_fields(fields: Mapping[str, Sequence[str]]) -> Machine:
    """Raises ValueError. What is left out is as on the default machine, less the registers that have another role."""
    name = " ".join(fields.get("convention", ["aapcs64"]))
    if name not in CONVENTIONS:
        raise ValueError(f"'{name[:40]}' is not a convention: expected one of {', '.join(CONVENTIONS)}")
    convention = CONVENTIONS[name]
    given = {key: _registers(fields[key]) for key in _REGISTER_KEYS if key in fields}
    if "callee-saved" in given:
        convention = convention._replace(callee_saved=mask_of(given["callee-saved"]))
    if "arguments" in given:
        if len(set(given["arguments"])) < len(given["arguments"]):
            raise ValueError("an argument register is listed twice")
        integers, vectors = (tuple(r for r in given["arguments"] if r // Q0 == c) for c in (0, 1))
        convention = convention._replace(integer_arguments=integers, vector_arguments=vectors)
    for register in reversed(given.get("results", ())):  # a function has one result, in the first of its class
        if register >= Q0:
            convention = convention._replace(vector_result=register)
        else:
            convention = convention._replace(integer_result=register)
    if "saved-vector-bytes" in fields:
        size = _number("saved-vector-bytes", fields["saved-vector-bytes"], range(8, 17, 8))
        convention = convention._replace(saved_vector_bytes=size)
    if "red-zone" in fields:
        convention = convention._replace(red_zone=_number("red-zone", fields["red-zone"], range(0, 513, 16)))
    default = Machine()
    roles = {"int": default.integers, "vector": default.vectors, "scratch": default.scratch, "reserved": (18,)}
    taken = {register for key in roles for register in given.get(key, ())}
    integers, vectors, scratch, reserved = (
        given.get(key, tuple(register for register in usual if register not in taken)) for key, usual in roles.items()
    )
    return Machine(integers, vectors, scratch, mask_of(reserved), convention)


def read_machine(line: Line) -> Machine:
    fields: dict[str, list[str]] = {}
    values: list[str] | None = None
    for word in line.words:
        if word in KEYS:
            if word in fields:
                raise line.error(f"'{word}' is given twice")
            values = fields[word] = []
        elif values is None:
            raise line.error(f"expected one of {', '.join(KEYS)}, got '{word[:40]}'")
        else:
            values.append(word)
    try:
        return machine_from_fields(fields)
    except ValueError as error:
        raise line.error(str(error)) from None

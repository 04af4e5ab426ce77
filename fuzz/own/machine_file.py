"""The TOML file that `--machine` names. docs/tutorials/jit.md describes it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from regfuzz.allocator.machine.convention import VENEER_REGISTERS
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS, LINK_REGISTER, mask_of
from regfuzz.allocator.machine.text import KEYS, machine_from_fields
from regfuzz.allocator.source import InputError
from regfuzz.strategies.programs.machines import MIN_REGISTERS

MAX_FILE_BYTES = 1 << 16

_KEYS = ("allocatable", "pinned", *(key for key in KEYS if key not in ("int", "vector", "reserved")))
_ALIASES = {"ip0": "x16", "ip1": "x17", "fp": "x29", "lr": "x30"}


def _words(key: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not all(type(item) is str or (type(item) is int and abs(item) < 2**64) for item in items):
        raise ValueError(f'{key} takes a word, a small number or a list of words, as in ["x0-x7", "x19"]')
    text = re.sub(r"\s*-\s*", "-", " ".join(map(str, items)).lower().replace(",", " "))
    return [_ALIASES.get(word, word) for word in text.split()]


def _spelling(key: str) -> str:
    return key.lower().replace("_", "-")


def _machine(table: dict[str, Any]) -> Machine:
    fields: dict[str, list[str]] = {}
    for written, value in table.items():
        key = _spelling(written)
        words = _words(key, value)
        if key == "allocatable":
            fields["vector"] = [word for word in words if word[0] in "qv"]
            fields["int"] = [word for word in words if word[0] not in "qv"]
        else:
            fields["reserved" if key == "pinned" else key] = words
    return _usable(machine_from_fields(fields))


def _usable(machine: Machine) -> Machine:
    convention = machine.convention
    if len(machine.integers) < MIN_REGISTERS:
        raise ValueError(f"at least {MIN_REGISTERS} integer registers must be allocatable")
    spoken_for = mask_of([*VENEER_REGISTERS, LINK_REGISTER, convention.integer_result]) | machine.reserved
    if not convention.call_clobbers & CLASS_MASKS[0] & ~spoken_for:
        raise ValueError("a callee needs one caller-saved integer register besides x16, x17, x30 and its result")
    return machine


def _fault(table: dict[str, Any]) -> str | None:
    try:
        _machine(table)
    except ValueError as error:
        return str(error).replace("reserved", "pinned")
    return None


def _line_of(key: str, text: str) -> int:
    match = re.search(rf"^[ \t\[\"']*{re.escape(key)}[\"' \t]*[=.\]]", text, re.MULTILINE)
    return text.count("\n", 0, match.start()) + 1 if match else 1


def read_machine_file(path: Path) -> Machine:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 10} KB")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}:1: its lists are nested, and a machine has only flat ones") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        number = match[1] if (match := re.match(r"line (\d+)", place)) else len(text.splitlines())
        raise InputError(f"{path}:{number}: this is not TOML: {cause}") from None
    seen = set()
    for written in table:
        if (key := _spelling(written)) in seen:
            raise InputError(f"{path}:{_line_of(written, text)}: {key} is given twice")
        if key not in _KEYS:
            problem = f"{written[:40]!r} is not a key: expected some of {', '.join(_KEYS)}"
            raise InputError(f"{path}:{_line_of(written, text)}: {problem}")
        seen.add(key)
    if fault := _fault(table):
        # The last key without which the fault goes away is the one to blame.
        culprits = [key for key in table if _fault({other: table[other] for other in table if other != key}) != fault]
        raise InputError(f"{path}:{_line_of((culprits or list(table))[-1], text)}: {fault}")
    return _machine(table)

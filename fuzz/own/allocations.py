"""Turns whatever an allocator returned into the well-typed data that the checker assumes."""

from typing import Any

from regfuzz.allocator.allocation import Allocation, Edit, Move, Placement, Remake, Slot
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.printer import format_instruction
from regfuzz.allocator.ir.types import BYTES, Type
from regfuzz.allocator.machine.locations import INCOMING, SLOTS, Location, location_name, parse_location
from regfuzz.fuzz.own.reading import MAX_ITEMS, Malformed, Record, each, integer, unexpected

_LOCATIONS = range(SLOTS + MAX_ITEMS)
_X31 = 31
_REGISTERS = {location_name(register): register for register in range(INCOMING) if register != _X31}
_TYPES = {str(type): type for type in list(Type)[: len(BYTES)]}
_SIGNED = range(-(2**63), 2**63)
"""The checker has its own words for a slot outside the spill area."""


def _location(value: Any) -> Location:
    if type(value) is int and value in _LOCATIONS and value != _X31:
        return value
    if isinstance(value, str):
        try:
            return _REGISTERS[value] if value in _REGISTERS else parse_location(value)
        except ValueError:
            raise unexpected(value, "a location: x0 to x30, q0 to q31, inN, outN or slotN") from None
    if (location := integer(value, "a location", _LOCATIONS)) == _X31:
        raise Malformed("is 31, but there is no x31")
    return location


def _type(value: Any) -> Type:
    for name, type in _TYPES.items():
        if value is type or (isinstance(value, int | str) and not isinstance(value, bool) and value in (name, type)):
            return type
    raise unexpected(value, f"a type: {', '.join(_TYPES)}")


_MOVE = Record("a Move", destination=_location, source=_location, type=_type)
_REMAKE = Record("a Remake", destination=_location, value=lambda value: integer(value, "a value's number"))


def _edit(value: Any) -> Edit:
    # A bare pair might be a move without its type, so only its class or its field makes a remake.
    if isinstance(value, Remake) or (isinstance(value, dict) and "value" in value):
        return Remake(*_REMAKE(value))
    return Move(*_MOVE(value))


def _bytes(value: Any) -> int:
    return integer(value, "a number of bytes", _SIGNED)


_EDITS = each(_edit)
_PLACEMENT = Record(
    "a Placement",
    Placement._field_defaults,
    before=_EDITS,
    operands=each(_location),
    results=each(_location),
    temporaries=each(_location),
    edges=each(lambda edits: _EDITS(() if edits is None else edits)),
)
_SLOT = Record("a Slot", offset=_bytes, size=_bytes)
_ALLOCATION = Record(
    "an Allocation",
    Allocation._field_defaults,
    blocks=each(each(lambda value: Placement(*_PLACEMENT(value)))),
    slots=each(lambda value: Slot(*_SLOT(value))),
)


def read_allocation(value: Any, function: Function) -> Allocation:
    """Raises `Found`. It may run the user's generators, so it belongs under the guard."""
    try:
        return Allocation(*_ALLOCATION(value))
    except Malformed as error:
        note = ""
        match error.path:
            case ["blocks", int(block), int(index), *_] if block < len(function.blocks):
                for instruction in function.blocks[block].instructions[index : index + 1]:
                    note = f"; that is for `{format_instruction(function, instruction)}`"
        raise error.finding("the allocation", note) from None

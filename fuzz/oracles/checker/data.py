"""Checks that what an allocator returned is made of the right Python types."""

from collections.abc import Sequence
from typing import Any

from regfuzz.allocator.allocation import Allocation, Move, Placement, Remake, Slot
from regfuzz.fuzz.finding import Found


def _require(thing: object, where: str, *kinds: type) -> None:
    if not isinstance(thing, kinds):
        expected = " or ".join(kind.__name__ for kind in kinds)
        raise Found("malformed", f"{where} is of type {type(thing).__name__}, not {expected}", "type")


def _items(things: Any, where: str, *kinds: type) -> list[tuple[str, Any]]:
    _require(things, where, Sequence)
    items = [(f"{where}[{number}]", thing) for number, thing in enumerate(things)]
    for name, thing in items:
        _require(thing, name, *kinds)
    return items


def _records(things: Any, where: str, *kinds: type) -> None:
    for name, record in _items(things, where, *kinds):
        for field, value in record._asdict().items():
            _require(value, f"{name}.{field}", int)


def check_data(allocation: Allocation) -> None:
    _require(allocation, "the allocator's result", Allocation)
    _records(allocation.slots, "slots", Slot)
    for block, placements in _items(allocation.blocks, "blocks", Sequence):
        for name, placement in _items(placements, block, Placement):
            for field in "operands", "results", "temporaries":
                _items(getattr(placement, field), f"{name}.{field}", int)
            _records(placement.before, f"{name}.before", Move, Remake)
            for edge, edits in _items(placement.edges, f"{name}.edges", Sequence):
                _records(edits, edge, Move, Remake)

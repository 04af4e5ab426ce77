"""The host's side of the callees: what they are told to return, and what they saw."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from regfuzz.allocator.ir.types import BYTES, REGISTER_CLASS, Type
from regfuzz.allocator.ir.world import bits_of, call_result
from regfuzz.allocator.machine.convention import Convention
from regfuzz.allocator.machine.locations import OUTGOING
from regfuzz.fuzz.emulation.harness import GIVEN, SEEN, argument_offsets
from regfuzz.fuzz.emulation.layout import junk
from regfuzz.fuzz.finding import Found

_RESULT_JUNK: Final = junk("result", 16)


class ExpectedCall(NamedTuple):
    """The signature of a call that the code should make."""

    argument_types: tuple[Type, ...]
    result_type: Type | None


class SeenCall(NamedTuple):
    callee: int
    arguments: tuple[int, ...]
    """Their bits, read by the expected signature. Empty for a call that was not expected."""


@lru_cache(maxsize=4096)
def _record_layout(types: tuple[Type, ...], convention: Convention) -> tuple[tuple[tuple[int, int], ...], int, int]:
    """The bounds of each argument in a record, the bytes of stack arguments, and the size of the record."""
    offsets, stack_start = argument_offsets(convention)
    locations, _ = convention.argument_locations(types, OUTGOING)
    starts = [offsets.get(location) or stack_start + 8 * (location - OUTGOING) for location in locations]
    bounds = tuple((start, start + BYTES[type]) for start, type in zip(starts, types, strict=True))
    # The word that pads the arguments to 16 bytes stays the caller's: LLVM spills there.
    stack_bytes = (max([stack_start, *(end for _, end in bounds)]) - stack_start + 7) & ~7
    return bounds, stack_bytes, stack_start + stack_bytes


@lru_cache(maxsize=4096)
def _record(ordinal: int, result_type: Type | None, stack_bytes: int, size: int) -> bytes:
    flags = (ordinal * 7 + 9) % 16 << 28
    result = _RESULT_JUNK
    if result_type is not None:
        width = BYTES[result_type]
        result = bits_of(call_result(ordinal, result_type)).to_bytes(width, "little") + result[width:]
        flags |= REGISTER_CLASS[result_type]
    return GIVEN.pack(stack_bytes, flags, result).ljust(size, b"\0")


class CallScript:
    """One record for each expected call, and a last one that stops the run."""

    def __init__(self, calls: Sequence[ExpectedCall], convention: Convention) -> None:
        self._layouts = [_record_layout(call.argument_types, convention) for call in calls]
        records = [
            _record(ordinal, call.result_type, stack_bytes, size)
            for ordinal, (call, (_, stack_bytes, size)) in enumerate(zip(calls, self._layouts, strict=True))
        ]
        self._layouts.append(_record_layout((), convention))
        self.records = b"".join([*records, _record(0, None, -1, self._layouts[-1][2])])

    def seen(self, records: bytes) -> list[SeenCall]:
        """The calls that were made, from the records as the run left them."""
        calls = []
        start = 0
        for bounds, _, size in self._layouts:
            record = records[start : start + size]
            callee, sp = SEEN.unpack_from(record, GIVEN.size)
            if callee == 0:
                break
            if sp % 16:
                raise Found("sp-misaligned", f"ext{callee - 1} is called with SP at {sp % 16} modulo 16", "call")
            calls.append(SeenCall(callee - 1, tuple([int.from_bytes(record[a:b], "little") for a, b in bounds])))
            start += size
        return calls

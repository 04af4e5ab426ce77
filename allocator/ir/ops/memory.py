"""Loads and stores to the buffer, at a constant offset or, ending in x, at a masked index plus an offset."""

from regfuzz.allocator.ir.op import Immediate, declare
from regfuzz.allocator.ir.state import State
from regfuzz.allocator.ir.types import BYTES, DATA_TYPES, F64, I64, INTEGER, REGISTER_CLASS, V128, VECTOR, Datum, Type
from regfuzz.allocator.ir.world import BUFFER_BYTES, INDEX_MASK, MAX_OFFSET, bits_of, datum_from_bits
from regfuzz.allocator.machine.constraints import FOLLOWS, REGISTER


def _load(state: State, offset: int, t: Type) -> Datum:
    return datum_from_bits(int.from_bytes(state.memory[offset : offset + BYTES[t]], "little"), t)


def _declare_accesses(t: Type) -> None:
    size = BYTES[t]

    def store(state: State, value: Datum, offset: int) -> None:
        state.memory[offset : offset + size] = bits_of(value).to_bytes(size, "little")

    # An integer load builds its address in its result.
    loading = [INTEGER] if REGISTER_CLASS[t] == VECTOR else []
    storing = [INTEGER, VECTOR] if t is F64 else [INTEGER]
    direct, indexed = Immediate(0, BUFFER_BYTES - size), Immediate(0, MAX_OFFSET)
    for name, operands, results, meaning, offset, temporaries in (
        ("load", [], [t], lambda state, at: _load(state, at, t), direct, loading),
        ("loadx", [I64], [t], lambda state, index, at: _load(state, (index & INDEX_MASK) + at, t), indexed, loading),
        ("store", [t], [], store, direct, storing),
        ("storex", [t, I64], [], lambda state, v, i, at: store(state, v, (i & INDEX_MASK) + at), indexed, storing),
    ):  # fmt: skip
        declare(
            f"{name}.{t}", operands, results, meaning,
            immediates=[offset], temporaries=temporaries, stateful=True, feature="memory",
        )  # fmt: skip


for data_type in DATA_TYPES:
    _declare_accesses(data_type)

declare(
    "load_pair", [], [V128, V128], lambda state, at: (_load(state, at, V128), _load(state, at + 16, V128)),
    immediates=[Immediate(0, BUFFER_BYTES - 32)], defines=[REGISTER, FOLLOWS], temporaries=[INTEGER],
    stateful=True, feature="tuples",
)  # fmt: skip

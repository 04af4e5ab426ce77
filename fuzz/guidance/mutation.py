"""Mutants of a tape. Every tape decodes to a valid case, so a mutant needs no check."""

from random import Random


def mutant(parent: bytes, chance: Random) -> bytes:
    """A tape starts with the choices that shape the whole case. A mutant keeps all of those, or most of every part."""
    fresh = chance.randbytes(len(parent))
    if chance.random() < 0.5:
        kept = chance.randrange(len(parent) // 16, len(parent) // 3)
        return parent[:kept] + fresh[kept:]
    tape = bytearray(parent)
    for position in chance.sample(range(len(parent)), len(parent) // chance.choice((6, 12, 24))):
        tape[position] = fresh[position]
    return bytes(tape)

"""Slips in the scratch pool, the emitter and the macros."""

from regfuzz.fuzz.zoo.fault import Fault
from regfuzz.fuzz.zoo.faults import scratch_emitter, scratch_macros, scratch_pool

FAULTS: list[Fault] = [*scratch_pool.FAULTS, *scratch_emitter.FAULTS, *scratch_macros.FAULTS]

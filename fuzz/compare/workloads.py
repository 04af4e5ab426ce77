"""The programs on which the contestants are compared. All fit the smallest machine of the comparison."""

import hashlib

from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.kernels import KERNELS
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case
from regfuzz.strategies.programs.features import ALL_FEATURES

REGISTER_COUNTS = (4, 8, 16, 32)
RANDOM = "random"
RANDOM_PROGRAMS = 100
RANDOM_SIZE = 200

_SMALLEST = Machine.with_registers(min(REGISTER_COUNTS))
# These test the lowering. One huge frame would also outweigh all the other programs.
_FEATURES = ALL_FEATURES - {"large-frames", "padding"}


def random_case(number: int) -> Case:
    """The programs take turns at pressing on each of the register counts."""
    request = Request(REGISTER_COUNTS[number % len(REGISTER_COUNTS)], RANDOM_SIZE, _FEATURES, machine=_SMALLEST)
    return decode_case(hashlib.shake_128(b"compare %d" % number).digest(TAPE_BYTES), request)


def workloads() -> dict[str, list[Case]]:
    kernels = {name: [build().case(_SMALLEST)] for name, build in KERNELS.items()}
    return kernels | {RANDOM: [random_case(number) for number in range(RANDOM_PROGRAMS)]}

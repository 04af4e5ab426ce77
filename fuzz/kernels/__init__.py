"""Real code with known answers, as functions in the IR."""

from collections.abc import Callable

from regfuzz.fuzz.kernels.bytecode import bytecode
from regfuzz.fuzz.kernels.chacha20 import chacha20
from regfuzz.fuzz.kernels.crc32 import crc32
from regfuzz.fuzz.kernels.keccak import keccak
from regfuzz.fuzz.kernels.kernel import Kernel
from regfuzz.fuzz.kernels.matrix import matrix_multiply
from regfuzz.fuzz.kernels.sha256 import sha256
from regfuzz.fuzz.kernels.sort import merge_sort

__all__ = ["KERNELS", "Kernel"]

KERNELS: dict[str, Callable[[], Kernel]] = {
    "sha256": sha256,
    "chacha20": chacha20,
    "keccak": keccak,
    "crc32": crc32,
    "matrix-multiply": matrix_multiply,
    "merge-sort": merge_sort,
    "bytecode": bytecode,
}
"""What builds each kernel, by name. All fit a machine with four registers per class."""

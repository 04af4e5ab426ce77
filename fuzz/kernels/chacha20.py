"""One ChaCha20 block, as a loop of ten double rounds, on the test vector of RFC 8439, section 2.3.2."""

from regfuzz.allocator.ir.builder import Builder, Ref
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I32
from regfuzz.fuzz.kernels.kernel import Kernel

_STATE = b"expand 32-byte k" + bytes(range(32)) + bytes.fromhex("01000000 00000009 0000004a 00000000")
_KEY_STREAM = bytes.fromhex(
    "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4e"
    "d2826446079faa0914c2d705d98b02a2b5129cd1de164eb9cbd083e8a2503c4e"
)


def _quarter_round(x: list[Ref], a: int, b: int, c: int, d: int) -> None:
    for total, addend, mixed, left in (a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7):
        x[total] += x[addend]
        x[mixed] = (x[mixed] ^ x[total]).rotr(32 - left)


def chacha20() -> Kernel:
    build = Builder()
    state = [build.load(I32, 4 * number) for number in range(16)]
    rounds, done = build.block(*[I32] * 17), build.block()
    build.jump(rounds(build.const(10, I32), *state))

    remaining, *x = build.enter(rounds)
    for skew in 0, 1:  # columns, then diagonals
        for column in range(4):
            _quarter_round(x, *(4 * row + (column + skew * row) % 4 for row in range(4)))
    remaining -= 1
    build.emit("cbz", remaining, done(), rounds(remaining, *x))

    build.enter(done)
    for number in range(16):
        build.store(state[number] + x[number], 64 + 4 * number)
    build.ret()
    return Kernel(build.finish(), Input((), ((0, _STATE),)), 64, _KEY_STREAM)

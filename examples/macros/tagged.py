"""Macros for a VM whose small integers are tagged: regfuzz run --emitter examples/macros/tagged.py:Tagged"""

from regfuzz.fuzz.api import CONSTANT, IN, IN_OUT, OFFSET, OUT, MacroAssembler, Register, macro, number


def bump_meaning(memory: bytearray, offset: int, amount: int) -> None:
    total = int.from_bytes(memory[offset : offset + 8], "little") + amount
    memory[offset : offset + 8] = (total % 2**64).to_bytes(8, "little")


class Tagged(MacroAssembler):
    @macro(IN_OUT, number(1, 8), meaning=lambda memory, value, bits: value << bits | 1)
    def tag(self, value: Register, bits: int) -> None:
        self.emit("lsl {}, {}, #{}", value, value, bits)
        self.emit("orr {}, {}, #1", value, value)

    @macro(OUT, IN, IN, meaning=lambda memory, left, right: (left - 1) * (right >> 1) + 1, needs=(1, 0))
    def tagged_product(self, destination: Register, left: Register, right: Register) -> None:
        with self.pool.borrow("untagged") as untagged:
            self.emit("lsr {}, {}, #1", untagged, right)
            self.emit("sub {}, {}, #1", destination, left)
            self.emit("mul {}, {}, {}", destination, destination, untagged)
            self.emit("add {}, {}, #1", destination, destination)

    @macro(OFFSET, CONSTANT, meaning=bump_meaning, needs=(2, 0))
    def bump_counter(self, offset: int, amount: int) -> None:
        with self.pool.borrow("count") as count, self.pool.borrow("step") as step:
            self.load(count, offset)
            self.set(step, amount)
            self.add(count, count, step)
            step.release()  # a far store needs it
            self.store(count, offset)

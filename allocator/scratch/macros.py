"""A macro assembler: one method for each macro of a call tree. needs.py declares what each borrows."""

from collections.abc import Collection

from regfuzz.allocator.aarch64.immediates import fits_add, fits_logical, fits_offset, move_immediate
from regfuzz.allocator.call_trees.macros import CHECKSUM_KEY, TABLE_MASK, WORD
from regfuzz.allocator.call_trees.tree import BASE, SLOTS
from regfuzz.allocator.scratch.emitter import Emitter, Label, Register
from regfuzz.allocator.scratch.handle import Handle
from regfuzz.allocator.scratch.pool import ScratchPool


class MacroAssembler(Emitter):
    """Any operands may be the same register. Offsets are into the buffer, `distance` bytes past the global base."""

    def __init__(self, pool: ScratchPool, features: Collection[str] = (), distance: int = 0) -> None:
        super().__init__(pool)
        self.features = features
        self.distance = distance
        self.base = pool.fixed(BASE, "the global base")
        self.sp = pool.fixed("sp", "the stack pointer")

    def mov(self, destination: Register, source: Register) -> None:
        self.emit("mov {}, {}", destination, source)

    def set(self, destination: Register, constant: int) -> None:
        name = self.name(destination, written=True)
        if self.constants.get(name) != constant:
            for line in move_immediate(str(name), constant):
                self.emit(line, destination)
            self.constants[name] = constant

    def add(self, destination: Register, left: Register, right: Register) -> None:
        self.emit("add {}, {}, {}", destination, left, right)

    def addi(self, destination: Register, source: Register, constant: int) -> None:
        if fits_add(constant):
            self.emit("add {}, {}, #{}", destination, source, constant)
        elif not self.same(destination, source):
            self.set(destination, constant)
            self.add(destination, source, destination)
        else:
            with self.pool.borrow("addend") as addend:
                self.set(addend, constant)
                self.add(destination, source, addend)

    def xori(self, destination: Register, source: Register, constant: int) -> None:
        if fits_logical(constant, 64):
            self.emit("eor {}, {}, #{:#x}", destination, source, constant)
            return
        with self.pool.borrow("mask") as mask:
            self.set(mask, constant)
            self.emit("eor {}, {}, {}", destination, source, mask)

    def rem(self, destination: Register, dividend: Register, divisor: Register) -> None:
        with self.pool.borrow("quotient") as quotient:
            self.emit("udiv {}, {}, {}", quotient, dividend, divisor)
            self.emit("msub {}, {}, {}, {}", destination, quotient, divisor, dividend)

    def muladd(self, destination: Register, left: Register, right: Register, addend: Register) -> None:
        if "multiply-add" in self.features:
            self.emit("madd {}, {}, {}, {}", destination, left, right, addend)
            return
        with self.pool.borrow("product") as product:
            self.emit("mul {}, {}, {}", product, left, right)
            self.add(destination, product, addend)

    def swap(self, first: Register, second: Register) -> None:
        with self.pool.borrow("parked") as parked:
            self.mov(parked, first)
            self.mov(first, second)
            self.mov(second, parked)

    def difference(self, destination: Register, left: Register, right: Register) -> None:
        below, merge = self.label(), self.label()
        self.emit("cmp {}, {}", left, right, writes=0)
        with self.pool.borrow("gap") as gap:
            self.branch(below, "lo")
            self.emit("sub {}, {}, {}", gap, left, right)
            self.branch(merge)
            self.bind(below)
            self.emit("sub {}, {}, {}", gap, right, left)
            self.bind(merge)
            self.emit("eor {}, {}, {}", destination, gap, left)

    def saturate(self, destination: Register, left: Register, right: Register) -> None:
        with self.pool.borrow("total") as total:
            self.emit("adds {}, {}, {}", total, left, right)
            with self.slow_path("hs"), self.pool.borrow("only_right") as only_right:
                self.emit("bic {}, {}, {}", only_right, right, left)
                self.add(total, left, only_right)
            self.mov(destination, total)

    def popcount(self, destination: Register, source: Register) -> None:
        if "vector-count" in self.features:
            with self.pool.borrow("counts", vector=True) as counts:
                self.emit("fmov {:d}, {}", counts, source)
                self.emit("cnt {:v}.8b, {:v}.8b", counts, counts)
                self.emit("addv {:b}, {:v}.8b", counts, counts)
                self.emit("fmov {}, {:d}", destination, counts)
            return
        with self.pool.borrow("bits") as bits, self.pool.borrow("fewer") as fewer:
            again, done = self.label(), self.label()
            self.emit("adds {}, {}, #0", bits, source)
            self.set(destination, 0)
            self.branch(done, "eq")
            self.bind(again)
            self.addi(destination, destination, 1)
            self.emit("sub {}, {}, #1", fewer, bits)
            self.emit("ands {}, {}, {}", bits, bits, fewer)
            self.branch(again, "ne")
            self.bind(done)

    def checksum(self, destination: Register, source: Register, spare: Register) -> None:
        self.set(spare, CHECKSUM_KEY)
        self.emit("eor {}, {}, {}", spare, spare, source)
        self.popcount(destination, source)
        self.add(destination, destination, spare)

    def load(self, destination: Register, offset: int) -> None:
        if fits_offset(self.distance + offset, 8):
            self.emit("ldr {}, [{}, #{}]", destination, self.base, self.distance + offset)
        else:
            self.set(destination, self.distance + offset & WORD)
            self.emit("ldr {}, [{}, {}]", destination, self.base, destination)

    def store(self, source: Register, offset: int) -> None:
        self._access("str", source, offset, 8)

    def storei(self, constant: int, offset: int) -> None:
        with self.pool.borrow("value") as value:
            self.set(value, constant)
            self.store(value, offset)

    def copy(self, source: int, destination: int) -> None:
        with self.pool.borrow("word") as word:
            self.load(word, source)
            self.store(word, destination)

    def descriptor(self, destination: Register, index: Register, offset: int) -> None:
        with self.pool.borrow("entry") as entry:
            self.load(entry, offset)
            self.add(entry, entry, index)
            self.emit("and {}, {}, #{:#x}", entry, entry, TABLE_MASK)
            with self.address(0) as table:
                self.emit("ldr {}, [{}, {}]", destination, table, entry)

    def get(self, destination: Register, slot: str) -> None:
        self.emit("ldr {}, [{}, #{}]", destination, self.sp, self.stack_offset(8 * SLOTS.index(slot)))

    def put(self, slot: str, source: Register) -> None:
        self.emit("str {}, [{}, #{}]", source, self.sp, self.stack_offset(8 * SLOTS.index(slot)), writes=0)

    def vset(self, destination: Register, constant: int) -> None:
        with self.pool.borrow("lane") as lane:
            self.set(lane, constant)
            self.emit("dup {:v}.2d, {}", destination, lane)

    def vadd(self, destination: Register, left: Register, right: Register) -> None:
        self.emit("add {:v}.2d, {:v}.2d, {:v}.2d", destination, left, right)

    def vshift(self, destination: Register, source: Register, amount: Register) -> None:
        with self.pool.borrow("amounts", vector=True) as amounts:
            with self.pool.borrow("masked") as masked:
                self.emit("and {}, {}, #63", masked, amount)
                self.emit("dup {:v}.2d, {}", amounts, masked)
            self.emit("ushl {:v}.2d, {:v}.2d, {:v}.2d", destination, source, amounts)

    def vsum(self, destination: Register, source: Register) -> None:
        with self.pool.borrow("both", vector=True) as both:
            self.emit("addp {:d}, {:v}.2d", both, source)
            self.emit("fmov {}, {:d}", destination, both)

    def vload(self, destination: Register, offset: int) -> None:
        self._access("ldr", destination, offset, 16)

    def vstore(self, source: Register, offset: int) -> None:
        self._access("str", source, offset, 16)

    def abs(self, source: int, destination: int, count: int) -> None:
        with self.address(source) as reader, self.address(destination) as writer:
            self._abs_run(reader, writer, count, None)

    def absrows(self, bias: Register, source: int, destination: int, rows: int, columns: int) -> None:
        with (
            self.address(source) as reader,
            self.address(destination) as writer,
            self.pool.borrow("biases", vector=True) as biases,
            self.pool.borrow("rows_left") as rows_left,
        ):
            self.emit("dup {:v}.2d, {}", biases, bias)
            next_row = self.start_loop(rows_left, rows)
            self._abs_run(reader, writer, columns, biases)
            self.addi(reader, reader, 64 - 16 * columns)
            self.end_loop(rows_left, next_row)

    def address(self, offset: int) -> Handle:
        """A register that points into the buffer. The caller owns it."""
        with self.pool.borrow("pointer") as pointer:
            self.addi(pointer, self.base, self.distance + offset & WORD)
            return pointer.move()

    def start_loop(self, counter: Register, rounds: int) -> Label:
        self.set(counter, rounds)
        top = self.label()
        self.bind(top)
        return top

    def end_loop(self, counter: Register, top: Label) -> None:
        self.emit("subs {}, {}, #1", counter, counter)
        self.branch(top, "ne")

    def _access(self, mnemonic: str, register: Register, offset: int, size: int) -> None:
        writes = int(mnemonic == "ldr")
        if fits_offset(self.distance + offset, size):
            self.emit(mnemonic + " {}, [{}, #{}]", register, self.base, self.distance + offset, writes=writes)
            return
        with self.pool.borrow("displacement") as displacement:
            self.set(displacement, self.distance + offset & WORD)
            self.emit(mnemonic + " {}, [{}, {}]", register, self.base, displacement, writes=writes)

    def _abs_run(self, reader: Register, writer: Register, count: int, biases: Register | None) -> None:
        with self.pool.borrow("left") as left, self.pool.borrow("lanes", vector=True) as lanes:
            again = self.start_loop(left, count)
            self.emit("ldr {}, [{}], #16", lanes, reader, reader, writes=2)
            if biases is not None:
                self.emit("add {:v}.4s, {:v}.4s, {:v}.4s", lanes, lanes, biases)
            self.emit("abs {:v}.4s, {:v}.4s", lanes, lanes)
            self.emit("str {2}, [{0}], #16", writer, writer, lanes)
            self.end_loop(left, again)

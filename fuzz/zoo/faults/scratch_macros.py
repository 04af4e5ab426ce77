"""Macros that misuse their scratch registers."""

from regfuzz.fuzz.zoo.fault import Fault

_MACROS = "regfuzz.allocator.scratch.macros"
_NEEDS = "regfuzz.allocator.scratch.needs"

FAULTS = [
    Fault(
        "inner-macro-takes-scratch",
        "R31",
        "emitter",
        _MACROS,
        '            self.emit("mul {}, {}, {}", product, left, right)\n'
        "            self.add(destination, product, addend)",
        '            self.emit("mul x16, {}, {}", left, right, writes=0)\n'
        '            self.emit("add {}, x16, {}", destination, addend)',
        "Without a CPU feature a macro works in x16, where its caller may have a value.",
    ),
    Fault(
        "stub-uses-low-vector",
        "R32",
        "emitter",
        _MACROS,
        '            with self.pool.borrow("counts", vector=True) as counts:\n',
        '            with self.pool.borrow("counts", vector=True):\n                counts = "q0"\n',
        "A macro works in a low vector register that it has not declared.",
    ),
    Fault(
        "spill-inside-scratch-scope",
        "R35",
        "emitter",
        _MACROS,
        '                self.emit("dup {:v}.2d, {}", amounts, masked)\n',
        '                with self.pool.borrow("widened") as widened:\n'
        "                    self.mov(widened, masked)\n"
        '                    self.emit("dup {:v}.2d, {}", amounts, widened)\n',
        "A vector shift borrows again inside its own scratch scope, beyond what it declares.",
    ),
    Fault(
        "far-store-needs-one-more",
        "R36",
        "emitter",
        _MACROS,
        '        with self.pool.borrow("displacement") as displacement:\n'
        "            self.set(displacement, self.distance + offset & WORD)\n"
        '            self.emit(mnemonic + " {}, [{}, {}]", register, self.base, displacement, writes=writes)',
        '        with self.pool.borrow("displacement") as displacement, self.pool.borrow("sum") as total:\n'
        "            self.set(displacement, self.distance + offset & WORD)\n"
        "            self.add(total, self.base, displacement)\n"
        '            self.emit(mnemonic + " {}, [{}]", register, total, writes=writes)',
        "A far offset takes one more temporary than is declared.",
    ),
    Fault(
        "needs-overstated",
        "",
        "emitter",
        _NEEDS,
        '"swap": (1, 0)',
        '"swap": (2, 0)',
        "A macro declares a register that it never borrows.",
    ),
    Fault(
        "variant-leaks",
        "R39",
        "emitter",
        _MACROS,
        '        with self.pool.borrow("product") as product:\n',
        '        if product := self.pool.borrow("product"):\n',
        "The expansion for CPUs without multiply-add never returns its register.",
    ),
    Fault(
        "scope-ends-early",
        "",
        "emitter",
        _MACROS,
        "            return pointer.move()",
        "            name = pointer.register\n        return self.pool.fixed(name)",
        "A helper returns the name of its register, and not the handle.",
    ),
    Fault(
        "name-outlives-scope",
        "",
        "emitter",
        _MACROS,
        '            self.emit("eor {}, {}, {}", destination, gap, left)',
        '            name = gap.register\n        self.emit("eor {}, " + name + ", {}", destination, left)',
        "A value that is needed after a merge is read by name, after its scope.",
    ),
    Fault(
        "handle-used-after-scope",
        "",
        "emitter",
        _MACROS,
        "            self.mov(destination, total)",
        "        self.mov(destination, total)",
        "A handle is used one line after its scope.",
    ),
    Fault(
        "macro-releases-twice",
        "",
        "emitter",
        _MACROS,
        "            self.store(value, offset)\n",
        "            self.store(value, offset)\n            value.release()\n        value.release()\n",
        "A macro releases its register twice.",
    ),
    Fault(
        "macro-copies-handle",
        "",
        "emitter",
        _MACROS,
        "return pointer.move()",
        'return __import__("copy").copy(pointer)',
        "A helper returns a copy of its handle.",
    ),
    Fault(
        "handle-outlives-emitter",
        "",
        "emitter",
        _MACROS,
        '        self.sp = pool.fixed("sp", "the stack pointer")\n',
        '        self.sp = pool.fixed("sp", "the stack pointer")\n'
        "        if pool.available(vector=True) > 3:\n"
        '            self.zero = pool.borrow("zero", vector=True)\n',
        "An emitter with vectors to spare keeps one, and never returns it.",
    ),
    Fault(
        "operand-is-scratch-alias",
        "",
        "emitter",
        _MACROS,
        '            self.set(lane, constant)\n            self.emit("dup {:v}.2d, {}", destination, lane)',
        '            self.set(lane, constant)\n            self.emit("dup {:v}.2d, {}", destination, "ip0")',
        "A macro takes its register to be ip0.",
    ),
    Fault(
        "macro-claims-held-register",
        "",
        "emitter",
        _MACROS,
        'self.pool.borrow("parked")',
        'self.pool.claim(self.pool.registers[0], "parked")',
        "A macro claims the first scratch register, which its caller may hold.",
    ),
    Fault(
        "value-lost-to-callee",
        "",
        "emitter",
        _MACROS,
        "        self.popcount(destination, source)\n",
        "        with self.pool.lend(keep=[each for each in (destination, source) if isinstance(each, Handle)]):\n"
        "            self.popcount(destination, source)\n",
        "A macro lends a register that holds a value it needs afterwards.",
    ),
    Fault(
        "lent-register-used",
        "",
        "emitter",
        _MACROS,
        "            self.store(word, destination)",
        "            with self.pool.lend():\n                self.store(word, destination)",
        "A macro passes a register to the callee that it has lent it to.",
    ),
    Fault(
        "borrow-where-forbidden",
        "",
        "emitter",
        _MACROS,
        "            self.store(value, offset)\n",
        "            with self.pool.forbid():\n                self.store(value, offset)\n",
        "A macro forbids borrowing around a store, which borrows if it is far.",
    ),
    Fault(
        "aliased-destination",
        "",
        "emitter",
        _MACROS,
        'self.emit("udiv {}, {}, {}", quotient, dividend, divisor)\n'
        '            self.emit("msub {}, {}, {}, {}", destination, quotient,',
        'self.emit("udiv {}, {}, {}", destination, dividend, divisor)\n'
        '            self.emit("msub {}, {}, {}, {}", destination, destination,',
        "A remainder builds its quotient in the destination, which may be a source.",
    ),
    Fault(
        "set-on-one-arm",
        "",
        "emitter",
        _MACROS,
        '            self.emit("sub {}, {}, {}", gap, right, left)\n',
        '            self.emit("sub {}, {}, {}", destination, right, left)\n',
        "One arm of a macro leaves unset the temporary that is read after the merge.",
    ),
    Fault(
        "loops-share-counter",
        "",
        "emitter",
        _MACROS,
        "            self._abs_run(reader, writer, columns, biases)\n",
        "            with self.pool.vacate(rows_left):\n"
        "                self._abs_run(reader, writer, columns, biases)\n",
        "The inner loop is given the outer loop's counter, which nothing saves.",
    ),
]

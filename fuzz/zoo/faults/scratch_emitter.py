"""Slips in the emitter: saves, rollback, slow paths and known constants."""

from regfuzz.fuzz.zoo.fault import Fault

_POOL = "regfuzz.allocator.scratch.pool"
_EMITTER = "regfuzz.allocator.scratch.emitter"

FAULTS = [
    Fault(
        "save-misaligns-sp",
        "",
        "emitter",
        _EMITTER,
        "SAVE_BYTES = 16",
        "SAVE_BYTES = 24",
        "A save moves SP by an odd number of words.",
    ),
    Fault(
        "save-shifts-offsets",
        "",
        "emitter",
        _EMITTER,
        "SAVE_BYTES * len(self._saves)",
        "SAVE_BYTES * bool(self._saves)",
        "Stack offsets allow for one save, however many are open.",
    ),
    Fault(
        "save-half-vector",
        "",
        "emitter",
        _EMITTER,
        'f"ldr {save.register}, [sp], #{SAVE_BYTES}"',
        "f\"ldr {save.register.replace('q', 'd')}, [sp], #{SAVE_BYTES}\"",
        "A saved vector comes back without its upper half.",
    ),
    Fault(
        "exit-skips-restore",
        "R38",
        "emitter",
        _EMITTER,
        "crossed = self._saves[len(label.saves) :]",
        "crossed = () if condition else self._saves[len(label.saves) :]",
        "A guard inside a save leaves before the register is restored.",
    ),
    Fault(
        "exit-restores-in-order",
        "",
        "emitter",
        _EMITTER,
        "for save in reversed(crossed):",
        "for save in crossed:",
        "A branch out of two saves pops them in the order of pushing.",
    ),
    Fault(
        "save-on-one-path",
        "R37",
        "emitter",
        _EMITTER,
        '            self._note("save", save.register)\n'
        '            self._items.append(f"str {save.register}, [sp, #-{SAVE_BYTES}]!")\n'
        "            self._saves += (save,)\n"
        "            try:\n"
        "                yield\n"
        "            finally:\n",
        '            observer, push = self.pool.observer, [f"str {key}, [sp, #-{SAVE_BYTES}]!"]\n'
        "\n"
        "            def evict_at_first_borrow(action, hold):\n"
        '                if action == "borrow" and push:\n'
        '                    self._note("save", key)\n'
        "                    self._items.append(push.pop())\n"
        "                observer(action, hold)\n"
        "\n"
        "            self.pool.observer = evict_at_first_borrow\n"
        "            self._saves += (save,)\n"
        "            try:\n"
        "                yield\n"
        "            finally:\n"
        "                self.pool.observer = observer\n"
        '                self._note("save", key) if push else None\n'
        "                self._items += push\n",
        "The eviction is put off until the first borrow, which may be on one path only.",
    ),
    Fault(
        "constant-survives-write",
        "R34",
        "emitter",
        _EMITTER,
        "        for destination in destinations:\n            self.constants.pop(destination, None)\n",
        "",
        "The record of which constant a register holds survives a write to it.",
    ),
    Fault(
        "constant-survives-owner",
        "R34",
        "emitter",
        _EMITTER,
        "        self.constants.pop(hold.key, None)  # a value belongs to its owner\n",
        "",
        "A temporary's constant is taken to be there for the next borrower.",
    ),
    Fault(
        "constant-survives-label",
        "",
        "emitter",
        _EMITTER,
        "        self.constants.clear()  # another path may arrive with other values\n",
        "",
        "A constant that one path loaded is taken to be there after the merge.",
    ),
    Fault(
        "rollback-keeps-constants",
        "",
        "emitter",
        _EMITTER,
        "dict(self._overwritten_at), dict(self.constants)",
        "dict(self._overwritten_at), self.constants",
        "A rollback remembers constants that only the discarded code loaded.",
    ),
    Fault(
        "rollback-keeps-code",
        "",
        "emitter",
        _EMITTER,
        "except BaseException:",
        "except ScratchError:",
        "Only the emitter's own errors roll the code back.",
    ),
    Fault(
        "slow-path-forgets-holders",
        "",
        "emitter",
        _EMITTER,
        "        self.bind(entry)\n        try:\n            yield\n",
        "        self.bind(entry)\n"
        "        try:\n"
        "            outer, self.pool._holders = self.pool._holders, {}\n"
        "            try:\n"
        "                yield\n"
        "            finally:\n"
        "                self.pool._holders = outer\n",
        "A slow path is emitted as if every scratch register were free.",
    ),
    Fault(
        "labels-shared",
        "",
        "emitter",
        _EMITTER,
        '        self._labels += 1\n        return Label(self, f".l{self._labels}"',
        '        Emitter.made = getattr(Emitter, "made", 0) + 1\n        return Label(self, f".l{Emitter.made}"',
        "All emitters number their labels from one counter.",
    ),
    Fault(
        "unchecked-pool-differs",
        "",
        "emitter",
        _POOL,
        "        for key in self._members:\n            if key not in self._holders and",
        "        for key in self._members if self.checks else reversed(self._members):\n"
        "            if key not in self._holders and",
        "With checks off the pool picks other registers.",
    ),
]

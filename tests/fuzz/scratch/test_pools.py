"""Correct pools of many designs raise no alarm, and each kind of broken pool is found, with one cause."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.stateful import run_state_machine_as_test

from regfuzz.allocator.scratch.pool import ScratchPool
from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.families import CALL_TREES, HISTORIES
from regfuzz.fuzz.scratch.pools.state_machine import pool_state_machine
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.scratch import pool_targets

EXAMPLES = Path(__file__).parents[3] / "examples" / "pools"
OPTIONS = Options()
QUICK = settings(
    derandomize=True, database=None, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)


def variant(design, *edits):
    source = (EXAMPLES / f"{design}_pool.py").read_text()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    module = {}
    exec(source, module)
    return module[f"{design.title()}Pool"]


def fuzz(target, examples):
    @settings(QUICK, max_examples=examples)
    @given(target.cases(OPTIONS))
    def run(case):
        try:
            target.check(case, OPTIONS)
        except Found as found:
            found.case = case
            raise

    run()


def reduced(target, found):
    best = [found.case, found.finding]

    def still_fails(case):
        try:
            target.check(case, OPTIONS)
        except Found as again:
            if again.finding.identity == found.finding.identity:
                best[:] = case, again.finding
                return True
        return False

    target.family.reduce(found.case, still_fails)
    return best


def finding_of(factory, text):
    with pytest.raises(Found) as raised:
        pool_targets("mine", factory)[0].check(HISTORIES.read(significant_lines(text.replace("|", "\n"))), OPTIONS)
    return raised.value.finding


EXIT = "def __exit__(self, *_exception: object) -> None:\n        self._reset()"
NO_DESTRUCTOR = ("def __del__", "def unused")
BORROW = "        bit = 1 << self.free.bit_length() - 1\n"
COUNT = "        self.count = getattr(self, 'count', 0) + 1\n"

LEGAL = {
    "queue": ("queue",),
    "bitmask": ("bitmask",),
    "stack": ("queue", "popleft()", "pop()"),
    "random order": ("queue", "return Lease(", "self._queue.rotate(id(object()) // 16 % 7)\n        return Lease("),
    "forgets its name": ("queue", "self._queue = None", "self._queue = self.register = None"),
    "exits when exhausted": ("bitmask", "MemoryError", "SystemExit"),
    "raises a base exception": ("bitmask", "MemoryError", "BaseException"),
    "strict exit": ("bitmask", EXIT, EXIT.replace("_reset", "release")),
    "strict assign": (
        "bitmask",
        "self:\n            self._reset()",
        "self:\n            other.register, self.release()",
    ),
    "move only": ("bitmask", "def assign", "def unused"),
    "falsy handles": ("queue", "    def release(", "    def __len__(self): return 0\n    def release("),
    "all handles equal": ("queue", "    def release(", "    def __eq__(self, other): return True\n    def release("),
}

BROKEN = {
    "double release": (
        "duplicate-register",
        "release of a handle that was released",
        "queue",
        "self._queue = None",
        "pass",
    ),
    "release trusts the pool": (
        "duplicate-register",
        "release of a handle that was released",
        "queue",
        "if self._queue is not None:",
        "if self.register not in self._queue:",
        "self._queue = None",
        "pass",
    ),
    "never releases": ("leaked-register", "release", "queue", "self._queue.append(self.register)", "pass"),
    "exit does nothing": ("leaked-register", "exit", "bitmask", EXIT, "def __exit__(self, *_): pass"),
    "no unwinding": (
        "leaked-register",
        "unwind",
        "bitmask",
        EXIT,
        "def __exit__(self, t, *_):\n        if not t: self._reset()",
    ),
    "only Exception unwinds": (
        "leaked-register",
        "interrupt",
        "bitmask",
        EXIT,
        "def __exit__(self, t, *_):\n        if not t or issubclass(t, Exception): self._reset()",
    ),
    "swallows": ("swallowed-exception", "unwind", "bitmask", EXIT, EXIT + "; return True"),
    "swallows its own error": (
        "swallowed-exception",
        "failed borrow",
        "bitmask",
        EXIT,
        EXIT + "; return _exception[0] is MemoryError",
    ),
    "with yields nothing": ("lost-register", "enter", "bitmask", "return self\n\n", "pass\n\n"),
    "self-assignment": ("lost-register", "self-assignment", "bitmask", "other is not self", "True"),
    "assign leaks": (
        "leaked-register",
        "assign",
        "bitmask",
        "self:\n            self._reset()",
        "self:\n            pass",
    ),
    "assign keeps source": (
        "duplicate-register",
        "release of a handle that was assigned from",
        "bitmask",
        "other._bit, 0",
        "other._bit, other._bit",
        *NO_DESTRUCTOR,
    ),
    "move keeps source": (
        "duplicate-register",
        "release of a handle that was moved from",
        "bitmask",
        "self._bit, 0\n        return",
        "self._bit, self._bit\n        return",
        *NO_DESTRUCTOR,
    ),
    "exit after move": (
        "duplicate-register",
        "exit of a handle that was moved from",
        "bitmask",
        "        return Temp(self._pool, bit)",
        "        self.had = bit\n        return Temp(self._pool, bit)",
        EXIT,
        EXIT + "; self._pool.free |= getattr(self, 'had', 0)",
    ),
    "destructor frees again": (
        "duplicate-register",
        "drop of a handle that was released",
        "queue",
        "self._queue = None",
        "self._home, self._queue = self._queue, None",
        "    def release(",
        "    _home = []\n    def __del__(self): self._home.append(vars(self).get('register'))\n    def release(",
    ),
    "reuses when exhausted": (
        "duplicate-register",
        "failed borrow",
        "bitmask",
        'raise MemoryError("out of scratch registers")',
        "self.free = 1",
    ),
    "None when exhausted": (
        "foreign-register",
        "failed borrow",
        "bitmask",
        'raise MemoryError("out of scratch registers")',
        "return None",
    ),
    "broken by exhaustion": (
        "leaked-register",
        "failed borrow",
        "bitmask",
        "if not self.free:\n",
        "if not self.free or hasattr(self, 'dead'):\n            self.dead = 1\n",
    ),
    "eight bits": (
        "leaked-register",
        "borrow",
        "bitmask",
        "(1 << len(registers)) - 1",
        "(1 << len(registers)) - 1 & 255",
    ),
    "sixteenth is first": (
        "duplicate-register",
        "borrow",
        "bitmask",
        ".bit_length() - 1]",
        ".bit_length() % 16 - 1 if self._bit < 2**15 else 0]",
    ),
    "own names": (
        "foreign-register",
        "borrow",
        "bitmask",
        "tuple(registers)",
        "[f'x{16 + n}' for n in range(len(registers))]",
    ),
    "x0 is falsy": (
        "leaked-register",
        "release",
        "queue",
        "self._queue.append(self.register)",
        "int(self.register[1:]) and self._queue.append(self.register)",
    ),
    "only in order": (
        "leaked-register",
        "release",
        "bitmask",
        "self._pool.free |= self._bit",
        "self._pool.free |= self._bit * (self._pool.free + 1 >= self._bit)",
    ),
    "shared state": (
        "duplicate-register",
        "use of a second pool",
        "queue",
        "self._queue = deque(registers)",
        "QueuePool._queue = deque(registers)",
    ),
    "uses up the list": (
        "leaked-register",
        "use of a second pool",
        "queue",
        "deque(registers)",
        "registers",
        "popleft()",
        "pop()",
    ),
    "wears out": (
        "duplicate-register",
        "long use",
        "bitmask",
        BORROW,
        COUNT + BORROW,
        "self.free ^= bit",
        "self.free ^= bit * (self.count != 256)",
    ),
    "generation wraps": (
        "duplicate-register",
        "long use",
        "queue",
        "self._queue: deque[str] | None = queue",
        "self._queue, self._age = queue, queue.ages.get(self.register, 0)",
        "if self._queue is not None:",
        "if self._queue.ages.get(self.register, 0) == self._age:",
        "self._queue = None",
        "self._queue.ages[self.register] = (self._age + 1) % 256",
        "deque(registers)",
        "type('Aged', (deque,), {'ages': {}})(registers)",
    ),
    "wrong count": ("wrong-answer", "available", "bitmask", "bit_count()", "bit_length()"),
}


@pytest.mark.parametrize("name", LEGAL)
def test_a_legal_design_raises_no_alarm(name):
    histories, trees = pool_targets("mine", variant(*LEGAL[name]))
    fuzz(histories, 120)
    fuzz(trees, 20)


@pytest.mark.parametrize("checks", [True, False])
def test_our_pool_passes(checks):
    histories, trees = pool_targets("pool", lambda registers: ScratchPool(registers, checks=checks))
    fuzz(histories, 400)
    fuzz(trees, 50)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_pool_is_found_and_reduced(name):
    kind, cause, *design = BROKEN[name]
    target = pool_targets("mine", variant(*design))[0]
    with pytest.raises(Found) as raised:
        fuzz(target, 2000)
    history, finding = reduced(target, raised.value)
    assert finding.identity == (kind, cause)
    assert HISTORIES.length(history) <= 10
    assert finding.kind in target.show(history, OPTIONS)


def test_the_message_names_the_register_both_owners_and_the_places():
    pool = variant(*BROKEN["release trusts the pool"][2:])
    message = finding_of(pool, "pool x9|borrow a|release a|borrow b|release a|borrow c").message
    for part in ("x9", "b (at step 3)", "step 4, `release a`", "a (at step 1) had x9 until step 2"):
        assert part in message


def test_one_bug_has_one_cause_however_it_shows():
    pool = variant(*BROKEN["double release"][2:])
    endings = (
        "release a|release a",
        "enter a|release a|exit a",
        "exit a|borrow b|release a|drain",
        "enter a|release a|unwind a",
    )
    assert len({finding_of(pool, f"pool x1 x2|borrow a|{ending}").identity for ending in endings}) == 1


def test_call_trees_give_a_broken_pool_the_same_cause():
    kind, cause, *design = BROKEN["no unwinding"]
    tree = CALL_TREES.read(significant_lines("attempt {\nborrow t0 {\nfail\n}\n}"))
    with pytest.raises(Found) as raised:
        pool_targets("mine", variant(*design))[1].check(tree, OPTIONS)
    assert raised.value.finding.identity == (kind, cause)


def test_a_crash_and_a_hang_are_findings():
    assert finding_of(lambda registers: 1 / 0, "pool x1").kind == "crash"
    assert finding_of(variant("queue", "self._queue = None", "1 / 0"), "pool x1").kind == "crash"
    waits = variant("bitmask", "if not self.free:", "while not self.free: pass\n        if False:")
    with pytest.raises(Found, match="hang"):
        pool_targets("mine", waits)[0].check(HISTORIES.read(significant_lines("pool x1")), Options(timeout=0.05))


def test_a_case_beyond_the_pool_is_bad_input():
    histories, trees = pool_targets("mine", variant("queue"))
    with pytest.raises(InputError, match="'lend' among its abilities"):
        histories.check(HISTORIES.read(significant_lines("pool x1\nlend")), OPTIONS)
    with pytest.raises(InputError, match="save"):
        trees.check(CALL_TREES.read(significant_lines("save x0 {\n}")), OPTIONS)


@pytest.mark.parametrize("name", ["ours", "bitmask", "assign leaks"])
def test_the_state_machine(name):
    factory = ScratchPool if name == "ours" else variant(*(LEGAL.get(name) or BROKEN[name][2:]))
    with pytest.raises(Found, match="leaked-register") if name in BROKEN else contextlib.nullcontext():
        run_state_machine_as_test(pool_state_machine(factory), settings=settings(QUICK, max_examples=30))

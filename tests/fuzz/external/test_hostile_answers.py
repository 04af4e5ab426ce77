"""A right answer with parts changed at random gets a verdict or a clear error, and nothing else."""

import json
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from regfuzz.allocator.call_trees.macros import MACROS
from regfuzz.allocator.call_trees.tree import CONTROLS
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.api import Move, Options, Placement, Remake, Slot, allocator_target, cases_for, judge, location_name
from regfuzz.fuzz.external import session
from regfuzz.fuzz.external.allocator import AllocatorCommand
from regfuzz.fuzz.external.compiler import JitCommand
from regfuzz.fuzz.external.emitter import EmitterCommand
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.fuzz.scratch.trees.judge import Refusal
from regfuzz.fuzz.targets.scratch import EmitterTarget

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)  # fmt: skip

NUMBERS = [0, 1, 2, 4, 8, -1, 31, 32, 63, 64, 512, 1023, 1024, 1030, 10**6, 2**31, 2**63, -(2**63), 10**400]
WORDS = ["", "x0", "x30", "x31", "sp", "q31", "in0", "out511", "slot9999999", "v128", "i64[]", "return", "restore"]
JUNK = [*NUMBERS, *WORDS, None, True, 0.5, float("nan"), [], [[]], {}, {"value": 0}, "\ud800\n", "00000014", "x" * 9999]
PYTHON_JUNK = [
    object(),
    print,
    {0},
    b"x0",
    range(3),
    (),
    Placement(),
    Slot(0, 8),
    Move(0, 0, 0),
    Remake(0, 0),
    10**5000,
]
EMITTER_GREETING = {"version": 1, "controls": list(CONTROLS), "scratch": None}
EMITTER_GREETING["macros"] = {name: {"int": 4 * (name not in ("mov", "set", "add", "vadd"))} for name in MACROS}


def parts(value):
    yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from parts(part)


def damaged(value, random, junk=JUNK):
    """One to three parts are replaced by junk or by another part, left out, or doubled."""
    everything = list(parts(value))
    victims = set(random.sample(range(len(everything)), min(random.randint(1, 3), len(everything))))
    numbers = iter(range(len(everything)))

    def copies(part):
        hit = next(numbers) in victims
        if isinstance(part, dict):
            part = {key: copy for key, each in part.items() for copy in copies(each)}
        elif isinstance(part, list | tuple):
            items = [copy for each in part for copy in copies(each)]
            part = tuple.__new__(type(part), items) if isinstance(part, tuple) else items
        if not hit:
            return [part]
        alike = [each for each in everything + junk if type(each) is type(part)] or junk
        return random.choice([[], [part, part], [random.choice(junk)], [random.choice(alike)], [random.choice(alike)]])

    return next(iter(copies(value)), None)


def as_json(value, field=""):
    if hasattr(value, "_asdict"):
        return {key: as_json(each, key) for key, each in value._asdict().items() if each != ""}
    if isinstance(value, list | tuple):
        return [as_json(each, field) for each in value]
    if field in ("destination", "source", "operands", "results", "temporaries"):
        return location_name(value)
    return str(value) if field == "type" else value


@cache
def programs():
    return draw_batch(cases_for(allocator_target(allocate), size=14, registers=3), 1, 30)


@cache
def emissions():
    target, emitted = EmitterTarget(), []
    for tree in draw_batch(cases_for(target, size=8), 1, 30):
        with suppress(Refusal):
            code, events = target.emit(tree, Options())
            emitted.append((tree, {"id": 1, "code": code.hex(), "events": as_json(events)}))
    return emitted


def answering(patch, *answers):
    """Commands are replaced by these lines."""

    class Replies:
        log = ()

        def __init__(self, *_):
            self.owner, self._lines = session.os.getpid(), iter(answers)

        def exchange(self, request, timeout):
            answer = next(self._lines, answers[-1])
            if isinstance(answer, dict) and answer.get("id") == 1:
                answer = answer | {"id": json.loads(request).get("id")}
            return json.dumps(answer).encode() + b"\n"

        def kill(self):
            pass

    patch.setattr(session, "Process", Replies)


def assert_clear_verdict(target, case):
    if finding := judge(target, case):
        assert 10 < len(finding.message) < 1500 and "\n" not in finding.message
        # The lowering runs under the same guard as the user's code, and must never be what fails.
        assert finding.kind not in ("crash", "hang", "bad-assembly") or "reports an error" in finding.message, finding
        target.explain(case, Options())
    assert target.show(case, Options())


def test_the_undamaged_answers_are_right(monkeypatch):
    for case in programs()[:5]:
        answering(monkeypatch, {"version": 1}, {"id": 1, **as_json(allocate(case.function, case.machine))})
        assert judge(AllocatorCommand("allocator"), case) is None
    for tree, answer in emissions()[:5]:
        answering(monkeypatch, EMITTER_GREETING, answer)
        assert judge(EmitterCommand("emitter"), tree) is None


@seeded
@given(st.randoms(use_true_random=True))
def test_allocations_from_python(random):
    case = random.choice(programs())
    result = damaged(allocate(case.function, case.machine), random, JUNK + PYTHON_JUNK)
    assert_clear_verdict(allocator_target(lambda function, machine: result), case)


@seeded
@given(st.randoms(use_true_random=True))
def test_allocations_in_json(monkeypatch, random):
    case = random.choice(programs())
    answer = damaged({"id": 1, **as_json(allocate(case.function, case.machine))}, random)
    answering(monkeypatch, {"version": 1}, answer)
    assert_clear_verdict(AllocatorCommand("allocator"), case)


@seeded
@given(st.randoms(use_true_random=True))
def test_emissions(monkeypatch, random):
    tree, answer = random.choice(emissions())
    answer = random.choice([answer] * 5 + [{"id": 1, "refused": "no", "step": 1}, {"id": 1, "error": "no"}])
    answering(monkeypatch, EMITTER_GREETING, damaged(answer, random))
    assert_clear_verdict(EmitterCommand("emitter"), tree)


@seeded
@given(st.randoms(use_true_random=True))
def test_compiled_code(monkeypatch, random):
    answer = {"id": 1, "code": random.randbytes(random.choice([4, 6, 16])).hex(), "entry": 0}
    answering(monkeypatch, {"version": 1}, random.choice([answer, damaged(answer, random)]))
    case = random.choice(programs())
    assert_clear_verdict(JitCommand("jit", case.machine), case)


@pytest.mark.parametrize(
    ("target", "greeting"),
    [
        (AllocatorCommand, {"version": 1, "features": ["i32", "branches", "loops"], "scratch": 1, "vector_scratch": 1}),
        (JitCommand, {"version": 1, "features": [], "ops": ["const.i64", "add.i64", "sub.i64", "mul.i64", "return"]}),
        (EmitterCommand, EMITTER_GREETING),
        (EmitterCommand, {"version": 1, "macros": {"mov": {}, "set": {}, "add": {}, "rem": {"int": 1}},
                          "controls": ["borrow", "claim", "loop", "save"], "scratch": ["x16", "x17", "q31"]}),
    ],
)  # fmt: skip
@settings(seeded, max_examples=seeded.max_examples // 4)
@given(random=st.randoms(use_true_random=True))
def test_greetings(monkeypatch, target, greeting, random):
    answering(monkeypatch, damaged(greeting, random))
    try:
        cases = target("command").cases(Options(size=8))
    except InputError as error:
        assert len(str(error)) < 1000
    else:
        assert len(draw_batch(cases, 1, 2)) == 2

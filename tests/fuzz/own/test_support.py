"""Whatever a target declares, it gets only such cases; and a right allocator passes on any machine that is accepted."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st

from regfuzz.allocator import linear_scan
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.api import FEATURES, Options, allocator_target, cases_for, supports, verify
from regfuzz.fuzz.own.machine_file import read_machine_file
from regfuzz.fuzz.own.support import PREREQUISITES, Support
from regfuzz.fuzz.own.usage import features_of
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.strategies.programs.features import ESSENTIAL_OPS

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=30, phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)  # fmt: skip


def machine_text(random):
    def some(registers, most):
        return random.sample(sorted(registers), random.randint(0, min(most, len(registers))))

    everything = {*(f"x{n}" for n in range(31)), *(f"q{n}" for n in range(32))}
    free = everything - {"x16", "x17", "x30"}
    arguments = some(free, 14)
    results = [random.choice(sorted(r for r in free if r[0] == letter)) for letter in "xq"]
    free -= {*arguments, *results}
    pinned = some(free, 8)
    scratch = some(free - set(pinned) | {"x16", "x17", "x30"}, 3)
    allocatable = some(everything - {*pinned, *scratch}, random.choice([10, 60]))
    fields = {"allocatable": allocatable, "scratch": scratch, "pinned": pinned, "callee-saved": some(free, 50)}
    fields |= {"arguments": arguments, "results": results, "saved-vector-bytes": random.choice([8, 16])}
    return "".join(f"{key} = {value}\n" for key, value in fields.items())


def machine_of(random, folder):
    while True:
        (folder / "machine.toml").write_text(machine_text(random))
        with suppress(InputError):
            return read_machine_file(folder / "machine.toml")


@seeded
@given(st.randoms(use_true_random=True))
def test_a_right_allocator_passes_on_any_machine(tmp_path, random):
    target = allocator_target(linear_scan.allocate, machine=machine_of(random, tmp_path))
    for case in draw_batch(cases_for(target, size=30), random.getrandbits(32), 3):
        verify(target, case)


@seeded
@given(st.randoms(use_true_random=True))
def test_cases_keep_to_any_declaration(tmp_path, random):
    share = random.random()
    features = with_prerequisites([feature for feature in FEATURES if random.random() < share])
    ops = ESSENTIAL_OPS | {"zext", "lane", "bitcast.i64", "switch", "callee", "call_indirect"}
    ops = random.choice([None, ops | {name for name in OPS if random.random() < share}])
    machine = random.choice([None, machine_of(random, tmp_path)])
    scratch = (0, 0) if machine else (random.randrange(3), random.randrange(3))
    try:
        support = Support(features=frozenset(features), ops=ops, scratch=scratch, machine=machine)
    except InputError:
        reject()
    for case in draw_batch(support.cases(Options(checker_only=True)), random.getrandbits(32), 8):
        support.require(case)
        assert linear_scan.allocate(case.function, case.machine)


def with_prerequisites(features):
    return {*features, *(each for feature in features for each in with_prerequisites(PREREQUISITES.get(feature, ())))}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_appears_with_nothing_but_its_prerequisites(feature):
    strategy = Support(features=frozenset(with_prerequisites([feature]))).cases(Options(checker_only=True, size=40))
    assert any(feature in features_of(case) for seed in range(100) for case in draw_batch(strategy, seed, 5))


def test_a_first_allocator_gets_one_block_of_integers():
    cases = draw_batch(cases_for(allocator_target(supports()(lambda function, machine: None))), 1, 50)
    assert {len(case.function.blocks) for case in cases} == {1}
    assert {str(type) for case in cases for type in case.function.types} == {"i64"}
    assert not set().union(*map(features_of, cases))


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: supports("call"), "'call' is not a feature: choose among i32"),
        (lambda: supports("loops"), "the feature loops needs branches too"),
        (lambda: supports(print), "with its parentheses"),
        (lambda: supports(scratch=3), "0 to 2 scratch registers"),
        (lambda: Support(features=frozenset(), ops=frozenset({"return"})), "every program needs the ops add.i64"),
    ],
)
def test_a_wrong_declaration_says_what_would_be_right(declare, message):
    with pytest.raises(InputError, match=message):
        declare()

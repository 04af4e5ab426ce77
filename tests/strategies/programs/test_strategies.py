import random
import subprocess
import sys
from collections import Counter
from statistics import mean

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regfuzz.allocator.ir.interpreter import interpret
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.printer import format_function
from regfuzz.allocator.ir.repetition import expand
from regfuzz.allocator.ir.validator import validate
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.strategies import cases, expressions, machines, programs
from regfuzz.strategies.programs.census import TRAITS, peak_pressure, traits
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case, decode_function
from regfuzz.strategies.programs.features import ALL_FEATURES, ESSENTIAL_OPS, FEATURES

quick = settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])


def tape(number):
    return random.Random(number).randbytes(TAPE_BYTES)


@quick
@given(st.data())
def test_programs_fit_their_machines(data):
    function = data.draw(programs(size=30))
    machine = data.draw(machines(function, registers=2))
    validate(function)
    check_allocation(function, machine, allocate(function, machine))


@quick
@given(expressions(), machines(registers=2))
def test_expressions_fit_two_registers(function, machine):
    assert len(machine.integers) == len(machine.vectors) == 2
    validate(function)
    require_fit(function, machine)
    check_allocation(function, machine, allocate(function, machine))


@quick
@given(cases(registers=3, size=30))
def test_cases_are_valid_and_know_their_outcomes(case):
    validate(case.written)
    require_fit(case.function, case.machine)
    assert len(case.machine.integers) == 3
    assert case.outcomes == [interpret(case.function, given) for given in case.inputs]


@quick
@given(cases(machine=Machine((19, 20), (), ()), size=30))
def test_a_given_machine_is_used_and_fitted(case):
    assert case.machine.integers == (19, 20)
    require_fit(case.function, case.machine)


@pytest.mark.parametrize("byte", [0, 1, 127, 128, 254, 255])
def test_uniform_tapes_are_valid(byte):
    validate(decode_case(bytes([byte]) * TAPE_BYTES, Request()).written)


def test_a_tape_of_zeros_is_a_tiny_program():
    assert decode_case(bytes(TAPE_BYTES), Request()).function.size <= 3


def test_only_the_features_asked_for_appear():
    rng = random.Random(0)
    subsets = [frozenset(), *({name} for name in FEATURES), *({name, "branches"} for name in FEATURES)]
    subsets += [ALL_FEATURES - {name} for name in FEATURES]
    subsets += [{name for name in FEATURES if rng.random() < 0.5} for _ in range(60)]
    for number, features in enumerate(subsets * 4):
        case = decode_case(tape(number), Request(size=40, features=frozenset(features)))
        validate(case.written)
        require_fit(case.function, case.machine)
        present = {trait.removeprefix("feature ") for trait in traits(case) if trait.startswith("feature ")}
        assert present <= features, format_function(case.written)


def test_only_the_ops_asked_for_appear():
    rng = random.Random(0)
    for number in range(400):
        ops = frozenset(name for name in OPS if rng.random() < number % 5 / 5)
        case = decode_case(tape(number), Request(size=40, ops=ops))
        validate(case.written)
        assert {instruction.op.name for instruction in case.function.instructions()} <= ops | ESSENTIAL_OPS


@pytest.mark.parametrize(("size", "count"), [(20, 300), (100, 100), (1000, 15), (10_000, 4)])
def test_size_is_the_mean(size, count):
    sizes = [expand(decode_function(tape(number), Request(size=size))[0]).size for number in range(count)]
    assert mean(sizes) == pytest.approx(size, rel=0.1)


DIGEST = """
import hashlib
from hypothesis import given, seed, settings
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.strategies import cases
digest = hashlib.sha256()
@seed(7)
@settings(max_examples=25, database=None, deadline=None)
@given(cases(size=40))
def draw(case):
    digest.update(PROGRAMS.write(case).encode())
draw()
print(digest.hexdigest())
"""


def test_a_seed_gives_the_same_cases_in_every_process(monkeypatch, capsys):
    exec(DIGEST, {"__name__": "__main__"})
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    other = subprocess.run([sys.executable, "-c", DIGEST], capture_output=True, text=True, check=True)
    assert other.stdout == capsys.readouterr().out


def test_a_submodule_neither_loads_the_others_nor_hides_a_strategy():
    script = """
import sys, regfuzz.strategies.programs.case
assert "regfuzz.strategies.call_trees" not in sys.modules and "hypothesis" not in sys.modules
import regfuzz.strategies.call_trees
from regfuzz.strategies import call_trees, pool_histories, programs
assert callable(call_trees) and callable(programs) and callable(pool_histories)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def reaching_the_output(function):
    sources, waiting = {}, []
    for op, results, operands, _, edges in function.instructions():
        if op.variadic or op.feature == "side-exits" or not results:
            waiting += operands
        sources.update({result: list(operands) for result in results})
        for target, arguments in edges:
            for parameter, argument in zip(function.blocks[target].parameters, arguments, strict=True):
                sources.setdefault(parameter, []).append(argument)
    reached = set()
    while waiting:
        if (value := waiting.pop()) not in reached:
            reached.add(value)
            waiting += sources.get(value, ())
    return reached


def test_all_but_a_few_deliberately_dead_values_reach_the_output():
    functions = [decode_function(tape(number), Request(size=100))[0] for number in range(200)]
    share = sum(len(reaching_the_output(f)) for f in functions) / sum(len(f.types) for f in functions)
    assert 0.95 < share < 1


def test_inputs_take_most_edges():
    drawn = [decode_case(tape(number), Request(size=100)) for number in range(200)]
    taken = sum(len({edge for outcome in case.outcomes for edge in outcome.path}) for case in drawn)
    assert taken / sum(len(block.edges) for case in drawn for block in case.function.blocks) > 0.65


def test_no_trait_vanishes():
    everything = {name for names in TRAITS.values() for name in names}
    seen = Counter()
    for number in range(5000):  # the rarest is in about one case in 400
        seen.update(traits(decode_case(tape(number), Request(), run_inputs=False)))
        if number >= 300 and seen.keys() >= everything:
            break
    assert seen.keys() == everything
    rare = {name for name in everything if seen[name] < number / 200}
    assert rare <= {"more than 1,525 values live", "padding past 1 MB"}


def test_the_census_names_what_is_there():
    text = """
    machine int x0 x1 scratch none
    function -> i64
    block0(a: i64, b: i64):
      cmp.i64 a, b
      tbz.i64 a, 0, left(a, b), right
    left(c: i64, d: i64):
      branch eq, left(d, c), done
    right:
      jump left(b, b)
    done:
      return c
    input 1, 2
    """
    case = PROGRAMS.read(significant_lines(text))
    assert peak_pressure(case.function) == [2, 0]
    assert {trait for trait in traits(case) if not trait.startswith("op ")} == {
        *("feature branches", "feature flags", "feature loops", "flags across blocks", "critical edge"),
        *("permuted block parameters", "one value passed to two parameters", "no integer scratch register"),
        *("integer pressure at the register count", "far more vector than integer registers"),
    }


@pytest.mark.parametrize(
    ("strategy", "options", "words"),
    [
        (programs, {"registers": 1}, "registers=1 is out of range"),
        (programs, {"size": 0}, "size=0 is out of range"),
        (programs, {"features": ["loop"]}, "'loop' is not a feature"),
        (expressions, {"depth": 99}, "depth=99 is out of range"),
        (cases, {"machine": Machine((0,))}, "at least 2 allocatable"),
    ],
)
def test_bad_options_are_refused_at_once(strategy, options, words):
    with pytest.raises(InputError, match=words):
        strategy(**options)

"""Whatever the user's Python code does, the result is a verdict or a clear error."""

import pytest

from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz import api
from regfuzz.fuzz.api import IN, OUT, Allocation, MacroAssembler, Move, Placement, Slot, macro, number
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.fuzz.scratch.families import CALL_TREES
from regfuzz.fuzz.targets.allocator import AllocatorTarget
from regfuzz.fuzz.targets.selection import Selection

CASE = PROGRAMS.read(significant_lines("function -> i64\nentry(a: i64):\n  return a\n"))


def placed(**fields):
    return Allocation([[Placement(**{"operands": [0], **fields})]])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "the allocation is None, not an Allocation (blocks, slots)"),
        (Allocation([]), "the allocation has 0 blocks, not 1"),
        (Allocation([Placement(operands=[0])]), "blocks[0] of the allocation is Placement("),
        (placed(operands=0), "blocks[0][0].operands of the allocation is 0, not a list; that is for `return a`"),
        (placed(operands=[None]), "is None, not a location"),
        (placed(operands=[31]), "there is no x31"),
        (placed(operands=[0, 1]), "the placement has 2 operands, not 1"),
        (placed(before=[(1, 0)]), "before[0] of the allocation lacks its field `type`"),
        (placed(before=[Move(1, 0, 8)]), "is 8, not a type: i32, i64, ptr, f64, v128"),
        (placed(before=iter(lambda: 0, 1)), "has more than 1000000 items"),
        (placed()._replace(slots=[Slot(0.5, 8)]), "slots[0].offset of the allocation is 0.5"),
    ],
)
def test_a_malformed_result_says_what_is_wrong(result, message):
    finding = api.judge(api.allocator_target(lambda function, machine: result), CASE)
    assert (finding.kind, message in finding.message) == ("malformed", True), finding


def test_names_and_generators_serve_too():
    result = Allocation(iter([(Placement(before=[Move("x1", "x0", "i64")], operands=iter(["x0"])) for _ in "a")]))
    assert api.judge(api.allocator_target(lambda function, machine: result), CASE) is None


def test_verify_raises_with_the_case():
    with pytest.raises(AssertionError, match=r"(?s)constraint: .*must be in x0.*case program.*return a"):
        api.verify(api.allocator_target(lambda function, machine: placed(operands=[1])), CASE)


TROUBLED = """
import ctypes, os, sys
from regfuzz.allocator.linear_scan import allocate as right

class Panic(BaseException): ...
def raises(): raise KeyError(7)
def panics(): raise Panic("index out of bounds")
def exits(): sys.exit(4)
def vanishes(): os._exit(5)
def faults(): ctypes.string_at(0)
def spins():
    while True: pass

def allocate(function, machine):
    print("noise")
    if len(function.parameters) > 2:
        globals()[os.environ["TROUBLE"]]()
    return right(function, machine)
"""


@pytest.mark.parametrize(
    ("trouble", "kind", "message"),
    [
        ("raises", "crash", "the allocator raised KeyError: 7"),
        ("panics", "crash", "Panic: index out of bounds"),
        ("exits", "crash", "SystemExit: 4"),
        ("faults", "crash", "signal 11"),
        ("spins", "hang", "did not finish within 0.2 s"),
    ],
)
def test_trouble_is_a_finding_with_its_traceback(tmp_path, monkeypatch, trouble, kind, message):
    monkeypatch.setenv("TROUBLE", trouble)
    (tmp_path / "troubled.py").write_text(TROUBLED)
    (target,) = Selection(allocator=f"{tmp_path}/troubled.py:allocate").given()
    case = PROGRAMS.read(significant_lines("function\nentry(a: i64, b: i64, c: i64):\n  return\n"))
    finding = api.judge(target, case, api.Options(isolate=True, timeout=0.2 if kind == "hang" else 60))
    assert (finding.kind, message in finding.message) == (kind, True), finding
    assert any("troubled.py" in line and f"in {trouble}" in line for line in finding.details), finding


def test_the_run_goes_on_after_a_hard_crash(regfuzz, tmp_path, monkeypatch):
    monkeypatch.setenv("TROUBLE", "faults")
    (tmp_path / "troubled.py").write_text(TROUBLED)
    options = "--allocator=troubled.py:allocate", "--cases=12", "--size=9", "--seed=1", "--jobs=1", "--oracle=checker"
    summary = regfuzz.json("run", *options, status=1)
    (finding,) = summary["findings"]
    assert (summary["cases"], finding["kind"], finding["instructions"]) == (12, "crash", 1)
    assert 0 < finding["count"] < 12
    assert "in faults" in (tmp_path / finding["reproducer"]).read_text()


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        ("", {"allocator": "mine.py"}, "--allocator takes FILE.py:NAME or module:NAME"),
        ("", {"allocator": "other.py:allocate"}, "there is no file other.py"),
        (
            "def assign(): ...",
            {"allocator": "mine.py:allocate"},
            "has no function or class allocate; it defines assign",
        ),
        ("\ndef (", {"allocator": "mine.py:allocate"}, "mine.py:2: "),
        ("\n\n1 / 0", {"pool": "mine.py:Pool"}, "mine.py:3: loading --pool raised ZeroDivisionError"),
        ("from . import other", {"allocator": "mine.py:allocate"}, "as package.module:NAME"),
        ("class Mine: ...", {"emitter": "mine.py:Mine"}, "is a subclass of MacroAssembler"),
        ("", {"macros": "mine.py:MACROS"}, "--macros goes with --emitter-command"),
        ("", {"machine": "machine.toml", "pool": "mine.py:Pool"}, "--machine goes with --allocator"),
        ("", {"compiler": "jit {input}", "format": "json"}, "leave out {input} and {output}"),
    ],
)
def test_a_target_that_cannot_be_loaded(tmp_path, monkeypatch, source, given, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError) as raised:
        Selection(**given).given()
    assert message in str(raised.value)


def assembler(name, declaration):
    def method(self, destination, source):
        self.emit("lsl {}, {}, #1", destination, source)

    return type("Mine", (MacroAssembler,), {name: declaration(method)})


@pytest.mark.parametrize(
    ("declaration", "kind"),
    [
        (macro(OUT, IN, meaning=lambda memory, a: 2 * a), None),
        (macro(OUT, IN, meaning=lambda memory, a: 3 * a), "wrong-result"),
        (macro(OUT, IN, meaning=lambda memory, a: None), "malformed"),
        (macro(OUT, IN, meaning=lambda a: a), "crash"),
        (macro(OUT, IN, meaning=lambda memory, a: 2 * a, needs=(1, 0)), "missing-exhaustion"),
    ],
)
def test_a_macro_is_judged_by_its_meaning_and_needs(declaration, kind):
    target = api.emitter_target(assembler("twice", declaration))
    trees = draw_batch(api.cases_for(target, size=6), 1, 12)
    assert [CALL_TREES.read(significant_lines(CALL_TREES.write(tree))) for tree in trees] == trees
    assert {finding.kind for tree in trees if (finding := api.judge(target, tree))} == {kind} - {None}


@pytest.mark.parametrize(
    ("name", "operands", "message"),
    [
        ("Twice", (OUT, IN), "use lower-case letters"),
        ("borrow", (OUT, IN), "call trees have that word already"),
        ("emit", (OUT, IN), "MacroAssembler has that method already"),
        ("twice", (OUT, int), "must be a tuple of IN, OUT"),
        ("twice", (OUT, number(5, 1)), "must be a tuple of IN, OUT"),
        ("twice", (OUT, IN, IN, IN, IN), "more than 4 register operands"),
    ],
)
def test_a_wrong_macro_is_refused(name, operands, message):
    with pytest.raises(InputError, match=message):
        api.emitter_target(assembler(name, macro(*operands, meaning=abs)))


@pytest.mark.parametrize("result", [None, Allocation([[None]]), Allocation([[Placement(operands=[None])]])])
def test_an_ill_typed_result_of_a_built_in_allocator_is_a_finding_too(result):
    assert api.judge(AllocatorTarget("slip", lambda function, machine: result), CASE).kind == "malformed"

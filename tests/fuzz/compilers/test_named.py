import subprocess
import sys
from dataclasses import replace

import pytest

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS


def test_listing_the_compilers_imports_nothing_heavy():
    program = """
import sys
from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS
[compiler.missing() for compiler in NAMED_COMPILERS.values()]
print({"hypothesis", "unicorn", "llvmlite", "elftools"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_missing_compiler_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install gcc-aarch64-linux-gnu" in NAMED_COMPILERS["gcc"].missing()
    with pytest.raises(InputError, match="gcc is not installed: put"):
        NAMED_COMPILERS["gcc"].target()


@pytest.mark.parametrize("name", ["llvm:greedy", "llvm:basic", "llvm:fast", "llvm:pbqp", "gcc", "cranelift"])
def test_every_profile_gives_right_code(name, target_named, generated, findings):
    target = target_named(name)
    programs = generated(target, 3, size=60)
    cases = [
        replace(case, settings=target.compiler.fitted(tuple(words.split()), case.function))
        for words in target.compiler.profiles
        for case in programs
    ]
    for number, finding in findings(target, cases).items():
        # GCC's own bug, gcc-ira-fixed-vectors in reports/compilers.md.
        assert "few-vectors" in cases[number].settings and "during RTL pass: ira" in finding.details, finding


def test_llvm_options_take_effect_and_do_not_stick(target_named, generated):
    """LLVM ignores an option that it does not know, and keeps the first allocator for the life of a process."""
    programs = generated(target_named("llvm:greedy"), 4, size=140, registers=24)

    def code(name, *settings):
        return target_named(name).compiler.output([replace(case, settings=settings) for case in programs], 60)

    outputs = [code(f"llvm:{allocator}") for allocator in ("greedy", "basic", "fast", "pbqp")]
    outputs += [
        code("llvm:greedy", word) for word in ("stress-12", "few-integers", "global-isel", "minsize", "frame-pointer")
    ]
    assert len(set(outputs)) == len(outputs)
    assert code("llvm:greedy") == outputs[0]


def test_an_abort_inside_llvm_is_a_finding(target_named, read_case, findings):
    target, case = target_named("llvm:greedy"), read_case("function\nentry:\nreturn")
    target.compiler.flags = {"unsupported": ["-O0"]}
    found = findings(target, [replace(case, settings=("unsupported",)), case])
    assert list(found) == [0]
    assert found[0].kind == "crash"
    assert "Must use fast" in found[0].cause


@pytest.mark.parametrize(
    "body",
    [
        "p = callee ext0\ntail_call_indirect p" + ", a" * 8,
        f"p = callee ext0\ncall_indirect p{', a' * 8}\ntail_call_indirect p",
        "".join(f"f{n} = load.f64 {8 * n}\n" for n in range(14))
        + "call ext0"
        + "".join(f", f{n}" for n in range(14))
        + "\nreturn",
    ],
    ids=["tail call", "call before a tail call", "floats"],
)
def test_stress_leaves_enough_registers_for_a_call(body, target_named, read_case, findings):
    target, case = target_named("llvm:greedy"), read_case(f"function\nentry(a: i64):\n{body}")
    fitted = target.compiler.fitted(("stress-6",), case.function)
    assert fitted == ("stress-12",)
    assert findings(target, [replace(case, settings=fitted)]) == {}


def test_stress_leaves_the_basic_allocator_room_for_tables(target_named, read_case, findings):
    target = target_named("llvm:basic")
    case = read_case("""function -> v128
        entry(a: i64, p: v128, q: v128):
          cbz.i64 a, join(q), tables
        tables:
          r = tbl4 p, p, q, q, q
          s = tbl4 q, q, q, r, q
          t = tbl4 p, s, p, q, p
          jump join(t)
        join(u: v128):
          v = add.v128 p, u
          return v""")
    stressed = ("stress-8", "verify")
    assert "ran out of registers" in findings(target, [replace(case, settings=stressed)])[0].message
    assert findings(target, [replace(case, settings=target.compiler.fitted(stressed, case.function))]) == {}


def test_stress_leaves_the_greedy_allocator_room_for_tables(target_named, read_case, findings):
    target = target_named("llvm:greedy")
    case = read_case("""function -> i64
        entry(a: v128, b: v128, c: v128, d: v128, e: v128, f: v128):
          p = tbl2 c, e, e
          q = tbl2 e, p, e
          r = tbl4 f, e, d, q, e
          s = add.v128 e, r
          t = lane s, 0
          return t""")
    assert "ran out of registers" in findings(target, [replace(case, settings=("stress-6",))])[0].message
    assert findings(target, [replace(case, settings=target.compiler.fitted(("stress-6",), case.function))]) == {}


def test_an_op_that_a_target_lacks_is_an_error(target_named, read_case):
    with pytest.raises(InputError, match="gcc cannot compile pad"):
        target_named("gcc").check(read_case("function\nentry:\npad 5\nreturn"), Options())


def test_show_has_the_source_and_the_code(target_named, read_case):
    shown = target_named("gcc").show(read_case("function\nentry(a: i64):\ntail_call ext3, a"), Options())
    assert "ext3_vx(v0);" in shown
    assert "\n$ aarch64-linux-gnu-gcc -O2 " in shown
    assert shown.endswith("0  b ext3\n")


def test_llvm_gets_no_group_that_would_pass_for_a_hang(target_named, read_case):
    case = read_case("function -> i64\nentry(a: i64):\ng = spread.i64 a, 3000\nb = gather.i64 g\nreturn b")
    assert target_named("llvm:greedy")._configured(case).function.size < 300

"""The files for a bug report work without regfuzz, and qemu-user is a true second opinion."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from regfuzz.fuzz.compilers import verdicts
from regfuzz.fuzz.compilers.upstream.bundle import write_bundle
from regfuzz.fuzz.compilers.upstream.qemu import Qemu, qemu_program
from regfuzz.fuzz.emulation.emulator import thread_emulator
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.fuzz.target import Options

ACROSS_A_CALL = """function -> i64
entry(a: i64, b: i32, f: f64, q: v128):
  r = call.i64 ext1, b, f, q, a, a, a, a, a, a, a, a, b
  store.i64 r, 16
  p = callee ext5
  call_indirect p, f
  s = xor.i64 a, r
  return s
input 5, 7, 1.5, 0x10000000000000003
"""


def follow_instructions(folder):
    """Run the commands of a README. Returns how the last one ended."""
    text = (folder / "README.md").read_text()
    for command in re.findall(r"^    (.+)", text[text.index("## Compile") :], re.MULTILINE):
        environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        ended = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, env=environment)
    return ended


@pytest.mark.parametrize(
    ("script", "kind", "printed"),
    [
        (r"s/\teor\t/\torr\t/", "wrong-result", "the result is 0x9e3779b97f4a7c15, expected 0x9e3779b97f4a7c10"),
        (r"s/lo12:buffer\+16/lo12:buffer+24/", "wrong-memory", "the buffer at byte 16"),
        (
            r"/bl\text1/s/^/\tmov v1.d[1], xzr\n/",
            "wrong-call",
            "the top half of argument 2 of call 0 is 0, expected 0x1",
        ),
        (r"/Spill|Reload/!s/\bx19\b/x13/g", "wrong-result", "the result is"),
        (r"/^\tret/s/^/\tfmov d12, xzr\n/", "callee-saved-clobbered", "callee-saved d12 is not restored"),
    ],
)
@pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_the_driver_shows_the_wrong_value(script, kind, printed, damaged_llc, read_case, findings, tmp_path):
    target, case = damaged_llc(script), read_case(ACROSS_A_CALL)
    finding = findings(target, [case])[0]
    assert (finding.kind, finding.details[-1]) == (kind, "Confirmed on qemu-user.")
    target.attach(case, Options(), tmp_path / "bug.txt")
    ended = follow_instructions(tmp_path / "bug.upstream")
    assert ended.returncode == 1
    assert printed in ended.stdout


@pytest.mark.parametrize("name", ["llvm:basic", "gcc", "zig"])
@pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_the_driver_accepts_right_code(name, target_named, generated, tmp_path):
    target = target_named(name)
    cases = sorted(generated(target, 12, size=60), key=lambda case: -len(case.outcomes[0].calls))[:2]
    for number, case in enumerate(cases):
        case = replace(case, settings=("llvm",) * (name == "zig"))
        write_bundle(tmp_path / str(number), target.compiler, case, Found("none", "").finding, [], "code")
        assert follow_instructions(tmp_path / str(number)).stdout == "ok\n"


def test_the_wast_driver_holds_the_right_values(target_named, generated, tmp_path):
    target = target_named("cranelift")
    script = "".join(map(target.compiler.format.driver.write, generated(target, 12, size=60)))
    for text, status in (script, 0), (script.replace("i64.xor", "i64.or"), 1):
        (tmp_path / "driver.wast").write_text(text)
        assert subprocess.run(["wasmtime", "wast", tmp_path / "driver.wast"], capture_output=True).returncode == status


def test_explanations_name_the_version_and_the_command(target_named, read_case):
    case = replace(read_case(ACROSS_A_CALL), settings=("stress-6",))
    version, command = target_named("llvm:pbqp").explain(case, Options())
    assert re.match(r"Compiler: LLVM \d+\.", version)
    assert command.endswith("-regalloc=pbqp -stress-regalloc=6 -filetype=obj case.ll -o case.o")


@pytest.mark.needs("qemu-aarch64")
def test_qemu_agrees_with_unicorn_on_right_code(target_named, generated):
    target = target_named("llvm:fast")
    cases = [replace(case, machine=replace(case.machine, reserved=0)) for case in generated(target, 8, size=80)]
    qemu = Qemu(qemu_program())
    for case, compiled in zip(cases, target.compiler.compile(cases, 60), strict=True):
        check_code(compiled.image, case, qemu)


@pytest.mark.needs("qemu-aarch64")
def test_a_fault_of_unicorn_is_not_blamed_on_the_compiler(target_named, read_case, findings, monkeypatch):
    emulator = thread_emulator()
    right = emulator.run
    monkeypatch.setattr(emulator, "run", lambda *args, **kwargs: right(*args, **kwargs)._replace(memory=bytes(4096)))
    finding = findings(target_named("llc-14"), [read_case(ACROSS_A_CALL)])[0]
    assert finding.identity == ("emulators-disagree", "wrong-memory")


@pytest.mark.needs("qemu-aarch64")
def test_what_qemu_cannot_see_is_no_disagreement(damaged_llc, read_case, findings):
    finding = findings(damaged_llc(r"/^\tret/s/^/\tstur xzr, [sp, #-8]\n/"), [read_case(ACROSS_A_CALL)])[0]
    assert finding.kind == "below-sp"
    assert finding.details[-1].startswith("Not confirmed")


def test_without_qemu_a_finding_stands(damaged_llc, read_case, findings, monkeypatch):
    monkeypatch.setattr(verdicts, "qemu_program", lambda: None)
    finding = findings(damaged_llc(r"s/\teor\t/\torr\t/"), [read_case(ACROSS_A_CALL)])[0]
    assert (finding.kind, finding.details) == ("wrong-result", ("Not confirmed: qemu-aarch64 is not installed.",))

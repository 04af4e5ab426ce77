"""`--compiler`: usage errors, crashes, hangs, and damaged code."""

import json
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import Phase, given, seed, settings

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.running.failures import failure_of
from regfuzz.fuzz.compilers.running.processes import Ending
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.compilers import command_target

LLC = 'exec llc-14 -opaque-pointers -filetype=obj "$1" -o "$2"'
INNOCENT = "function -> i64\nentry(a: i64):\n b = addi.i64 a, {}\n return b"
GUILTY = "function -> i64\nentry(a: i64):\n b = popcount a\n return b"


def shell(script):
    return f"sh -c {shlex.quote(script)} sh {{input}} {{output}}"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("no-such-compiler {input} {output}", "cannot run no-such-compiler: No such file"),
        ("llc-14 {input}", "lacks {output}"),
        ("", "lacks {input}"),
        ("llc-14 '{input} {output}", "cannot split"),
        ("llc-14 -filetype=obj {input} -o {output}", r"(?s)on a trivial program.*-opaque-pointers"),
        ("llc-14 -opaque-pointers {input} -o {output}", "not an ELF object"),
        ("true {input} {output}", "wrote no output"),
    ],
)
@pytest.mark.needs("llc-14")
def test_a_command_that_cannot_work_is_refused_at_the_start(command, complaint):
    with pytest.raises(InputError, match=complaint):
        command_target(command, "llvm")


def test_no_shell_sees_the_command(tmp_path):
    with pytest.raises(InputError, match="wrote no output"):
        command_target(f"true {{input}} {{output}} ; touch {tmp_path}/ran $(touch {tmp_path}/ran)", "c")
    assert not list(tmp_path.iterdir())


@pytest.mark.needs("llc-14")
def test_a_batch_takes_one_invocation(tmp_path, read_case, findings):
    target = command_target(shell(f"echo >> {tmp_path}/count; {LLC}"), "llvm")
    assert findings(target, [read_case(INNOCENT.format(n)) for n in range(30)]) == {}
    assert len((tmp_path / "count").read_text()) == 2  # the first is the trivial program


@pytest.mark.needs("llc-14")
def test_a_crash_is_blamed_on_its_case(read_case, findings):
    crash = 'echo "$1:$$: Assertion \\`Reg != 0x$$\' failed." >&2; kill -ABRT $$'
    target = command_target(shell(f'if grep -q ctpop "$1"; then {crash}; fi; {LLC}'), "llvm")
    cases = [read_case(GUILTY + f"\ninput {n}" if n in (2, 5) else INNOCENT.format(n)) for n in range(7)]
    found = findings(target, cases)
    assert list(found) == [2, 5]
    assert found[2].identity == found[5].identity == ("crash", "Assertion `Reg != _' failed.")
    assert "signal 6" in found[2].message
    assert found[2].details[1].startswith("case.ll:")


@pytest.mark.needs("llc-14")
def test_a_crash_that_needs_several_functions_is_not_lost(read_case, findings):
    target = command_target(shell(f'if grep -q subject3 "$1"; then exit 1; fi; {LLC}'), "llvm")
    (finding,) = findings(target, [read_case(INNOCENT.format(n)) for n in range(4)]).values()
    assert finding.message.startswith("only in one file with 3 other functions")


def hanging(folder):
    """The hang is in a grandchild, as with a compiler driver."""
    return shell(f'if grep -q ctpop "$1"; then echo stuck; sleep 600 & echo "$! $1" > {folder}/pid; wait; fi; {LLC}')


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.needs("llc-14")
def test_a_hang_is_a_finding_and_leaves_no_process(tmp_path, read_case, findings):
    target = command_target(hanging(tmp_path), "llvm")
    found = findings(target, [read_case(GUILTY)], Options(timeout=1))
    assert (found[0].kind, found[0].details[1]) == ("hang", "stuck")
    assert eventually(lambda: has_ended((tmp_path / "pid").read_text().split()[0]))
    assert findings(target, [read_case(INNOCENT.format(1))]) == {}


@pytest.mark.needs("llc-14")
def test_nothing_outlives_a_killed_worker(tmp_path):
    program = f"""
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.compilers.running.failures import failure_of
from regfuzz.fuzz.compilers.running.processes import Ending
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.compilers import command_target
target = command_target({hanging(tmp_path)!r}, "llvm")
target.check(target.family.read(significant_lines({GUILTY!r})), Options(timeout=600))"""
    note = tmp_path / "pid"
    with subprocess.Popen([sys.executable, "-c", program]) as worker:
        started = eventually(lambda: note.exists() and note.read_text())
        worker.send_signal(signal.SIGKILL)
    pid, source = started.split()
    assert eventually(lambda: has_ended(pid) and not Path(source).parent.parent.exists())


def test_a_file_cannot_pass_flags(target_named, read_case):
    for name in "llc-14", "gcc", "llvm:greedy":
        with pytest.raises(InputError, match="is not a setting of the target"):
            target_named(name).check(replace(read_case(GUILTY), settings=("-wrapper",)), Options())


def once(pattern, replacement):
    """A sed script that damages the first match in each function."""
    return f"/^subject[0-9]+:/{{x;s/.*/armed/;x}}\n/{pattern}/{{x;/armed/{{s/.*//;x;{replacement};b}};x}}\n"


DAMAGE = {
    "a spill is dropped": (once(r"str\tx[0-9], .*Spill", "d"), None),
    "a reload is dropped": (once(r"ldr\tx[0-9], .*Reload", "d"), None),
    "a spill is too narrow": (once(r"str\tx[0-9], \[sp, #[0-9]{1,3}\].*Spill", r"s/\tx/\tw/"), None),
    "half a vector is reloaded": (once(r"ldr\tq.*Reload", r"s/\tq/\td/"), None),
    "a save is dropped": (once(r"stp\tx20, x19, \[sp, #[0-9]+\] ", "d"), "callee-saved-clobbered"),
    "a vector save is dropped": (once(r"stp\td9, d8, \[sp, #[0-9]+\] ", "d"), "callee-saved-clobbered"),
    "a spill goes below SP too": (once(r"str\tx.*Spill", r"s/$/\n\tstur xzr, [sp, #-8]/"), "below-sp"),
    "SP is not restored": (once(r"^\tret", r"s/^/\tsub sp, sp, #16\n/"), "sp-not-restored"),
    "a value stays in a caller-saved register": (r"/Spill|Reload/!s/\b([xw])19\b/\118/g", None),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_code_is_caught_in_one_batch(damage, damaged_llc, findings):
    script, kind = DAMAGE[damage]
    target = damaged_llc(script)
    cases = []

    @seed(0)
    @settings(max_examples=32, database=None, phases=[Phase.generate], deadline=None)
    @given(target.cases(Options()))
    def collect(case):
        cases.append(case)

    collect()
    kinds = {finding.kind for finding in findings(target, cases).values()}
    assert kinds - {"crash", "emulators-disagree"}
    assert kind is None or kind in kinds


def test_an_undamaged_wrapper_passes_and_mostly_spills(damaged_llc, generated, findings):
    target = damaged_llc("")
    assert findings(target, generated(target, 20, size=140, registers=24)) == {}
    assert target.tally["spilled"] > 10


@pytest.mark.needs("llc-14")
def test_one_slow_batch_is_no_hang(tmp_path, read_case, findings):
    target = command_target(
        shell(f'if grep -q subject1 "$1" && mkdir {tmp_path}/once; then sleep 600; fi; {LLC}'), "llvm"
    )
    assert findings(target, [read_case(INNOCENT.format(n)) for n in range(2)], Options(timeout=2)) == {}


def test_code_that_is_wrong_only_in_a_batch_is_kept(damaged_llc, read_case, findings):
    target = damaged_llc(r"/^subject1:/,$s/\tadd\t/\tsub\t/")
    found = findings(target, [read_case(INNOCENT.format(n)) for n in (5, 6)])
    assert list(found) == [1]
    assert "sub x0, x0, #6" in found[1].details[-2]


def test_a_campaign_catches_one_lost_reload_within_a_minute(damaged_llc, tmp_path):
    command = shlex.join(damaged_llc(once(r"ldr\t.*Reload", "d")).compiler.command((), "{input}", "{output}"))
    options = ["--format", "llvm", "--time", "60s", "--seed", "1", "--jobs", "1", "--exitfirst", "--json"]
    regfuzz = Path(sys.executable).with_name("regfuzz")
    ended = subprocess.run([regfuzz, "run", "--compiler", command, *options], cwd=tmp_path, capture_output=True)
    assert ended.returncode == 1, ended.stderr
    finding = json.loads(ended.stdout)["findings"][0]
    assert finding["instructions"] <= 25
    assert (tmp_path / finding["reproducer"]).with_suffix(".upstream").joinpath("driver.c").exists()


def test_crashes_in_different_passes_are_different_findings():
    logs = [
        f"during RTL pass: {name}\ncase.c:1:1: internal compiler error: Segmentation fault" for name in ("ira", "cse")
    ]
    assert [failure_of(Ending(1, log), 10).finding.cause[-12:] for log in logs] == ["fault in ira", "fault in cse"]

"""The answers of emitters and JITs are judged."""

import json

import pytest

from regfuzz.allocator.machine.text import format_machine
from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.api import IN, OUT, Macro, judge
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.external.compiler import JitCommand
from regfuzz.fuzz.external.emitter import EmitterCommand
from regfuzz.fuzz.own.machine_file import read_machine_file
from regfuzz.fuzz.own.macros import declaring, with_own_macros
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.scratch.families import CALL_TREES

MACROS = {"mov": {}, "set": {}, "add": {}, "swap": {"int": 1}}
GREETING = json.dumps({"version": 1, "macros": MACROS, "controls": ["borrow"]})
SWAP = "mov x16, x0; mov x0, x1; mov x1, x16; ret"
STEP = {"offset": 0, "action": "step", "hold": 1}


def code(text):
    return assemble(text.split("; ")).hex()


def tree(text):
    return CALL_TREES.read(significant_lines(text))


def event(offset, action, register="x16"):
    return {"offset": offset, "action": action, "register": register, "hold": 1}


@pytest.mark.parametrize(
    ("assembly", "events", "kind", "message"),
    [
        (SWAP, [], None, ""),
        (SWAP, [STEP, event(0, "borrow"), event(12, "return")], None, ""),
        ("mov x0, x1; mov x1, x0; ret", [], "wrong-result", "x1 should end as"),
        (SWAP.replace("x16", "x9"), [], "bystander-clobbered", "x9 is no scratch register"),
        (SWAP, [STEP, event(0, "borrow"), event(8, "return")], "use-after-release", "reads x16"),
        (SWAP, [STEP, event(0, "borrow")], "leaked-register", "x16 is never returned"),
        (SWAP, [event(8, "borrow"), event(4, "return")], "malformed", "events[1] of the answer comes after an event"),
        (SWAP, [event(0, "return")], "malformed", "hold 1 has not borrowed that"),
        (SWAP, [event(2, "borrow")], "malformed", "is 2, not a multiple of 4"),
    ],
)
def test_an_emitter_s_code_and_events(command, assembly, events, kind, message):
    target = EmitterCommand(command(f"say(code={code(assembly)!r}, events={events})", GREETING))
    finding = judge(target, tree("scratch x16\nswap x0, x1"))
    assert (finding and finding.kind) == kind
    assert finding is None or message in finding.message


def test_a_temporary_needs_no_name_in_its_events(command):
    events = [STEP, event(0, "borrow"), STEP | {"hold": 2}, STEP | {"offset": 4, "hold": 3}, event(8, "return")]
    target = EmitterCommand(command(f"say(code={code('mov x16, x1; mov x0, x16; ret')!r}, events={events})", GREETING))
    assert judge(target, tree("borrow t0 {\nmov t0, x1\nmov x0, t0\n}")) is None


def test_an_emitter_may_refuse_only_where_its_needs_do_not_fit(command):
    target = EmitterCommand(command("say(refused='none left')", GREETING))
    assert judge(target, tree("scratch x16\nborrow t0 {\nswap x0, x1\n}")) is None
    assert judge(target, tree("scratch x16\nswap x0, x1")).kind == "needless-exhaustion"
    with pytest.raises(InputError, match="does not declare `rem`"):
        judge(target, tree("rem x0, x1, x2"))


def test_an_emitter_with_a_macro_of_its_own(command, regfuzz, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from regfuzz.fuzz.api import IN, OUT, Macro\nMACROS = {'twice': Macro((OUT, IN), lambda memory, a: 2 * a)}\n"
    )
    greeting = json.dumps({"version": 1, "macros": MACROS | {"twice": {}}, "controls": []})
    emitter = command(f"say(code={code('lsl x0, x1, #1; ret')!r})", greeting)
    macros = with_own_macros({"twice": Macro((OUT, IN), lambda memory, a: 2 * a)})
    right = tree("mov x0, x1")
    right = declaring(macros, right._replace(steps=(right.steps[0]._replace(op="twice"),)))
    (tmp_path / "right.rf").write_text(f"case call-tree\n{CALL_TREES.write(right)}")
    (tmp_path / "wrong.rf").write_text(f"case call-tree\n{CALL_TREES.write(right)}".replace("x0, x1", "x0, x2"))
    options = "--emitter-command", emitter, "--macros", "mine.py:MACROS"
    verdicts = regfuzz.json("replay", "right.rf", "wrong.rf", *options, status=1)
    assert [(each["reproducer"], each["kind"]) for each in verdicts["findings"]] == [("wrong.rf", "wrong-result")]


@pytest.mark.parametrize(
    ("assembly", "entry", "kind"),
    [
        ("mov x6, x5; ret", 0, None),
        ("brk #0; mov x6, x5; mov x20, #0; ret", 4, None),
        ("brk #0; mov x6, x5; ret", 0, "fault"),
        ("mov x0, x5; ret", 0, "wrong-result"),
        ("mov x6, x5; mov x9, #0; ret", 0, "callee-saved-clobbered"),
        ("mov x6, x5; mov x0, x27; mov x27, #0; mov x27, x0; ret", 0, "reserved-written"),
        ("ret", 4, "malformed"),
    ],
)
def test_a_jit_s_code_runs_under_its_own_convention(command, tmp_path, assembly, entry, kind):
    (path := tmp_path / "machine.toml").write_text(
        'pinned = "x27"\ncallee-saved = "x9"\narguments = "x5"\nresults = "x6"'
    )
    machine = read_machine_file(path)
    case = PROGRAMS.read(significant_lines(f"{format_machine(machine)}\nfunction -> i64\nentry(a: i64):\nreturn a"))
    finding = judge(JitCommand(command(f"say(code={code(assembly)!r}, entry={entry})"), machine), case)
    assert (finding and finding.kind) == kind

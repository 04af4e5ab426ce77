"""Each reader accepts any bytes, or says what is wrong. benchmarks/readers.py runs the checks under atheris."""

import json
import re
import subprocess
from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.compilers.loading import elf
from regfuzz.fuzz.report import write_reports
from regfuzz.fuzz.reproducer import read_reproducer, reproducer_paths

PROGRAM = """\
regfuzz 1
target linear-scan
via --allocator a%20b.py:f
case program
finding lost-value
machine int x0-x3 vector q0-q3 scratch x16 reserved x18 convention preserve-all red-zone 16 results x1 q1
settings o2
function -> i64
locals 32
entry(n: i64, w: i32, f: f64, v7: v128):
  half = const.f64 0.5
  group = spread.i64 n, 3
  p = callee ext1
  r = call_indirect.f64 p, half, f, v7
  low, high = mulwide n, n
  store.v128 v7, 0x10
  switch w, loop(n), done, done
loop(i: i64):
  next = addi.i64 i, -1
  cmpi.i64 next, 0
  exit_if.i64 lt, high
  branch eq, done, loop(next)
done:
  total = gather.i64 group
  return total
input 3, 0, -1.5, 0xffffffffffffffff0
memory 8 00ff
"""
CALL_TREE = """\
case call-tree
scratch x16 x17 q31
features multiply-add
distance 0x1000
macro mine out, in, 0..63
input x0=5 q1=0x10
claim t1, x17 {
  mine t1, x0, 7
  release t1
}
loop t0, 2 {
  if x1, 3 {
    swap x0, x1
  } else {
    save x2 {
      lend t0 {
        popcount x0, x1
      }
    }
  }
}
block {
  attempt {
    leave x0, 1
    fail
  } else {
    difference x0, x1, x2
  }
}
"""
HISTORY = """\
case history
pool x16 w17 q31
borrow a; enter a
move b a
repeat 3: borrow c; release c
claim d ip1
lend b d
end
assign b d
"""
FINDING = {"target": "t", "kind": "k", "cause": "", "message": "m", "reproducer": "a.rf", "status": "new", "count": 2}
RECORD = {
    "regfuzz": 1, "name": "r", "seed": 1, "shard": [1, 2], "jobs": 1, "started": 1e9, "seconds": 9.5,
    "state": "finished", "instructions": 900, "findings": [FINDING | {"seconds": 1.5, "instructions": 3}],
    "targets": {"t": {"cases": 9, "tally": {"a": 1}, "surveyed": 5, "reached": {"Ops": {"add": 4}}, "branches": 2}},
    "timeline": [{"seconds": 1.0, "cases": 2, "coverage": 7}],
}  # fmt: skip
ASSEMBLY = """\
.global subject0
subject0: adrp x0, :got:datum; ldr x0, [x0, :got_lo12:datum]; bl memcpy; ret
.size subject0, . - subject0
.data
datum: .quad subject0
"""


def check_reproducer(content, folder):
    path = folder / "a.rf"
    path.write_bytes(content)
    try:
        _, family, case, *_ = read_reproducer(path)
    except InputError as error:
        assert re.match(rf"{re.escape(str(path))}:\d+: \S", str(error))
        assert str(error).isprintable()
        assert len(str(error)) < 25_000
        return False
    assert family.read(significant_lines(family.write(case))) == case
    return True


def check_record(content, folder):
    (folder / "runs").mkdir(exist_ok=True)
    (folder / "runs/r.json").write_bytes(content)
    try:
        written = write_reports([folder], folder)
    except InputError as error:
        assert "r.json" in str(error)
        return False
    json.loads(written.json.read_text(), parse_constant=pytest.fail)
    return True


def check_object(content, _folder):
    try:
        linked = elf.LinkedObject(content)
        extent = linked.extent("subject0")
    except InputError as error:
        assert "the compiler's output" in str(error)
        return False
    assert 0 <= extent.start <= extent.stop <= len(linked.code) <= elf.CODE_BYTES
    return True


@cache
def sample(name, folder):
    if name == "object":
        subprocess.run(["aarch64-linux-gnu-as", "-o", folder / "a.o"], input=ASSEMBLY, text=True, check=True)
        return (folder / "a.o").read_bytes()
    return {"program": PROGRAM, "call-tree": CALL_TREE, "history": HISTORY, "record": json.dumps(RECORD)}[name].encode()


CHECKS = dict.fromkeys(["program", "call-tree", "history"], check_reproducer) | {
    "record": check_record,
    "object": check_object,
}
ODD_WORDS = [
    "", "\n", "-1", "0", "1e999", "NaN", "1e300", "-0.0", "9" * 400, "0x", "\x00", "\x1b[2J", "İ", "²", "٣", "%ff", "{",
    "}", "(", "null", "[]", "true", '"\\ud800"', "v999999", "x" * 5000,
]  # fmt: skip


@st.composite
def with_words_changed(draw, content):
    words = re.findall(r'"[^"]*"|[\w.+-]+|\s+|.', content.decode())
    solid = [index for index, word in enumerate(words) if word != " "]
    for _ in range(draw(st.integers(1, 2))):
        words[draw(st.sampled_from(solid))] = draw(st.sampled_from(ODD_WORDS) | st.sampled_from(tuple(words)))
    return "".join(words).encode()


@st.composite
def with_bytes_changed(draw, content):
    changed = bytearray(content)
    for _ in range(draw(st.integers(1, 4))):
        changed[draw(st.sampled_from(range(len(content))))] = draw(st.sampled_from([0, 1, 2, 4, 9, 0x7F, 0x80, 0xFF]))
    return bytes(changed)


@pytest.mark.parametrize("name", CHECKS)
def test_a_damaged_file_is_read_or_refused_clearly(name, tmp_path, need):
    if name == "object":
        need("aarch64-linux-gnu-as")
    content = sample(name, tmp_path)
    assert CHECKS[name](content, tmp_path)
    cut = st.sampled_from(range(len(content))).map(lambda length: content[:length])
    damage = with_bytes_changed(content) if name == "object" else with_words_changed(content)

    @settings(max_examples=300, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.one_of(damage, damage.map(bytes), with_bytes_changed(content), cut))
    def check(damaged):
        CHECKS[name](damaged, tmp_path)

    check()


def test_no_odd_value_in_a_record_ends_in_a_traceback(tmp_path):
    text = json.dumps(RECORD)
    odd = "-1", "0", "1e-320", "NaN", "1e300", "9" * 400, "9" * 5000
    names = '"\\ud800.rf"', '"\\u0000.rf"', f'"{"é" * 200}.rf"', '".rf"', '"../a.rf"'
    for match in re.finditer(r'"a\.rf"|(?<=[ \[])[\d.]+', text):
        for value in names if match[0] == '"a.rf"' else odd:
            check_record((text[: match.start()] + value + text[match.end() :]).encode(), tmp_path)


@pytest.mark.needs("aarch64-linux-gnu-as")
def test_no_field_of_an_object_s_tables_leads_outside_it(tmp_path):
    content = sample("object", tmp_path)
    for at in range(16, len(content), 4):
        check_object(content[:at] + b"\xff\xff\xff\xff" + content[at + 4 :], tmp_path)


def read(tmp_path, text):
    (tmp_path / "a.rf").write_bytes(text.encode())
    return read_reproducer(tmp_path / "a.rf").case


@pytest.mark.parametrize("text", [PROGRAM, CALL_TREE, HISTORY], ids=["program", "call-tree", "history"])
def test_a_file_as_people_type_it_reads_like_a_clean_one(tmp_path, text):
    clean = read(tmp_path, text)
    for end in "\r\n", "\r", " \t\n\n", " # form\ffeed, line\u2028separator\n":
        assert read(tmp_path, text.replace("\n", end)) == clean
    for space in "\t", "   ", "\xa0":
        assert read(tmp_path, "\ufeff" + text.upper().replace(" ", space).rstrip()) == clean


COUNTDOWN = "function\nentry(n: i64):\njump l(n)\nl(i: i64):\nj = addi.i64 i, -1\ncbz.i64 j, e, l(j)\ne:\nreturn\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (PROGRAM.replace("0.5", "0.5 // a half"), r":11: .*; a comment starts with #"),
        (PROGRAM.replace("half = ", "half\u200b = "), r":11: 'half\\u200b' is not a name"),
        (PROGRAM + PROGRAM, r":28: `regfuzz` belongs at the top of the file"),
        (HISTORY.removeprefix("case history"), r":2: .* start with `case call-tree` or `case history`"),
        (PROGRAM + "memory 0 00\n" * 600, r":539: an input has at most 512 `memory` lines"),
        ("function " + "a" * 4_000_000, r":1: the line is longer than the limit"),
        ("case call-tree\n" + "block {\n" * 1000 + "}\n" * 1000, r":50: a tree is at most 48 levels deep"),
        ("case call-tree\n" + "swap x0, x1\n" * 6000, r":5002: a tree has at most 5000 steps"),
        ("case call-tree\n" + "".join(f"macro m{n}\n" for n in range(1100)), r":1002: .* at most 1000 macros"),
    ],
    ids=range(9),
)
def test_a_slip_or_an_excess_is_explained_at_its_line(tmp_path, text, error):
    with pytest.raises(InputError, match=error):
        read(tmp_path, text)


def test_many_long_inputs_are_refused_together(tmp_path, monkeypatch):
    monkeypatch.setattr("regfuzz.fuzz.programs.family.MAX_STEPS", 1000)
    read(tmp_path, COUNTDOWN + "input 400\n" * 2)
    with pytest.raises(InputError, match=":1: the inputs together run more than 2000 instructions"):
        read(tmp_path, COUNTDOWN + "input 400\n" * 3)


def test_a_folder_s_hidden_files_are_not_reproducers(tmp_path):
    for name in "a.rf", "B.RF", "._a.rf", ".#a.rf":
        (tmp_path / name).touch()
    assert [path.name for path in reproducer_paths([tmp_path])] == ["B.RF", "a.rf"]

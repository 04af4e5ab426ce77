import os
import random
import re

import pytest

from regfuzz.allocator.ir.parser import parse_function
from regfuzz.allocator.ir.printer import format_function
from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case

TEXT = """\
machine int x0-x3 vector q0 q1 scratch none reserved x18
function -> i64
block0(v0: i64, v1: f64):
  v2 = addi.i64 v0, -1
  cmp.i64 v0, v2
  branch lo, block1(v2), block2
block1(v3: i64):
  return v3
block2:
  v4 = call.i64 ext1, v1
  jump block1(v4)
input 5, 0.5
memory 8 00ff
"""


def read(text):
    return PROGRAMS.read(significant_lines(text, "case.txt"))


def generated(seed, size=None):
    return decode_case(random.Random(seed).randbytes(TAPE_BYTES), Request(size=size))


def test_generated_cases_survive_a_round_trip():
    for seed in range(60):
        case = generated(seed)
        assert read(PROGRAMS.write(case)) == case


def test_written_text_survives_a_round_trip():
    assert PROGRAMS.write(read(TEXT)) == TEXT
    named = (
        "function -> i64\nentry(count: i64, v7: i64):\n  jump done\ndone:\n  sum = add.i64 count, v7\n  return sum\n"
    )
    assert format_function(parse_function(named)) == named


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\n", "  # a note\n\n"),
        lambda text: text.replace(", ", ",").replace(" = ", "=").replace(": ", ":").rstrip(),
        str.upper,
    ],
    ids=["crlf", "bom", "tabs", "comments", "tight", "upper"],
)
def test_a_file_as_people_save_it(save):
    assert read(save(TEXT)) == read(TEXT)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("x0-x3", "x0-x99", 1, "'x99' is not a location"),
        ("x0-x3", "x0", 1, "cmp.i64 in block0 needs 2 integer registers"),
        ("function -> i64", "function -> i65", 2, "'i65' is not a type"),
        ("function -> i64", "func", 2, "expected `function`"),
        ("v1: f64", "v1 f64", 3, "expected a parameter"),
        ("addi.i64", "addi", 4, "unknown op 'addi'; did you mean addi.i32 or addi.i64?"),
        ("v0, -1", "v0", 4, "takes 2 operands"),
        ("v0, -1", "v0, one", 4, "expected a number, got 'one'"),
        ("v0, -1", "v0, 0x10000000000000000", 4, "out of range"),
        ("v0, -1", "v1, -1", 4, "addi.i64 takes (i64), not (f64)"),
        ("v0, -1", "v2, -1", 4, "v2 is not defined on every path"),
        ("v2 = addi", "v0 = addi", 4, "v0 is defined twice"),
        ("v2 = addi", "addi", 4, "has 1 results, not 0"),
        ("cmp.i64 v0, v2", "cmp.i64 v0, v9", 5, "'v9' is not a defined value"),
        ("cmp.i64 v0, v2", "return v0", 5, "must be the last instruction"),
        ("cmp.i64 v0, v2", "call ext0", 6, "needs the flags of one compare"),
        ("branch lo", "branch less", 6, "expected one of eq, ne"),
        ("block1(v2)", "block1", 6, "block1 takes (i64), not ()"),
        ("block1(v2)", "block7(v2)", 6, "is not a defined block"),
        ("block1(v2)", "block0(v0, v1)", 6, "other than the entry"),
        ("return v3", "return v4", 8, "v4 is not defined on every path"),
        ("return v3", "return", 8, "return takes (i64), not ()"),
        ("return v3", "v5 = neg.i64 v3", 8, "must end in a branch or return"),
        ("return v3", "jump block1(v3)", 2, "still running"),
        ("block1(v2), block2", "block1(v2), block1(v0)", 9, "no path leads to this block"),
        ("input 5, 0.5", "input 5", 12, "takes 2 arguments, not 1"),
        ("input 5, 0.5", "input 5, half", 12, "expected an f64"),
        ("input 5, 0.5", "machine", 12, "given twice"),
        ("8 00ff", "4095 00ff", 13, "out of range"),
        ("8 00ff", "8 0", 13, "two hexadecimal digits"),
    ],
)
def test_an_error_names_file_line_and_cause(old, new, line, cause, monkeypatch):
    monkeypatch.setattr("regfuzz.fuzz.programs.family.MAX_STEPS", 1000)
    assert old in TEXT
    with pytest.raises(InputError, match=rf"^case\.txt:{line}: .*{re.escape(cause)}"):
        read(TEXT.replace(old, new, 1))


def test_garbage_gives_a_located_error_or_a_case(monkeypatch):
    monkeypatch.setattr("regfuzz.fuzz.programs.family.MAX_STEPS", 1000)
    rng = random.Random(0)
    texts = [TEXT, *(PROGRAMS.write(generated(seed, 10)) for seed in range(30))]
    split = [re.findall(r"[\w.]+|[^\w.]", text) for text in texts]
    odd = [
        "\0",
        "²",
        "٣",
        "İ",
        "9" * 5000,
        "-",
        "0x",
        "nan",
        "v999999",
        "locals",
        "settings",
        "red-zone",
        "pad",
        "ptr",
        "",
    ]
    odd += ["spread.i64", "gather.i64", "(", ")", ":", "=", ",", "\n", "memory", "input", "arguments", "results"]
    accepted = 0
    for _ in range(int(os.environ.get("REGFUZZ_GARBAGE_FILES", "1500"))):
        words = rng.choice(split).copy()
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(words) + 1)
            words[at : at + rng.choice([0, 1, 1, 1, 3, 30])] = [rng.choice(rng.choice([odd, rng.choice(split)]))]
        try:
            if lines := significant_lines("".join(words), "case.txt"):
                case = PROGRAMS.read(lines)
                assert PROGRAMS.write(read(PROGRAMS.write(case))) == PROGRAMS.write(case)
                accepted += 1
        except InputError as error:
            assert re.match(r"case\.txt:\d+: ", str(error))
    assert accepted > 10

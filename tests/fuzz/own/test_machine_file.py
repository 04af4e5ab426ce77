import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regfuzz.allocator.machine.text import KEYS, format_machine, read_machine
from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.own.machine_file import read_machine_file

EXAMPLE = (Path(__file__).parents[3] / "examples" / "jit" / "machine.toml").read_text()


def read(folder, content):
    (path := folder / "machine.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_machine_file(path)


def test_every_key_reaches_the_machine(tmp_path):
    assert format_machine(read(tmp_path, f"{EXAMPLE}saved-vector-bytes = 16\nred-zone = 128\n")) == (
        "machine int x0-x7 x19-x22 vector q0-q7 scratch x16 x17 reserved x18 x27 x28 callee-saved x19-x22 x29 "
        "arguments x4-x7 q0-q3 results x4 q0 saved-vector-bytes 16 red-zone 128"
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n\t").rstrip(),
        lambda text: text.replace(" = ", "\t=\t").replace("callee-saved", "callee_saved"),
        lambda text: text.replace('", "', ", ").replace("x0-x7", "x0 - x7").replace("q0-q7", "v0-v7"),
        lambda text: text.replace('["', '[\n  "').replace('"]', '",\n]'),
        lambda text: text.replace('["x4", "q0"]', '["x4", "x5", "q0", "q1"]'),
        str.upper,
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, edit):
    assert read(tmp_path, edit(EXAMPLE)) == read(tmp_path, EXAMPLE)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('pined = "x28"', "'pined' is not a key: expected some of allocatable, pinned"),
        ("pinned = [x28]", "this is not TOML"),
        ('pinned = "w28"', "'w28' is not a location"),
        ('pinned = "x0"', "x0 passes arguments, so it cannot be scratch or pinned"),
        ('allocatable = ["x0", "x1", "x16"]', "x16 is listed twice"),
        ('allocatable = ["x0"]', "at least 2 integer registers"),
        ('pinned = [["x28"]]', "or a list of words"),
        ('convention = "swift"', "expected one of aapcs64"),
        ("red-zone = 100", "a multiple of 16 from 0 to 512"),
        ('Scratch = "x17"', "scratch is given twice"),
    ],
)
def test_an_error_names_file_line_and_cause(tmp_path, line, message, newline):
    with pytest.raises(InputError, match=rf"machine\.toml:3: .*{re.escape(message)}"):
        read(tmp_path, f'\ufeff# ours\nscratch = "x16"\n{line}\nsaved-vector-bytes = 8\n'.replace("\n", newline))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EXAMPLE.encode("utf-16"), "save the file as UTF-8"),
        (b"#" * 70_000, "larger than the limit of 64 KB"),
        (b"pinned = " + b"[" * 30_000, "nested"),
        (b"red-zone = " + b"9" * 9000, "machine.toml:1: "),
        (b"red-zone = 0x" + b"9" * 9000, "machine.toml:1: red-zone takes a"),
        ("".join(f"key{n} = 1\n" for n in range(5000)), "machine.toml:1: 'key0' is not a key"),
    ],
    ids=range(6),
)
def test_limits(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


words = st.sampled_from(
    ["x0", "x1-x9", "X30", "q0-q31", "v8", "fp", "none", "x9-x1", "in0", "-", "", "preserve-all", "²"]
)
values = st.one_of(words.map(repr), st.lists(words, max_size=4).map(repr), st.integers().map(str), st.text(max_size=6))
keys = st.sampled_from([*KEYS, "allocatable", "pinned", "a.b", '""', "[table]\nx"])
files = st.lists(st.builds("{} = {}\n".format, keys, values), max_size=4).map("".join)
spliced = st.builds(
    lambda at, junk: EXAMPLE.encode()[:at] + junk + EXAMPLE.encode()[at + 1 :],
    st.integers(0, 330),
    st.binary(max_size=3),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(files | spliced)
def test_any_file_is_a_machine_or_a_clear_error(tmp_path, content):
    try:
        machine = read(tmp_path, content)
    except InputError as error:
        assert re.fullmatch(r".*machine\.toml:\d+: .{10,300}", str(error))
    else:
        assert read_machine(*significant_lines(format_machine(machine))) == machine

import pytest

SUM = """\
machine int x0 x1
function -> i64
entry(n: i64, seed: i64):
  one = const.i64 1
  jump loop(n, seed)
loop(i: i64, sum: i64):
  low, high = mulwide sum, i
  mixed = xor.i64 low, seed
  total = add.i64 mixed, high
  next = sub.i64 i, one
  cbz.i64 next, done, loop(next, total)
done:
  return total
input 5, 7
"""


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "sum.rf"
    path.write_text(SUM)
    return path


def test_a_hand_written_program_is_judged_on_each_allocator(regfuzz, program):
    assert regfuzz("replay", program, status=0).stdout.count("passes") == 3


def test_a_file_as_people_save_it_reads_like_a_clean_one(regfuzz, program):
    clean = regfuzz("show", "--target", "linear-scan", program, status=0).stdout
    program.write_bytes(SUM.upper().replace("  ", "\t").replace("\n", " \r\n\r\n").encode("utf-8-sig"))
    assert regfuzz("show", "--target", "linear-scan", program, status=0).stdout == clean
    assert "total = add.i64 mixed, high" in clean
    assert "umulh x1, x2, x1" in clean


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (SUM.replace("low, seed", "low, sead").encode(), "sum.rf:8: 'sead' is not a defined value"),
        (SUM.replace("x0 x1", "x0").encode(), "sum.rf:1: xor.i64 in loop needs 2 integer registers"),
        (SUM.replace("5, 7", "5").encode(), "sum.rf:14: the function takes 2 arguments"),
        (b"regfuzz 2\n" + SUM.encode(), "sum.rf:1: format 2 is newer"),
        (b"target nothing\n" + SUM.encode(), "sum.rf:1: 'nothing' is not a target"),
        (b"\n\n\xff\xfe", "sum.rf:3: this is not UTF-8"),
        (b"", "sum.rf:1: the file holds no case"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_hides_no_other(regfuzz, program, content, error):
    program.with_name("then.rf").write_text(SUM)
    program.write_bytes(content)
    done = regfuzz("replay", program.parent, status=2)
    assert error in done.stderr
    assert "then.rf: passes" in done.stdout


def test_a_file_never_loads_the_code_that_it_names(regfuzz, program, tmp_path):
    (tmp_path / "mine.py").write_text("open('loaded', 'w')")
    program.write_text("target mine.py:allocate\nvia --allocator mine.py:allocate\n" + SUM)
    for command in "replay", "shrink", "show":
        assert "--allocator mine.py:allocate" in regfuzz(command, program, status=2).stderr
    assert not (tmp_path / "loaded").exists()


def test_shrink_reduces_a_hand_written_file_and_leaves_it_alone(regfuzz, program):
    fault = "--fault", "liveness-single-pass"
    program.write_text("target linear-scan\n" + SUM.replace("  next = sub", "  jump on\non:\n  next = sub"))
    before = program.read_text()
    regfuzz(*fault, "shrink", program, status=1)
    reduced = program.with_name("sum.min.rf")
    assert program.read_text() == before
    assert len(reduced.read_text().partition("#")[0].split()) < len(before.split())
    regfuzz(*fault, "replay", reduced, status=1)
    assert "nothing to reduce" in regfuzz("shrink", reduced, status=0).stdout

import pytest

PROGRAM = "function\nentry:\nreturn\n"
SPILLING = "machine int x0\nfunction -> i64\nentry(a: i64):\ncall ext0\nreturn a\n"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("run --jobs auto", "not a whole number from 1 to 1024"),
        ("run --cases 10,000", "from 1 up, in plain digits"),
        ("run linear-scan", "takes no argument, and the options --time, "),
        ("replay a.rf --regs 3", "takes PATH..., and the options --json, --target, "),
        ("replay a.rf --fault dropped-spill", "regfuzz --fault NAME replay"),
        ("replay a.rf --target linear-scan,pool", "Give --target once for each"),
        ("replay a.rf --target pool", "the target pool takes a call-tree or a history, not a program"),
        ("show a.rf --target emitter", "the target emitter takes a call-tree, not a program"),
        (
            "--fault frame-size-misaligned shrink b.rf --out a.rf/inside",
            "a.rf/inside: a file is where a folder is needed",
        ),
    ],
)
def test_a_wrong_option_says_what_would_be_right(regfuzz, tmp_path, arguments, remedy):
    (tmp_path / "a.rf").write_text(PROGRAM)
    (tmp_path / "b.rf").write_text(SPILLING)
    assert remedy in regfuzz(*arguments.split(), status=2).stderr


def test_a_tree_with_no_target_is_judged_on_those_that_take_it(regfuzz, tmp_path):
    (tmp_path / "a.rf").write_text("case call-tree\nclaim t0, x16 {\n}\n")
    assert regfuzz("replay", "a.rf", status=0).stdout == "a.rf: passes on emitter\n"
    assert "takes no call tree with `claim`" in regfuzz("replay", "a.rf", "--target", "pool", status=2).stderr

"""The code and the output in docs/scratch-*.md are real."""

import re
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings

from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.families import CALL_TREES, HISTORIES
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.scratch import EmitterTarget, pool_targets


def blocks(page, language):
    text = (Path(__file__).parents[3] / "docs" / f"scratch-{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_python(page):
    module = {}
    exec("\n".join(blocks(page, "python")), module)
    return module


def words(text):
    return re.sub(r"\.py:\d+", "", text).split()


def test_the_reference_examples():
    assert run_python("pool")["pool"].available() == 2
    assert "TestPool" in run_python("fuzzing")
    pool_targets()[0].check(HISTORIES.read(significant_lines(*blocks("fuzzing", "history"))), Options())
    EmitterTarget().check(CALL_TREES.read(significant_lines(*blocks("fuzzing", "tree"))), Options())


def test_the_way_from_a_clobber_to_the_fix():
    page = run_python("clobbered")

    @settings(derandomize=True, database=None, deadline=None, max_examples=1000, phases=[Phase.generate])
    @given(page["call_trees"]())
    def seeded(tree):
        page["test_my_macros"].hypothesis.inner_test(tree)

    with pytest.raises(Found):
        seeded()
    tree = CALL_TREES.read(significant_lines(*blocks("clobbered", "tree")))
    with pytest.raises(Found) as raised:
        page["target"].check(tree, Options())
    assert words(str(raised.value)) == words(*blocks("clobbered", "message"))
    assert words(page["target"].show(tree, Options())) == words(*blocks("clobbered", "show"))
    EmitterTarget("fixed", page["Fixed"]).check(tree, Options())

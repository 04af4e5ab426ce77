import re
from pathlib import Path

import pytest

from regfuzz.fuzz import api
from regfuzz.fuzz.own.support import PREREQUISITES
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.fuzz.targets.selection import Selection

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("option", "reference"), [("allocator", "allocators/in_memory.py:allocate"), ("emitter", "macros/tagged.py:Tagged")]
)
def test_the_python_examples_are_right(option, reference):
    (target,) = Selection(**{option: f"{ROOT}/examples/{reference}"}).given()
    for case in draw_batch(api.cases_for(target, size=25), 1, 60):
        api.verify(target, case)


def test_the_reference_has_every_name_and_feature():
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("python-api.md", "tutorials/macros.md"))
    assert [name for name in api.__all__ if not re.search(rf"\b{name}\b", pages)] == []
    rows = re.findall(r"(?m)^\| `([a-z0-9-]+)` \|.*\|(.*)\|$", pages.partition("## Features")[2].partition("##")[0])
    assert {feature: set(re.findall("`(.*?)`", needs)) for feature, needs in rows} == {
        feature: PREREQUISITES.get(feature, set()) for feature in api.FEATURES
    }

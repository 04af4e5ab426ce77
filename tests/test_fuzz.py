"""regfuzz on its own targets. Under xdist each worker takes a share of every test's cases.

pytest -n auto tests/test_fuzz.py                                        a few seeded cases
pytest -n auto tests/test_fuzz.py --hypothesis-profile=regfuzz-ci        for a pull request
pytest -n auto tests/test_fuzz.py --hypothesis-profile=regfuzz-nightly
"""

import pytest

from regfuzz.fuzz.pytest_plugin import regfuzz  # noqa: F401 - in the other tests this name is the command
from regfuzz.fuzz.pytest_support.profiles import cases_of_profile

ALLOCATORS = "linear-scan", "graph-coloring", "ssa-spill"
LARGE = 1000
"""Instructions. A case of this size costs about as much as 25 others."""


@pytest.fixture
def fuzz(regfuzz, request, monkeypatch):  # noqa: F811
    """Only the nightly profile tries new cases, so that no change fails for a bug that it did not bring."""
    options = request.config.option
    if options.regfuzz_seed is None and options.hypothesis_profile != "regfuzz-nightly":
        monkeypatch.setattr(options, "regfuzz_seed", 1)
    return regfuzz


@pytest.mark.parametrize("target", [*ALLOCATORS, "pool", "emitter"])
def test_no_case_fails(fuzz, target):
    assert fuzz(target=target).cases


@pytest.mark.parametrize("target", ALLOCATORS)
def test_no_large_function_fails(fuzz, target):
    assert fuzz(target=target, size=LARGE, cases=max(cases_of_profile() // 100, 1)).cases

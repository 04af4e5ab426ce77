"""pytest's hooks. Every pytest run loads this file, so it imports the rest of regfuzz only when that is used."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from regfuzz.fuzz.pytest_support.fuzzing import Fuzzer

_SHARD = "regfuzz_shard"


def _duration(text: str) -> float:
    from regfuzz.fuzz.cli.options import seconds_of

    try:
        return seconds_of(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("regfuzz")
    group.addoption("--regfuzz-time", type=_duration, metavar="TIME", help="Fuzz each test for 90s, 10m, 8h, ...")
    group.addoption("--regfuzz-seed", type=int, metavar="N", help="The same seed gives the same cases.")
    group.addoption("--regfuzz-out", metavar="DIR", help="The folder for reproducers. Default: reports/runs.")
    meaning = "A target of your own for .rf files, as `regfuzz replay` takes it: '--allocator FILE.py:NAME'."
    group.addoption("--regfuzz-target", action="append", default=[], metavar="OPTIONS", help=f"{meaning} Repeatable.")
    parser.addini("regfuzz_targets", f"{meaning} One to a line.", type="linelist")


@pytest.hookimpl(tryfirst=True)  # before Hypothesis's plugin loads the profile
def pytest_configure(config: pytest.Config) -> None:
    if (config.getoption("--hypothesis-profile", None) or "").startswith("regfuzz-"):
        from regfuzz.fuzz.pytest_support.profiles import register_profiles

        register_profiles()


def _output_folder(config: pytest.Config) -> Path:
    given: str | None = config.getoption("--regfuzz-out")
    return config.invocation_params.dir / given if given else config.rootpath / "reports" / "runs"


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """A new finding is no regression test until someone moves it."""
    return (collection_path.name == "runs" and collection_path == config.rootpath / "reports" / "runs") or None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".rf":
        return None
    from regfuzz.fuzz.pytest_support.regressions import ReproducerFile

    return ReproducerFile.from_parent(parent, path=file_path)


def _shards(config: pytest.Config) -> int:
    return int(getattr(config, "workerinput", {}).get("workercount", 1))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _SHARD in metafunc.fixturenames and (count := _shards(metafunc.config)) > 1:
        metafunc.parametrize(_SHARD, range(count), ids="shard{}".format, scope="session")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """xdist gives neighbouring tests to one worker, so the shards of a test are moved apart."""
    if _shards(config) == 1:
        return
    by_shard: dict[object, list[pytest.Item]] = {}
    for item in items:
        by_shard.setdefault(item.callspec.params.get(_SHARD) if hasattr(item, "callspec") else None, []).append(item)
    others = by_shard.pop(None, [])
    if by_shard:
        share = len(others) // len(by_shard)
        parts = [shard + others[n * share : (n + 1) * share] for n, shard in enumerate(by_shard.values())]
        items[:] = [item for part in parts for item in part] + others[len(parts) * share :]


@pytest.fixture(scope="session")  # Hypothesis refuses a fixture that is made for each test
def regfuzz_shard() -> int:
    """Which share of the cases this test takes. Under xdist there is one for each worker."""
    return 0


@pytest.fixture
def regfuzz(request: pytest.FixtureRequest, regfuzz_shard: int) -> "Fuzzer":
    """`regfuzz(allocator=allocate)` or `regfuzz(pool=Pool)` fuzzes it, and fails with a reduced reproducer."""
    from regfuzz.fuzz.pytest_support.fuzzing import Fuzzer

    return Fuzzer(request, regfuzz_shard, _shards(request.config), _output_folder(request.config))

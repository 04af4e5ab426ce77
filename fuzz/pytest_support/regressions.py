"""A reproducer as a test, which passes once its target gets the case right."""

import shlex
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from regfuzz.allocator.source import InputError

if TYPE_CHECKING:
    from regfuzz.fuzz.finding import Finding
    from regfuzz.fuzz.reproducer import Reproducer
    from regfuzz.fuzz.target import Options, Target


class _Given(NamedTuple):
    """A target from the command line or the configuration."""

    target: "Target[Any]"
    options: "Options"
    folder: Path
    """Where its paths start."""


_GIVEN = pytest.StashKey[list[_Given]]()


def _given_targets(config: pytest.Config) -> list[_Given]:
    from regfuzz.fuzz.cli.options import parse_targets

    if _GIVEN not in config.stash:
        lines = [(line, config.invocation_params.dir) for line in config.getoption("--regfuzz-target")]
        given = []
        for line, folder in lines or [(line, config.rootpath) for line in config.getini("regfuzz_targets")]:
            selection, options = parse_targets(line)
            with chdir(folder):
                given += [_Given(target, options, folder) for target in selection.given()]
        config.stash[_GIVEN] = given
    return config.stash[_GIVEN]


def _targets_for(reproducer: "Reproducer", config: pytest.Config) -> list[_Given]:
    """The user's targets that the file is for. Empty for our own."""
    if reproducer.via is None and reproducer.target is not None:
        return []
    able = [given for given in _given_targets(config) if given.target.family is reproducer.family]
    if reproducer.via is None:
        return able
    named = [given for given in able if given.target.name == reproducer.target]
    chosen = [given for given in named if shlex.join(given.target.arguments) == reproducer.via] or named
    # Only a target on the command line stands in for another. Otherwise a test would pass without testing anything.
    if not chosen and config.getoption("--regfuzz-target"):
        chosen = able
    if not chosen:
        raise reproducer.header["via"].error(
            "this is for a target of your own, which a file cannot load or run. If you trust it, add this line to "
            f"regfuzz_targets in your pytest configuration, or give it as --regfuzz-target: {reproducer.via}"
        )
    return chosen


class ReproducerTest(pytest.Item):
    def runtest(self) -> None:
        try:
            failures = list(self._failures())
        except InputError as error:
            failures = [str(error)]
        if failures:
            pytest.fail("\n".join(failures), pytrace=False)

    def _failures(self) -> Iterator[str]:
        from regfuzz.fuzz.replaying import verdicts
        from regfuzz.fuzz.reproducer import read_reproducer
        from regfuzz.fuzz.target import Options
        from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS

        reproducer = read_reproducer(self.path)
        compiler = NAMED_COMPILERS.get((reproducer.target or "").lower()) if reproducer.via is None else None
        if compiler and (remedy := compiler.missing()):
            pytest.skip(f"{compiler.name} is not installed: {remedy}")
        results: list[tuple[Target[Any], Finding | None]] = []
        for given in _targets_for(reproducer, self.config):
            with chdir(given.folder):
                results += verdicts(reproducer, [given.target], given.options)
        for target, finding in results or verdicts(reproducer, [], Options()):
            if finding is not None:
                yield f"{self.path.name} fails on {target.name}: {finding.kind}: {finding.message}"
                yield from finding.details

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


class ReproducerFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ReproducerTest.from_parent(self, name="replay")

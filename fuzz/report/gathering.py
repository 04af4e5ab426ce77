"""Copies reproducers from other folders to the report's."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from regfuzz.fuzz.report.charts.model import chart_path
from regfuzz.fuzz.report.merging import Bug

FOLDER = "reproducers"


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


def gather_reproducers(bugs: Iterable[Bug], out: Path) -> None:
    """Each bug's `path` then names the copy. Shards give different bugs the same file name, so the copy's is longer."""
    for bug in bugs:
        if bug.path is None:
            continue
        if bug.path.parent.samefile(out):
            bug.path = out / bug.path.name
            continue
        tag = hashlib.blake2b(ascii(bug.record.identity).encode(), digest_size=4).hexdigest()
        copy = out / FOLDER / f"{bug.path.stem[:200]}-{tag}{bug.path.suffix}"
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(bug.path, copy)
        if chart_path(bug.path).is_file() and not chart_path(bug.path).is_symlink():
            shutil.copyfile(chart_path(bug.path), chart_path(copy))
        bundle = bug.path.with_suffix(".upstream")
        if bundle.is_dir() and not bundle.is_symlink():
            shutil.copytree(bundle, copy.with_suffix(".upstream"), ignore=_links, dirs_exist_ok=True)
        bug.path = copy

"""Reads a campaign folder, and stores a run's record in it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.records import FORMAT_VERSION, FindingRecord, RunRecord
from regfuzz.fuzz.campaign.storage import load, store

RUNS, CORPUS = "runs", "corpus"
_ABANDONED_SECONDS = 3600


class Campaign(NamedTuple):
    folder: Path
    runs: list[RunRecord]
    """Oldest first."""

    def findings(self) -> list[FindingRecord]:
        """The latest word on each bug. A user may have deleted its reproducer since."""
        return list({finding.identity: finding for run in self.runs for finding in run.findings}.values())


def _is_reproducer_name(name: str) -> bool:
    return name.endswith(".rf") and "\0" not in name and 3 < len(name.encode(errors="replace")) <= 240


def _read_record(path: Path) -> RunRecord:
    record = load(path, RunRecord, FORMAT_VERSION)
    for finding in record.findings:
        if Path(finding.reproducer).name != finding.reproducer or not _is_reproducer_name(finding.reproducer):
            raise InputError(f"{path}: '{finding.reproducer[:80]}' is not the name of a reproducer in the folder")
    return record


def read_campaign(folder: Path) -> Campaign:
    """Raises `InputError` for a missing folder, a damaged record or a newer format. It may have no runs yet."""
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    runs = []
    for path in (folder / RUNS).glob("[!.]*.json"):
        with suppress(FileNotFoundError):  # a parallel run has discarded it
            runs.append(_read_record(path))
    return Campaign(folder, sorted(runs, key=lambda run: (run.started, run.name)))


def store_record(folder: Path, record: RunRecord) -> None:
    (folder / RUNS).mkdir(parents=True, exist_ok=True)
    store(folder / RUNS / f"{record.name}.json", record)


def discard_record(folder: Path, record: RunRecord) -> None:
    (folder / RUNS / f"{record.name}.json").unlink(missing_ok=True)


def open_folder(folder: Path) -> None:
    """Make it, or clear it of the unfinished files that killed runs have left."""
    try:
        (folder / RUNS).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the output folder {folder}: {error.strerror}") from None
    for pattern in "", f"{RUNS}/", f"{CORPUS}/*/":
        for path in folder.glob(f"{pattern}.*.partial"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()

"""Campaign folders as one: each run once, and each bug once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.folder import RUNS, Campaign, read_campaign
from regfuzz.fuzz.campaign.records import FindingRecord, RunRecord, TargetRecord
from regfuzz.fuzz.report.evidence import Evidence, read_evidence
from regfuzz.fuzz.report.wording import counted, duration

FORMAT_VERSION = 1

_STATUSES = ("new", "still failing", "flaky", "known", "fixed", "deleted")
"""In the order in which they are listed."""
_ENDINGS = {
    "running": "was killed, or is still going",
    "interrupted": "was interrupted",
    "failed": "ended because regfuzz itself failed",
}


@dataclass
class Bug:
    record: FindingRecord
    """That of its shortest reproducer."""
    path: Path | None
    """None if the reproducer has gone."""
    status: str
    fails: bool
    count: int

    @cached_property
    def evidence(self) -> Evidence:
        return read_evidence(self.path, self.record.message)

    @property
    def facts(self) -> list[str]:
        size = counted(self.record.instructions, "instruction") + ", not fully reduced" * (not self.record.reduced)
        return [size, *["seen once" if self.count == 1 else f"seen {self.count:,} times"] * bool(self.count)]


@dataclass
class Report:
    runs: list[RunRecord]
    """Oldest first."""
    latest: list[RunRecord]
    """The last run of each folder, unless another folder goes on from it."""
    targets: dict[str, TargetRecord]
    bugs: list[Bug]

    @property
    def cases(self) -> int:
        return sum(run.cases for run in self.runs)

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    @property
    def failing(self) -> list[Bug]:
        return [bug for bug in self.bugs if bug.fails]

    @property
    def trouble(self) -> str:
        """Why the lack of a finding would prove nothing."""
        if any(run.state == "failed" for run in self.latest):
            return "regfuzz itself failed"
        return "" if self.cases else "No case was checked"

    @property
    def exit_status(self) -> int:
        return 1 if self.failing else 3 if self.trouble else 0

    @property
    def verdict(self) -> str:
        if self.failing:
            return counted(len(self.failing), "finding")
        return self.trouble or ("Nothing new" if any(bug.status == "known" for bug in self.bugs) else "Nothing found")

    @property
    def extent(self) -> str:
        runs = f", over {len(self.runs):,} runs" * (len(self.runs) > 1)
        return (
            f"{counted(self.cases, 'case')} on {counted(len(self.targets), 'target')} in {duration(self.seconds)}{runs}"
        )

    @property
    def warnings(self) -> list[str]:
        warnings = [f"Run {run.name} {_ENDINGS[run.state]}." for run in self.latest if run.state in _ENDINGS]
        for total in sorted({run.shard[1] for run in self.latest}) if len(self.latest) > 1 else ():
            present = {run.shard[0] for run in self.latest if run.shard[1] == total}
            if len(present) < total:
                warnings.append(f"Of {total} shards, this report has only {', '.join(map(str, sorted(present)))}.")
        idle = [name for name, target in self.targets.items() if not target.cases]
        return warnings + [f"No case was checked on {', '.join(idle)}."] * bool(idle and self.cases)

    def as_json(self) -> dict[str, Any]:
        return {
            "regfuzz": FORMAT_VERSION,
            "cases": self.cases,
            "seconds": round(self.seconds, 3),
            "findings": [_finding_json(bug) for bug in self.bugs if bug.fails or bug.status == "known"],
            "past_findings": [_finding_json(bug) for bug in self.bugs if not bug.fails and bug.status != "known"],
            "warnings": self.warnings,
            "targets": {
                name: {key: getattr(target, key) for key in ("cases", "tally", "branches", "surveyed", "reached")}
                for name, target in self.targets.items()
            },
            "runs": [
                {key: getattr(run, key) for key in ("name", "seed", "shard", "started", "seconds", "cases", "state")}
                for run in self.runs
            ],
        }


def _finding_json(bug: Bug) -> dict[str, Any]:
    fields = "target", "kind", "cause", "message", "instructions", "seconds"
    return {key: getattr(bug.record, key) for key in fields} | {
        "reproducer": None if bug.path is None else str(bug.path),
        "status": bug.status,
        "count": bug.count,
        "flaky": bug.record.flaky or bug.status == "flaky",
    }


class _Word(NamedTuple):
    """The last that one folder says about a reproducer."""

    record: FindingRecord
    path: Path | None
    status: str

    @property
    def fails(self) -> bool:
        return self.status != "deleted" and self.record.fails_run


def _progress(run: RunRecord) -> tuple[bool, float]:
    """Tells the later of two copies of a run's record."""
    return run.state != "running", run.seconds


def _outdated(campaign: Campaign, other: Campaign) -> bool:
    """Whether `other` is a later copy of the same folder."""
    ours, theirs = ({run.name: _progress(run) for run in each.runs} for each in (campaign, other))
    return ours != theirs and all(name in theirs and progress <= theirs[name] for name, progress in ours.items())


def _words(campaign: Campaign) -> Iterable[_Word]:
    """Words are about files: one that now fails in another way, or whose name is reused, has left its old bug."""
    said = [(run, record) for run in campaign.runs for record in run.findings]
    last = {(record.target, record.reproducer): run for run, record in said}
    for run, record in said:
        if last[record.target, record.reproducer] is not run:
            continue
        path = campaign.folder / record.reproducer
        if path.is_file() and not path.is_symlink():  # a link could put any file of the reader's into the page
            yield _Word(record, path, record.status)
        else:
            yield _Word(record, None, record.status if run is campaign.runs[-1] else "deleted")


def _bug(words: Sequence[_Word], count: int) -> Bug:
    """A bug that fails in any folder fails. It is new only if no folder had it before."""
    best = min(words, key=lambda word: (not word.fails, _STATUSES.index(word.status)))
    alike = [word for word in words if word.status == best.status or (word.fails and word.status != "flaky")]
    status = "still failing" if any(word.status == "still failing" for word in alike) else best.status
    shortest = min(alike, key=lambda word: (word.path is None, not word.record.reduced, word.record.instructions))
    return Bug(shortest.record, shortest.path, status, best.fails, count)


def _bugs(campaigns: Sequence[Campaign], runs: Iterable[RunRecord]) -> list[Bug]:
    counts: defaultdict[tuple[str, str, str], int] = defaultdict(int)
    for run in runs:
        for record in run.findings:
            counts[record.identity] += record.count
    words = defaultdict(list)
    for campaign in campaigns:
        for word in _words(campaign):
            words[word.record.identity].append(word)
    bugs = [_bug(words[identity], counts[identity]) for identity in sorted(words)]
    return sorted(bugs, key=lambda bug: (not bug.fails, _STATUSES.index(bug.status)))


def _add(totals: dict[str, int], counts: dict[str, int]) -> None:
    for key, count in counts.items():
        totals[key] = totals.get(key, 0) + count


def _targets(runs: Iterable[RunRecord]) -> dict[str, TargetRecord]:
    targets: dict[str, TargetRecord] = {}
    for run in runs:
        for name, part in run.targets.items():
            total = targets.setdefault(name, TargetRecord())
            total.cases += part.cases
            total.surveyed += part.surveyed
            total.branches = max(total.branches, part.branches)  # a record does not say which they were
            _add(total.tally, part.tally)
            for heading, counts in part.reached.items():
                _add(total.reached.setdefault(heading, {}), counts)
    return targets


def _read(folder: Path) -> Campaign:
    campaign = read_campaign(folder)
    if not campaign.runs:
        inner = any(folder.glob(f"*/{RUNS}/*.json"))
        remedy = f"name the folders inside it, as in {folder / '*'}" if inner else "name the --out of `regfuzz run`"
        raise InputError(f"{folder}: the folder holds no run; {remedy}")
    return campaign


def merge(folders: Iterable[Path]) -> Report:
    """Raises `InputError` for a folder that is missing, damaged or without a run."""
    campaigns = [_read(folder) for folder in folders]
    copies = sorted((run for campaign in campaigns for run in campaign.runs), key=_progress)
    runs = sorted({run.name: run for run in copies}.values(), key=lambda run: (run.started, run.name))
    current = [campaign for campaign in campaigns if not any(_outdated(campaign, other) for other in campaigns)]
    last = {campaign.runs[-1].name for campaign in current}
    return Report(runs, [run for run in runs if run.name in last], _targets(runs), _bugs(current, runs))

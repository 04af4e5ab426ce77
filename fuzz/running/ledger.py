"""A run's findings: which are new, which the folder had before, and which are known."""

from collections.abc import Sequence
from pathlib import Path

from regfuzz.fuzz.campaign.folder import Campaign, read_campaign
from regfuzz.fuzz.campaign.records import FindingRecord, Status
from regfuzz.fuzz.campaign.reproducers import add_reproducer
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.running.messages import UNNAMED, Failure, Identity, Reduce, Replayed, TargetInfo
from regfuzz.fuzz.running.summary import Bug, Summary

_UNREDUCED_NOTES = ("\n# Not reduced yet.\n", "\n# Not fully reduced.\n")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


class Ledger:
    def __init__(self, summary: Summary, out: Path, earlier: Campaign | None, known: Sequence[Path]) -> None:
        """`earlier` is the output folder, if its findings are to be replayed."""
        self._summary, self._out = summary, out
        self._bugs: dict[tuple[str, Identity], Bug] = {}
        self._known: dict[tuple[str, Identity], Bug] = {}
        self._own_files = sorted(out.glob("[!.]*.rf")) if earlier else []
        self._known_files = [path for folder in known for path in sorted(folder.rglob("[!.]*.[rR][fF]"))]
        others = {path.parent.resolve() for path in self._known_files}
        campaigns = [*map(read_campaign, others), *filter(None, [earlier])]
        self._history = {
            (campaign.folder / finding.reproducer).resolve(): finding
            for campaign in campaigns
            for run in campaign.runs
            for finding in run.findings
        }
        self._replayed: dict[Path, Replayed] = {}
        self.to_replay = list({path.resolve(): path for path in self._known_files + self._own_files}.values())

    def replayed(self, path: Path, result: Replayed) -> None:
        self._replayed[path.resolve()] = result

    @property
    def replays_done(self) -> bool:
        return len(self._replayed) == len(self.to_replay)

    def _outcomes(self, path: Path, targets: list[TargetInfo]) -> list[tuple[int, Bug, bool]]:
        """For each target that the file was replayed on: its number, the bug, and whether it failed."""
        result, last = self._replayed[path.resolve()], self._history.get(path.resolve())
        flaky, was_fixed = (last.flaky, last.status == "fixed") if last else (False, False)
        outcomes = []
        for number, finding in result.verdicts:
            if finding is None and last is None and not result.kind:  # a hand-written case, and never a finding
                continue
            status: Status = "flaky" if flaky else "fixed"
            if finding is not None:
                status = "new" if was_fixed else "still failing"
            told = finding or _finding_of(last, result.kind)
            seconds = self._summary.record.seconds
            bug = Bug(targets[number].name, told, path, status, seconds, result.length)
            bug.flaky, bug.fixed_before = flaky, was_fixed
            outcomes.append((number, bug, finding is not None))
        return outcomes

    def settle(self, targets: list[TargetInfo]) -> list[Reduce]:
        """Call it once all replays are done. Returns the reductions that an earlier run left unfinished."""
        for path in self._known_files:
            for _, bug, _ in self._outcomes(path, targets):
                # A bug that was fixed and is back is news.
                if bug.status in ("still failing", "flaky"):
                    self._known.setdefault(bug.identity, bug)
        unfinished = []
        for path in self._own_files:
            for number, bug, failed in self._outcomes(path, targets):
                if not failed:
                    self._summary.passed.append(bug)
                elif bug.identity not in self._bugs:
                    bug.status = "known" if bug.identity in self._known else bug.status
                    bug.reduced = not any(note in _text(path) for note in _UNREDUCED_NOTES)
                    unfinished += [] if bug.reduced else [Reduce(number, path, bug.finding)]
                    self._enter(bug)
        return unfinished

    def _enter(self, bug: Bug) -> None:
        self._bugs[bug.identity] = bug
        self._summary.bugs.append(bug)

    def bug(self, target: str, identity: Identity) -> Bug | None:
        return self._bugs.get((target, identity))

    def reported(self, target: str) -> frozenset[Identity]:
        return frozenset(identity for name, identity in self._bugs if name == target)

    def add(self, target: str, failure: Failure) -> Bug:
        """Save the first failure of a bug. A known one gets a copy of its reproducer, which is reduced already."""
        finding, text, length, _ = failure
        record = self._summary.record
        # Shards' folders can then be copied into one.
        stem = f"{target[-40:]}-{finding.kind}" + f"-shard{record.shard[0]}" * (record.shard[1] > 1)
        known = self._known.get((target, finding.identity))
        if known is None:
            path = add_reproducer(self._out, stem, text, UNNAMED)
            bug = Bug(target, finding, path, "new", record.seconds, length, reduced=False)
        else:
            path = known.reproducer
            if path.resolve().parent != self._out.resolve():
                path = add_reproducer(self._out, stem, _text(path), path)
            bug = Bug(target, known.finding, path, "known", record.seconds, known.instructions, flaky=known.flaky)
        self._enter(bug)
        return bug


def _finding_of(record: FindingRecord | None, kind: str) -> Finding:
    return Finding(kind, "it passes") if record is None else Finding(record.kind, record.message, record.cause)

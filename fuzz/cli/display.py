"""A run as it goes: a live table on a terminal, plain lines elsewhere."""

from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from regfuzz.fuzz.running.job import Job, Observer
from regfuzz.fuzz.running.summary import Bug, Summary

_PLAIN_INTERVAL = 10.0
_MOST_LINES_SHOWN = 45


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _totals(summary: Summary) -> str:
    seconds, known = summary.record.seconds, len(summary.bugs) - len(summary.news)
    cases, findings = _counted(summary.cases, "case"), _counted(len(summary.news), "finding")
    findings += f", {known:,} known" * bool(known)
    return f"{cases} in {seconds:.1f} s ({summary.cases / max(seconds, 0.001):,.0f}/s), {findings}"


class Display(Observer):
    def __init__(self, job: Job, *, to_stderr: bool) -> None:
        self._job = job
        self._console = Console(stderr=to_stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._next_update = 0.0 if self._console.is_terminal else _PLAIN_INTERVAL

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def started(self, summary: Summary) -> None:
        shard = ", shard {}/{}".format(*self._job.shard) * (self._job.shard[1] > 1)
        self._console.print(f"regfuzz: seed {self._job.seed}{shard}, {_counted(summary.record.jobs, 'job')}")

    def note(self, text: str) -> None:
        self._console.print(text)

    def progress(self, summary: Summary) -> None:
        seconds = summary.record.seconds
        if seconds < self._next_update:
            return
        if not self._console.is_terminal:
            self._next_update = seconds + max(_PLAIN_INTERVAL, min(seconds / 4, 300))
            self._console.print(_totals(summary))
            return
        self._next_update = seconds + 0.25
        done = max(seconds / (self._job.seconds or 1e18), summary.cases / (self._job.cases or 1e18))
        reducing = sum(not bug.reduced for bug in summary.bugs)
        status = Text(_totals(summary) + f", reducing {reducing}" * bool(reducing))
        self._live.update(Group(self._table(summary), ProgressBar(1, min(done, 1), 50), Text(), status), refresh=True)

    def found(self, bug: Bug) -> None:
        word = "FOUND" if bug.status == "new" else bug.status.upper()
        style = "yellow" if bug.status == "known" else "bold red"
        self._console.print(f"{word} {bug.target}: {bug.finding.kind}: {bug.finding.message}", style=style)
        self._console.print(f"  saved as {bug.reproducer}" + "; reducing" * (not bug.reduced))

    def reduced(self, bug: Bug) -> None:
        lines = bug.reproducer.read_text(encoding="utf-8").splitlines()
        if len(lines) > _MOST_LINES_SHOWN:
            lines[_MOST_LINES_SHOWN - 2 : -1] = ["..."]
        self._console.print(f"\n{bug.reproducer}:", style="bold")
        self._console.print("".join(f"  {line}".rstrip() + "\n" for line in lines))

    def _table(self, summary: Summary) -> Table:
        table = Table("target", "cases", "findings", "", box=None, pad_edge=False)
        table.columns[1].justify = table.columns[2].justify = "right"
        for name, totals in summary.record.targets.items():
            bugs = sum(bug.target == name for bug in summary.news)
            shares = ", ".join(f"{key} {count / max(totals.cases, 1):.0%}" for key, count in totals.tally.items())
            table.add_row(Text(name), f"{totals.cases:,}", Text(str(bugs), "red" if bugs else ""), Text(shares))
        return table

    def conclude(self, summary: Summary) -> None:
        self._console.print(self._table(summary))
        for bug in summary.gone:
            if bug.status == "flaky":
                self._console.print(f"{bug.reproducer}: flaky, and passed this time")
            elif not bug.fixed_before:
                self._console.print(f"{bug.reproducer}: fixed ({bug.finding.kind} in {bug.target})", style="green")
        for bug in summary.bugs:
            facts = [
                *[bug.status] * (bug.status not in ("new", "flaky")),
                _counted(bug.instructions, "instruction"),
                *["not fully reduced"] * (not bug.reduced),
                *[f"seen {_counted(bug.count, 'time')}"] * bool(bug.count),
                *["flaky"] * bug.flaky,
            ]
            self._console.print(f"{bug.reproducer}: {bug.finding.kind} in {bug.target} ({', '.join(facts)})")
        ending = "; interrupted" * summary.interrupted + "; no case was checked" * (not summary.cases)
        well = summary.cases and not summary.news and summary.record.state != "failed"
        self._console.print(_totals(summary) + ending, style="bold green" if well else "bold red")

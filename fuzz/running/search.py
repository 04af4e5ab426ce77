"""The search as a whole: which batch comes next, and what the guides learn from it."""

from regfuzz.fuzz.campaign.corpus import Corpus
from regfuzz.fuzz.campaign.records import TargetRecord
from regfuzz.fuzz.guidance.guide import Guide
from regfuzz.fuzz.guidance.signals import count_branches, is_signal
from regfuzz.fuzz.running.job import Job
from regfuzz.fuzz.running.messages import Batch, Checked, TargetInfo
from regfuzz.fuzz.running.schedule import Schedule
from regfuzz.fuzz.running.summary import Summary


def _guide(job: Job, target: TargetInfo) -> Guide:
    if not job.guided:
        return Guide()
    options = job.options
    shape = [f"{name} {value}" for name, value in (("regs", options.registers), ("size", options.size)) if value]
    shape += ["checker"] * options.checker_only + ["machine"] * bool(job.selection.machine)
    return Guide(Corpus(job.out, target.name, target.family, *shape) if job.resume else None)


class Search:
    def __init__(self, job: Job, targets: list[TargetInfo], summary: Summary, deadline: float, earlier: int) -> None:
        """`earlier` counts the folder's runs with the same seed, whose cases a timed run does not repeat."""
        self.targets, self._summary = targets, summary
        seed = f"{job.seed}" + f" shard {job.shard}" * (job.shard[1] > 1)
        seed += f" run {earlier}" * bool(earlier and job.cases is None)
        self._schedule = Schedule(targets, seed, job.options.size, job.cases, deadline)
        self._guides = [_guide(job, target) for target in targets]
        self.coverage: dict[str, int] = {}
        summary.record.targets = {target.name: TargetRecord() for target in targets}

    def next_batch(self) -> Batch | None:
        batch = self._schedule.next_batch()
        return None if batch is None else self._guides[batch.target].plan(batch)

    def checked(self, batch: Batch, checked: Checked, seconds: float) -> None:
        name = self.targets[batch.target].name
        self._summary.count(name, checked)
        self._guides[batch.target].learn(len(checked.fingerprints), checked.discoveries)
        if checked.finished:
            self._schedule.completed(batch, seconds)
        guides = [guide for guide, target in zip(self._guides, self.targets, strict=True) if target.name == name]
        totals, reached = self._summary.record.targets[name], 0
        for guide in guides:
            reached |= guide.reached
        totals.branches, totals.corpus = count_branches(reached), sum(guide.corpus_size for guide in guides)
        features = [names for heading, names in totals.reached.items() if not is_signal(heading)]
        self.coverage[name] = reached.bit_count() + sum(count > 0 for names in features for count in names.values())

"""Hands out batches and reductions to workers, and keeps the score."""

import itertools
import math
import re
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.running.messages import Batch, Broken, Checked, Failed, Ready, Reduce, Reduced, Saved, TargetInfo
from regfuzz.fuzz.running.process import WorkerProcess
from regfuzz.fuzz.running.schedule import Schedule
from regfuzz.fuzz.running.summary import Bug, Summary, TargetTotals
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection
from regfuzz.fuzz.verdict import death


class InternalError(Exception):
    """regfuzz itself failed."""


@dataclass(frozen=True, kw_only=True)
class Job:
    selection: Selection
    out: Path
    seed: int
    options: Options = field(default_factory=Options)
    seconds: float | None = None
    cases: int | None = None
    jobs: int = 1
    exit_first: bool = False


class Observer:
    """Told of events as they happen. This one ignores them."""

    def started(self) -> None:
        """The first worker is ready."""

    def progress(self, summary: Summary) -> None:
        """Called several times a second."""

    def found(self, bug: Bug) -> None:
        """Its reproducer is on disk."""

    def reduced(self, bug: Bug) -> None:
        """Its reproducer is final."""


def _new_file(folder: Path, target: str, kind: str) -> Path:
    """Claim a name that no earlier or parallel run has used."""
    stem = re.sub(r"[^a-z0-9]+", "-", f"{target[-40:]}-{kind}".lower()).strip("-")
    for number in itertools.count(1):
        path = folder / f"{stem}-{number}.rf"
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path


class Coordinator:
    def __init__(self, job: Job, observer: Observer | None = None) -> None:
        self._job, self._observer = job, observer or Observer()
        self.summary = Summary(job.seed)
        self._workers: list[WorkerProcess] = []
        self._targets: list[TargetInfo] = []
        self._schedule: Schedule | None = None
        self._urgent: deque[Batch | Reduce] = deque()
        self._bugs: dict[tuple[str, tuple[str, str]], Bug] = {}
        self._saving: dict[WorkerProcess, tuple[Bug, Reduce]] = {}
        self._fragile: set[int] = set()
        """The targets that have ended a worker."""

    def run(self) -> Summary:
        """Ctrl-C ends it early, with what it has."""
        try:
            self._job.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the output folder {self._job.out}: {error.strerror}") from None
        self._began = time.monotonic()
        try:
            self._workers += [self._new_worker() for _ in range(self._job.jobs)]
            while self._assign():
                answering = wait([worker.pipe for worker in self._workers], 0.2)
                for worker in list(self._workers):
                    if worker.pipe in answering:
                        self._receive(worker)
                    elif worker.hangs:
                        self._replace(worker, patience=0)
                self.summary.seconds = time.monotonic() - self._began
                self._observer.progress(self.summary)
        except KeyboardInterrupt:
            self.summary.interrupted = True
        finally:
            self.summary.seconds = time.monotonic() - self._began
            for worker in self._workers:
                worker.end(patience=1.0 if worker.ready and worker.task is None else 0.0)
            for bug, _ in self._saving.values():
                if not bug.reproducer.stat().st_size:
                    bug.reproducer.unlink()
        return self.summary

    def _new_worker(self) -> WorkerProcess:
        return WorkerProcess(self._job.selection, self._job.options)

    def _assign(self) -> bool:
        """Give idle workers a task. Returns whether there is anything to wait for."""
        stopping = self._job.exit_first and bool(self.summary.bugs)
        if stopping:
            self._urgent = deque(task for task in self._urgent if isinstance(task, Reduce))
        exhausted = False
        for worker in self._workers:
            if worker.ready and worker.task is None and self._schedule is not None:
                task = self._urgent.popleft() if self._urgent else None if stopping else self._schedule.next_batch()
                if isinstance(task, Batch) and task.target in self._fragile:
                    task = task._replace(isolate=True)
                if task is not None:
                    worker.assign(task)
                exhausted = exhausted or task is None
        if stopping:  # the other workers' batches are not waited for
            return (
                bool(self._urgent)
                or any(isinstance(worker.task, Reduce) for worker in self._workers)
                or not self.summary.bugs[0].count
            )
        return not exhausted or bool(self._urgent) or any(worker.task is not None for worker in self._workers)

    def _receive(self, worker: WorkerProcess) -> None:
        try:
            message = worker.pipe.recv()
        except (EOFError, ConnectionError):
            self._replace(worker, patience=5)
            return
        match message, worker.task:
            case Broken(text, users_fault), _:
                raise InputError(text) if users_fault else InternalError(text)
            case Ready(targets), _:
                self._ready(worker, targets)
            case Failed() as failed, Batch() as batch:
                self._failed(worker, batch, failed)
            case Saved(length), _:
                bug, reduce = self._saving.pop(worker)
                bug.instructions = length
                self.summary.bugs.append(bug)
                self._observer.found(bug)
                self._urgent.append(reduce)
            case Checked() as checked, Batch() as batch:
                self._checked(worker, batch, checked)
            case Reduced(finding, length, flaky), Reduce() as task:
                bug = self._bugs[self._targets[task.batch.target].name, task.finding.identity]
                bug.finding, bug.instructions, bug.flaky = finding, length, flaky
                bug.reduction_seconds = time.monotonic() - worker.began
                worker.task = None
                self._observer.reduced(bug)

    def _ready(self, worker: WorkerProcess, targets: list[TargetInfo]) -> None:
        worker.ready = True
        if self._schedule is None:
            job, self._targets = self._job, targets
            deadline = math.inf if job.seconds is None else self._began + job.seconds
            self._schedule = Schedule(targets, job.seed, job.options.size, job.cases, deadline)
            self.summary.targets = {target.name: TargetTotals() for target in targets}
            self._observer.started()

    def _failed(self, worker: WorkerProcess, batch: Batch, failed: Failed) -> None:
        name, finding = self._targets[batch.target].name, failed.finding
        if (name, finding.identity) in self._bugs or (self._job.exit_first and self._bugs):
            worker.pipe.send(None)
            return
        path = _new_file(self._job.out, name, finding.kind)
        cases = self.summary.cases + failed.index_in_batch + 1 - batch.start
        bug = self._bugs[name, finding.identity] = Bug(name, finding, path, time.monotonic() - self._began, cases)
        self._saving[worker] = bug, Reduce(batch, failed.index_in_batch, finding, path)
        worker.pipe.send(path)

    def _checked(self, worker: WorkerProcess, batch: Batch, checked: Checked) -> None:
        name = self._targets[batch.target].name
        totals = self.summary.targets[name]
        totals.cases += len(checked.fingerprints)
        totals.tally.update(checked.tally)
        self.summary.work += checked.work
        salt = zlib.crc32(name.encode())
        self.summary.distinct.add(fingerprint ^ salt for fingerprint in checked.fingerprints)
        for identity, count in checked.failures.items():
            if (name, identity) in self._bugs:
                self._bugs[name, identity].count += count
        rest = batch._replace(start=checked.next_index)
        if checked.state == "checking":
            worker.task = rest
            return
        worker.task = None
        if checked.state == "paused":
            self._urgent.append(rest)
        elif self._schedule is not None:
            self._schedule.completed(batch, time.monotonic() - worker.began)

    def _replace(self, worker: WorkerProcess, patience: float) -> None:
        """Do a dead worker's task again, with each case in a process of its own."""
        task, blamed = worker.task, worker.in_code_under_test
        finding = death(worker.end(patience))
        self._workers.remove(worker)
        batch = task.batch if isinstance(task, Reduce) else task
        if batch is None or batch.isolate or worker in self._saving:
            problem = f"a worker ended unexpectedly, {finding.message.partition(': ')[2]}"
            raise InternalError(problem) if worker.ready else InputError(f"while the targets were loaded, {problem}")
        self._fragile.add(batch.target)
        batch = batch._replace(isolate=True, died=(worker.case_index, finding) if blamed else None)
        self._urgent.appendleft(task._replace(batch=batch) if isinstance(task, Reduce) else batch)
        self._workers.append(self._new_worker())

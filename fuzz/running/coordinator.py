"""Hands out replays, batches and reductions to workers, and keeps the folder up to date."""

import math
import os
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import wait

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.folder import discard_record, open_folder, read_campaign, store_record
from regfuzz.fuzz.campaign.records import RunRecord
from regfuzz.fuzz.running.crew import Crew, InternalError, Worker
from regfuzz.fuzz.running.job import Job, Observer
from regfuzz.fuzz.running.ledger import Ledger
from regfuzz.fuzz.running.losses import Losses
from regfuzz.fuzz.running.messages import (
    Batch,
    Broken,
    Checked,
    Died,
    Failure,
    Message,
    Ready,
    Reduce,
    Reduced,
    Replay,
    Replayed,
    TargetInfo,
    Task,
    ends_task,
)
from regfuzz.fuzz.running.process import LocalCrew, Setup
from regfuzz.fuzz.running.search import Search
from regfuzz.fuzz.running.summary import Bug, Summary
from regfuzz.fuzz.zoo.fault import PLANTED

__all__ = ["Coordinator", "Job"]

ALLOWANCE_SECONDS = 120.0
"""How long past its time a run may go on reducing. What is unfinished then, the next run takes up."""
_TICK = 0.2
_RECORD_INTERVAL = 2.0
_TOO_LATE_TO_RENEW = 10.0


def _crew(job: Job) -> Crew:
    setup = Setup(job.selection, job.options, tuple(PLANTED), os.getcwd(), job.guided)
    if job.scheduler is None:
        return LocalCrew(setup, job.jobs or 1)
    from regfuzz.fuzz.running.cluster import ClusterCrew

    return ClusterCrew(setup, job.scheduler, job.jobs)


@contextmanager
def _noting_signals(received: list[int]) -> Iterator[None]:
    """An exception could come between saving a finding and recording it."""
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ():
            stack.callback(signal.signal, number, signal.signal(number, lambda which, _: received.append(which)))
        yield


class Coordinator:
    def __init__(self, job: Job, observer: Observer | None = None) -> None:
        self._job, self._observer = job, observer or Observer()
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"
        self.summary = Summary(RunRecord(name=name, seed=job.seed, shard=job.shard, jobs=0, started=time.time()))
        self._began = time.monotonic()
        self._deadline = math.inf if job.seconds is None else self._began + job.seconds
        self._workers: list[Worker] = []
        self._urgent: deque[Task] = deque()
        self._losses = Losses()
        self._settled = False
        self._record_due = self._sweep_due = 0.0

    @property
    def _started(self) -> bool:
        return bool(self.summary.record.targets)

    def run(self) -> Summary:
        """Ctrl-C and SIGTERM end it early, with what it has."""
        job, record = self._job, self.summary.record
        open_folder(job.out)
        earlier = read_campaign(job.out) if job.resume else None
        self._same_runs = sum((run.seed, run.shard) == (job.seed, job.shard) for run in earlier.runs) if earlier else 0
        self._ledger = Ledger(self.summary, job.out, earlier, job.known)
        self._urgent += map(Replay, self._ledger.to_replay)
        crew, signals = _crew(job), list[int]()
        last_moment = self._deadline + max(ALLOWANCE_SECONDS, 2 * job.options.timeout)
        with _noting_signals(signals):
            try:
                self._keep_record()
                while not signals and time.monotonic() < last_moment and self._assign(crew):
                    self._listen()
                record.state = "interrupted" if signals else "finished"
                self._keep_record(now=True)
            except BaseException as error:
                record.state = "failed"
                with suppress(OSError):
                    self._keep_record(now=True)
                    if isinstance(error, InputError) and not (record.cases or self.summary.bugs):
                        discard_record(job.out, record)
                if isinstance(error, OSError) and error.filename:
                    raise InternalError(f"{error.filename}: {error.strerror}; the run has stopped") from None
                raise
            finally:
                for worker in self._workers:
                    worker.end()
                crew.close()
        return self.summary

    def _keep_record(self, *, now: bool = False) -> None:
        coverage = sum(self._search.coverage.values()) if self._started else 0
        self.summary.mark_time(time.monotonic() - self._began, coverage)
        if now or time.monotonic() > self._record_due:
            store_record(self._job.out, self.summary.as_record())
            self._record_due = time.monotonic() + _RECORD_INTERVAL

    def _next_task(self) -> Task | None:
        if self._urgent:
            return self._urgent.popleft()
        return self._search.next_batch() if self._settled and not self._stopping else None

    @property
    def _stopping(self) -> bool:
        return self._job.exit_first and bool(self.summary.news)

    def _assign(self, crew: Crew) -> bool:
        """Give idle workers a task. Returns whether there is anything to wait for."""
        size = crew.size()
        self.summary.record.jobs = max(self.summary.record.jobs, size)
        if self._stopping:
            self._urgent = deque(task for task in self._urgent if isinstance(task, Reduce))
        exhausted = False
        for worker in [worker for worker in self._workers if worker.ready and worker.task is None]:
            if len(self._workers) > size:
                self._dismiss(worker)
            elif (task := self._next_task()) is None:
                exhausted = True
            elif worker.worn and time.monotonic() < self._deadline - _TOO_LATE_TO_RENEW:
                self._urgent.appendleft(task)
                self._dismiss(worker)
            else:
                if isinstance(task, Batch):
                    task = task._replace(reported=self._ledger.reported(self._search.targets[task.target].name))
                worker.assign(self._losses.protected(task))
        tasks = [*self._urgent, *(worker.task for worker in self._workers if worker.task is not None)]
        if self._stopping:  # the other workers' batches are not waited for
            tasks, exhausted = [task for task in tasks if isinstance(task, Reduce)], True
        if exhausted and not tasks:
            return False
        while len(self._workers) < size:
            self._workers.append(crew.hire())
        return True

    def _dismiss(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.end()

    def _listen(self) -> None:
        answering = wait([worker.pipe for worker in self._workers], _TICK)
        self.summary.record.seconds = round(time.monotonic() - self._began, 3)
        sweep = time.monotonic() > self._sweep_due
        for worker in [worker for worker in self._workers if sweep or worker.pipe in answering]:
            while worker in self._workers and (message := worker.receive()) is not None:
                self._handle(worker, message)
        if sweep:  # which finds the workers that hang
            self._sweep_due = time.monotonic() + _TICK / 2
            self._keep_record()
            self._observer.progress(self.summary)

    def _handle(self, worker: Worker, message: Message) -> None:
        task = worker.task
        if ends_task(message):
            worker.task = None
        match message, task:
            case Broken(text, users_fault), _:
                raise InputError(text) if users_fault else InternalError(text)
            case Died() as died, _:
                self._dismiss(worker)
                again = self._losses.after(died, task, worker.ready, self._observer)
                self._urgent.extendleft([again] if again else [])
            case Ready(targets), _:
                worker.ready = True
                self._losses.loaded()
                if not self._started:
                    self._start(targets)
            case Replayed() as replayed, Replay(path):
                self._ledger.replayed(path, replayed)
                for refusal in replayed.refusals:
                    self._observer.note(f"{path} was not replayed: {refusal}")
                self._settle()
            case Checked() as checked, Batch() as batch:
                self._checked(worker, batch, checked)
            case Reduced(finding, length, flaky), Reduce() as reduce:
                bug = self._ledger.bug(self._search.targets[reduce.target].name, reduce.finding.identity)
                assert bug is not None
                bug.finding, bug.instructions, bug.flaky, bug.reduced = finding, length, flaky, True
                bug.status = "flaky" if flaky and bug.status == "new" and bug.count else bug.status
                self._keep_record(now=True)
                self._observer.reduced(bug)

    def _start(self, targets: list[TargetInfo]) -> None:
        self._search = Search(self._job, targets, self.summary, self._deadline, self._same_runs)
        self._observer.started(self.summary)
        self._settle()

    def _settle(self) -> None:
        if self._ledger.replays_done:
            self._settled = True
            self._urgent += self._ledger.settle(self._search.targets)
            self._keep_record(now=bool(self.summary.bugs))
            for bug in self.summary.bugs:
                self._observer.found(bug)

    def _checked(self, worker: Worker, batch: Batch, checked: Checked) -> None:
        name = self._search.targets[batch.target].name
        rest = batch._replace(start=checked.next_index)
        failure = checked.failure
        is_new = failure is not None and not self._stopping and not self._ledger.bug(name, failure.finding.identity)
        bug = self._save(name, failure) if failure is not None and is_new else None
        for identity, count in checked.failures.items():
            if counted := self._ledger.bug(name, identity):
                counted.count += count
        try:
            self._search.checked(batch, checked, time.monotonic() - worker.began)
            if bug is not None:
                self._keep_record(now=True)
        finally:
            if bug is not None:
                self._observer.found(bug)
        if failure is not None:
            if bug is not None and not bug.reduced:
                self._urgent.append(Reduce(batch.target, bug.reproducer, bug.finding, failure.tape, batch.isolate))
            if rest.start < rest.length and (time.monotonic() < self._deadline or rest.died):
                self._urgent.append(rest)
        elif not checked.finished:
            worker.task = rest

    def _save(self, target: str, failure: Failure) -> Bug:
        try:
            return self._ledger.add(target, failure)
        except OSError:
            self._observer.note(f"This finding could not be saved:\n\n{failure.text}")
            raise

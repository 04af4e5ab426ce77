"""A worker process. Targets, and so the user's code, live only here."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections import Counter
from collections.abc import MutableSequence
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, Literal

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.guard import publish_deadline
from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.reproducer import read_reproducer
from regfuzz.fuzz.running.drawing import dedicate_process, draw_batch, shrink_in_batch
from regfuzz.fuzz.running.messages import Batch, Broken, Checked, Failed, Ready, Reduce, Reduced, Saved, TargetInfo
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.verdict import judge

if TYPE_CHECKING:
    from regfuzz.fuzz.targets.selection import Selection

_REPORT_INTERVAL = 0.5


class _Worker:
    def __init__(
        self, pipe: Connection, status: MutableSequence[float], targets: list[Target[Any]], options: Options
    ) -> None:
        self._pipe, self._status, self._targets, self._options = pipe, status, targets, options
        self._strategies = [target.cases(options) for target in targets]

    def check(self, batch: Batch) -> None:
        target, options = self._targets[batch.target], replace(self._options, isolate=batch.isolate)
        cases = draw_batch(self._strategies[batch.target], batch.seed, batch.length)
        self._status[1] = batch.start
        if not batch.isolate:
            target.prepare(cases[batch.start :], options)
        seen = set()
        index = batch.start
        state: Literal["checking", "paused", "finished"] = "checking"
        while state == "checking":
            fingerprints, work, failures = [], 0, Counter[tuple[str, str]]()
            report_at = min(time.monotonic() + _REPORT_INTERVAL, batch.deadline)
            while index < len(cases) and state == "checking":
                self._status[1] = index
                case = cases[index]
                finding = judge(target, case, options)
                if finding is None and batch.died is not None and batch.died[0] == index:
                    finding = batch.died[1]
                fingerprints.append(target.family.fingerprint(case))
                work += target.family.work(case)
                if finding is not None:
                    failures[finding.identity] += 1
                    if finding.identity not in seen and self._announce(target, case, finding, index):
                        state = "paused"
                    seen.add(finding.identity)
                index += 1
                if time.monotonic() > report_at:
                    break
            if index >= len(cases) or time.monotonic() > batch.deadline:
                state = "finished"
            self._pipe.send(Checked(fingerprints, work, failures, target.tally, index, state))
            target.tally.clear()

    def _announce(self, target: Target[Any], case: Any, finding: Finding, index: int) -> bool:
        """Returns whether the finding was new to the run, and so has been saved."""
        self._pipe.send(Failed(index, finding))
        if (path := self._pipe.recv()) is not None:
            Reduction(target, case, finding, self._options, path).save("Not reduced yet.")
            self._pipe.send(Saved(target.family.length(case)))
        return path is not None

    def reduce(self, task: Reduce) -> None:
        batch, target = task.batch, self._targets[task.batch.target]
        options = replace(self._options, isolate=batch.isolate)
        reduction = Reduction(target, read_reproducer(task.path).case, task.finding, options, task.path)
        flaky = not reduction.repeats()
        if flaky:
            reduction.finish("Flaky: the case passed when it was tried again.")
        else:
            strategy = self._strategies[batch.target]
            reduction.run(partial(shrink_in_batch, strategy, batch.seed, task.index_in_batch))
        target.tally.clear()
        self._pipe.send(Reduced(reduction.finding, target.family.length(reduction.case), flaky))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(0, signal.SIGKILL)


def serve(pipe: Connection, status: MutableSequence[float], selection: "Selection", options: Options) -> None:
    """Do tasks until the pipe closes. `status` holds the guard's deadline, and the index of the current case."""
    os.setpgrp()  # so that a target's own children can be ended with it, and Ctrl-C reaches only the coordinator
    os.dup2(2, 1)  # what the code under test prints must not get into `--json`
    threading.Thread(target=_end_with_parent, daemon=True).start()
    publish_deadline(status)
    try:
        targets = selection.targets()
        worker = _Worker(pipe, status, targets, options)
        dedicate_process()
        pipe.send(Ready([TargetInfo(target.name, target.family.name, target.batch_size) for target in targets]))
        while task := pipe.recv():
            if isinstance(task, Batch):
                worker.check(task)
            else:
                worker.reduce(task)
    except InputError as error:
        pipe.send(Broken(str(error), users_fault=True))
    except Exception:
        pipe.send(Broken(traceback.format_exc(), users_fault=False))

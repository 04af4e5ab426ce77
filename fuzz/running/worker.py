"""A worker process. Targets, and so the user's code, live only here."""

import errno
import traceback
from collections.abc import Iterator, MutableSequence
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.guard import publish_deadline
from regfuzz.fuzz.guidance.watch import watches_for
from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.reproducer import read_reproducer
from regfuzz.fuzz.running.checking import BatchChecker
from regfuzz.fuzz.running.drawing import dedicate_process, shrink_tape
from regfuzz.fuzz.running.messages import (
    Batch,
    Broken,
    Message,
    Ready,
    Reduce,
    Reduced,
    Replay,
    Replayed,
    TargetInfo,
    Task,
)
from regfuzz.fuzz.running.process import Setup
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.verdict import judge

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Worker:
    def __init__(self, setup: Setup, status: MutableSequence[float]) -> None:
        selection, options = setup.selection, setup.options
        self._options = options
        self.targets = selection.targets()
        watches = watches_for(self.targets, options, selection, guided=setup.guided)
        self._checkers = [
            BatchChecker(target, options, watch, status) for target, watch in zip(self.targets, watches, strict=True)
        ]

    def perform(self, task: Task) -> Iterator[Message]:
        if isinstance(task, Batch):
            yield from self._checkers[task.target].check(task)
            return
        options = replace(self._options, isolate=task.isolate)
        yield self._reduce(task, options) if isinstance(task, Reduce) else self._replay(task, options)
        for target in self.targets:
            target.tally.clear()

    def _reduce(self, task: Reduce, options: Options) -> Reduced:
        target = self.targets[task.target]
        reduction = Reduction(target, read_reproducer(task.path).case, task.finding, options, task.path)
        flaky = not reduction.repeats()
        if flaky:
            reduction.finish("Flaky: the case passed when it was tried again.")
        elif task.tape is None:
            reduction.run()
        else:
            reduction.run(partial(shrink_tape, self._checkers[task.target].strategy, task.tape))
        return Reduced(reduction.finding, target.family.length(reduction.case), flaky)

    def _replay(self, task: Replay, options: Options) -> Replayed:
        reproducer = read_reproducer(task.path)
        verdicts: list[tuple[int, Finding | None]] = []
        refusals = []
        for number, target in enumerate(self.targets):
            if target.family is reproducer.family and reproducer.target in (None, target.name):
                try:
                    verdicts.append((number, judge(target, reproducer.case, options)))
                except InputError as error:
                    refusals.append(str(error))
        kind = " ".join(reproducer.header["finding"].words) if "finding" in reproducer.header else ""
        return Replayed(verdicts, reproducer.family.length(reproducer.case), kind, refusals)


def serve(pipe: Connection, status: MutableSequence[float], setup: Setup) -> None:
    """Do tasks until the pipe closes. `status` holds the guard's deadline, and the index of the current case."""
    publish_deadline(status)
    try:
        worker = _Worker(setup, status)
        dedicate_process()
        pipe.send(Ready([TargetInfo(target.name, target.family.name, target.batch_size) for target in worker.targets]))
        while task := pipe.recv():
            for message in worker.perform(task):
                pipe.send(message)
    except InputError as error:
        pipe.send(Broken(str(error), users_fault=True))
    except Exception as error:
        failed = f"regfuzz itself failed:\n{traceback.format_exc()}"
        no_room = isinstance(error, OSError) and error.errno in _NO_ROOM
        pipe.send(Broken(f"a worker cannot write: {error}" if no_room else failed, users_fault=False))

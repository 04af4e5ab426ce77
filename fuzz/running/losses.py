"""What to do when a worker dies."""

import signal
from collections import Counter

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.running.crew import InternalError
from regfuzz.fuzz.running.job import Observer
from regfuzz.fuzz.running.messages import Batch, Died, Reduce, Replay, Task
from regfuzz.fuzz.verdict import death

_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)
_MOST_ATTEMPTS = 4


class Losses:
    def __init__(self) -> None:
        self._fragile: set[int] = set()
        """The targets that have ended a worker."""
        self._attempts = Counter[object]()

    def protected(self, task: Task) -> Task:
        return task._replace(isolate=True) if not isinstance(task, Replay) and task.target in self._fragile else task

    def loaded(self) -> None:
        """A worker is ready."""
        del self._attempts["loading"]

    def after(self, died: Died, task: Task | None, was_ready: bool, observer: Observer) -> Task | None:
        """The task to do again, now with each case in a process of its own. Raises if that is of no use."""
        finding = death(died.exit_code)
        how = finding.message.partition(": ")[2] or finding.message
        # A signal from an operator or from the kernel is a finding only if the same case draws it again.
        from_outside = died.exit_code in _FROM_OUTSIDE
        if task is None and was_ready:
            return None
        key = "loading" if task is None else task.seed if isinstance(task, Batch) else (type(task), task.path)
        self._attempts[key] += 1
        if self._attempts[key] >= _MOST_ATTEMPTS or (not from_outside and (task is None or task.isolate)):
            problem = f"a worker ended unexpectedly, {how}"
            raise InternalError(problem) if was_ready else InputError(f"while the targets were loaded, {problem}")
        if from_outside:
            observer.note(f"a worker was ended by {how}; another takes over")
        elif isinstance(task, Batch | Reduce):
            self._fragile.add(task.target)
        if isinstance(task, Batch) and task.died is None:
            blamed = died.in_code_under_test and not from_outside
            task = task._replace(died=(died.case_index, finding if blamed else None))
        return None if task is None else task._replace(isolate=True)

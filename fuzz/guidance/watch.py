"""Sees what each case of one target reaches. It lives where the target does."""

import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.guard import under_test
from regfuzz.fuzz.guidance.branches import Probes
from regfuzz.fuzz.guidance.events import EVENTS, SINGLES, events_of, names_in, pairs_of
from regfuzz.fuzz.guidance.features import FEATURES
from regfuzz.fuzz.guidance.scope import our_modules, users_modules
from regfuzz.fuzz.guidance.signals import BRANCHES_HEADING, EVENTS_HEADING, PAIR_BITS
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.targets.allocator import AllocationTarget
from regfuzz.fuzz.targets.selection import Selection

_SURVEY_SHARE = 0.01
"""Of the time. Naming all of a program's features takes longer than judging it."""
_MOST_DEBT = 0.02

Survey = Counter[tuple[str, str]]
"""Cases by heading and name."""


class Watch:
    def __init__(
        self, target: Target[Any], options: Options, probes: Probes, listed: list[ModuleType], guided: bool
    ) -> None:
        """The survey names the branches of the `listed` modules one by one. Unless `guided`, only it is looked at."""
        self._target, self._options, self._probes = target, options, probes
        self._guided = guided
        self._features = FEATURES[target.family.name]
        self._listed = {
            1 << PAIR_BITS + 8 * number: (f"{BRANCHES_HEADING} {Path(str(module.__file__)).name}", name)
            for number, (module, name) in enumerate(probes.branches)
            if module in listed
        }
        self._named = SINGLES | sum(self._listed)
        possible = {**self._features.possible, **({EVENTS_HEADING: EVENTS} if self._allocates else {})}
        self._survey = Survey({(heading, name): 0 for heading, names in possible.items() for name in names})
        self._survey.update(dict.fromkeys(self._listed.values(), 0))
        self._surveyed = 0
        self._credit = self._began = 0.0

    @property
    def _allocates(self) -> bool:
        return isinstance(self._target, AllocationTarget)

    def begin(self) -> None:
        self._probes.clear()
        self._began = time.perf_counter()

    def signals(self, case: Any, passed: bool, seen: int) -> int:
        """Call it right after the case is judged. A case joins the survey by chance, or for a name not `seen` yet."""
        seconds, sampled = time.perf_counter() - self._began, self._credit >= 0
        signals = self._probes.taken() << PAIR_BITS
        if isinstance(self._target, AllocationTarget) and (allocation := self._target.accepted):
            self._target.accepted = None
            if passed and (sampled or self._guided):
                signals |= pairs_of(*events_of(case.function, case.machine, allocation))
        if sampled or (passed and signals & self._named & ~seen):
            began = time.perf_counter()
            self._take_survey(case, signals)
            self._credit = max(self._credit - (time.perf_counter() - began), -_MOST_DEBT)
        # Added last, or the sample would favour slow cases.
        self._credit = min(self._credit + seconds * _SURVEY_SHARE, _MOST_DEBT)
        return signals

    def _take_survey(self, case: Any, signals: int) -> None:
        # The census of a program runs our linear scan, which may have a fault planted.
        with suppress(Found), under_test("the census", self._options.timeout):
            has = self._features.of(case)
            self._survey.update(
                (heading, name) for heading, names in self._features.possible.items() for name in names if name in has
            )
        self._survey.update((EVENTS_HEADING, name) for name in names_in(signals))
        self._survey.update(name for bit, name in self._listed.items() if signals & bit)
        self._surveyed += 1

    def collect(self) -> tuple[int, Survey]:
        """The cases surveyed since the last call, and what they had. The first has a zero for every other name."""
        collected = self._surveyed, self._survey
        self._surveyed, self._survey = 0, Survey()
        return collected


def watches_for(targets: list[Target[Any]], options: Options, selection: Selection, *, guided: bool) -> list[Watch]:
    """Call it once in a process."""
    users = users_modules(selection) if guided else []
    probes = Probes([*users, *(our_modules(target.name for target in targets) if guided else [])])
    return [Watch(target, options, probes, users if target.arguments else [], guided) for target in targets]

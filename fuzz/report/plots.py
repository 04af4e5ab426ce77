"""Cases and coverage over time, as points for the page to draw."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from regfuzz.fuzz.campaign.records import Moment, RunRecord
from regfuzz.fuzz.report.wording import duration

WIDTH, HEIGHT = 470, 130

_SAMPLES = 160
_TIME_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600)


class Plot(NamedTuple):
    title: str
    points: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    findings: list[tuple[float, str]]
    """Where a bug was first found, and which."""


class _Track:
    """One run on the common clock, which stands still while no run is going."""

    def __init__(self, run: RunRecord, start: float) -> None:
        self.run, self.start, self.end = run, start, start + run.seconds
        moments = sorted((m for m in run.timeline if m.seconds < run.seconds), key=lambda moment: moment.seconds)
        coverage = max((moment.coverage for moment in run.timeline), default=0)
        self._moments = [Moment(0, 0, 0), *moments, Moment(run.seconds, run.cases, coverage)]

    def at(self, time: float, measure: Callable[[Moment], int]) -> float:
        seconds = max(time - self.start, 0)
        index = bisect_right(self._moments, seconds, key=lambda moment: moment.seconds)
        if index == len(self._moments):
            return measure(self._moments[-1])
        before, after = self._moments[index - 1 : index + 1]
        share = (seconds - before.seconds) / (after.seconds - before.seconds)
        return measure(before) + share * (measure(after) - measure(before))


def _tracks(runs: Sequence[RunRecord]) -> list[_Track]:
    tracks: list[_Track] = []
    idle, busy_until = 0.0, 0.0
    for run in runs:
        idle += max(run.started - busy_until, 0)
        busy_until = max(busy_until, run.started + run.seconds)
        tracks.append(_Track(run, run.started - idle))
    return tracks


def _round_step(least: float) -> float:
    unit = 10 ** math.floor(math.log10(max(least, 1)))
    return float(next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= least))


def _compact(number: float) -> str:
    scale, suffix = next((pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if number >= pair[0]), (1, ""))
    return f"{number / scale:g}{suffix}"


def plots(runs: Sequence[RunRecord]) -> list[Plot]:
    """Shards add up their cases. What they cover overlaps, so coverage is that of the run with the most."""
    tracks = _tracks(runs)
    span = max((track.end for track in tracks), default=0)
    if span < 0.001:
        return []
    times = [span * number / _SAMPLES for number in range(_SAMPLES + 1)]
    step = next((step for step in _TIME_STEPS if step * 5 >= span), 3600 * _round_step(span / 3600 / 5))
    x_ticks = [(WIDTH * n * step / span, duration(n * step) if n else "0") for n in range(int(span / step) + 1)]
    first: dict[tuple[str, str, str], tuple[float, str]] = {}
    for track in tracks:
        for found in track.run.findings:
            if found.count:
                mark = WIDTH * min((track.start + found.seconds) / span, 1), f"{found.kind} in {found.target}"
                first[found.identity] = min(mark, first.get(found.identity, mark))

    def plot(title: str, values: list[float]) -> Plot:
        rise = _round_step(max(values) / 4)
        steps = math.ceil(max(values) / rise)
        points = [(WIDTH * n / _SAMPLES, HEIGHT * (1 - value / (steps * rise))) for n, value in enumerate(values)]
        y_ticks = [(HEIGHT * (1 - n / steps), _compact(n * rise)) for n in range(steps + 1)]
        return Plot(title, points, x_ticks, y_ticks, sorted(first.values()))

    cases = [sum(track.at(time, lambda moment: moment.cases) for track in tracks) for time in times]
    coverage = [max(track.at(time, lambda moment: moment.coverage) for track in tracks) for time in times]
    covered = "Coverage: features, events and branches" + ", in the best run" * (len(runs) > 1)
    return [plot(title, values) for title, values in (("Cases", cases), (covered, coverage)) if max(values) > 0]

"""The zoo's results as Markdown."""

import platform
from pathlib import Path
from statistics import median

from regfuzz.fuzz.zoo.fault import Fault
from regfuzz.fuzz.zoo.score import Score
from regfuzz.fuzz.zoo.sources import REPORTS

MUTATION_HEADING = "## Faults that nobody chose"
"""From here on the file belongs to benchmarks/mutation.py."""


def headline(results: list[tuple[Fault, Score]]) -> str:
    scores = [score for _, score in results]
    text = f"{sum(score.found for score in scores)} of {len(scores)} faults are found with every seed."
    if reduced := [score for score in scores if score.instructions is not None]:
        slowest = max(search.seconds for score in scores for search in score.searches)
        instructions = median(score.instructions or 0 for score in reduced)
        reducing = median(score.reduction_seconds or 0 for score in reduced)
        text += (
            f" The median takes {median(score.seconds for score in scores):.2f} s, the slowest hunt {slowest:.1f} s."
            f" The median reproducer has {instructions:g} instructions and takes {reducing:.1f} s to reduce."
            f" {sum(score.reports == 1 for score in reduced)} are reported as exactly one bug."
        )
    return text


def _row(fault: Fault, score: Score) -> str:
    models = ", ".join(f"[{report}]({REPORTS[report]})" for report in fault.models.replace(",", " ").split())
    seconds = f"{score.seconds:.2f}" if score.found else f"missed with {sum(not s.found for s in score.searches)} seeds"
    reduced = ["", ""] if score.instructions is None else [score.instructions, f"{score.reduction_seconds:.1f}"]
    cells = [fault.name, fault.summary, models, fault.target, ", ".join(score.oracles), score.cases, seconds]
    return f"| {' | '.join(map(str, [*cells, *reduced, score.reports]))} |"


def write_scoreboard(results: list[tuple[Fault, Score]], seeds: int, path: Path) -> None:
    lines = [
        "# The fault zoo",
        "",
        headline(results),
        "",
        "Made by `regfuzz zoo`. Each fault is planted in a fresh process, and its target is fuzzed with the default",
        f"strategies, once for each of {seeds} seeds. Cases and seconds are the medians to the first finding.",
        f"Seconds are CPU time on one {platform.machine()} core with Python {platform.python_version()},",
        "without the start of the process. The first seed's finding is reduced. That hunt then goes on for a second:",
        "*oracles* are those that reject its failing cases, and *reports* is how many different bugs they are taken",
        "for. Which public report a fault resembles is model-labelled.",
        "",
        "| fault | slip | models | target | oracles | cases | seconds | instructions | seconds to reduce | reports |",
        "|---|---|---|---|---|--:|--:|--:|--:|--:|",
        *(_row(fault, score) for fault, score in results),
        "",
    ]
    _, heading, rest = (path.read_text(encoding="utf-8") if path.exists() else "").partition(MUTATION_HEADING)
    path.write_text("\n".join([*lines, heading + rest]).rstrip() + "\n", encoding="utf-8")

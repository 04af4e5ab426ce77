"""Writes reports/features.md: how often each trait appears in the cases of a default run.

python benchmarks/census.py [CASES]
"""

import sys
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings

from regfuzz.strategies import cases
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.census import TRAITS, traits

REPORT = Path(__file__).parent.parent / "reports" / "features.md"


def main(count: int) -> None:
    seen: Counter[str] = Counter()
    totals: Counter[str] = Counter()

    @seed(1)
    @settings(max_examples=count, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases())
    def count_traits(case: Case) -> None:
        seen.update(traits(case))
        totals.update(
            cases=1,
            instructions=case.function.size,
            inputs=len(case.inputs),
            edges=sum(len(block.edges) for block in case.function.blocks),
            taken=len({edge for outcome in case.outcomes for edge in outcome.path}),
        )

    count_traits()
    drawn = totals["cases"]
    lines = [
        "# What generated programs contain",
        "",
        f"`python benchmarks/census.py {count}` draws {drawn:,} cases from `cases()` with Hypothesis seed 1 and counts",
        "those that have each trait. Frames are the ones that `linear-scan` makes. Pressure is the peak number of live",
        "values; far past means at least twice the register count.",
        "",
        f"A case has {totals['instructions'] / drawn:.0f} instructions and {totals['inputs'] / drawn:.1f} inputs on "
        f"average. The inputs take {totals['taken'] / totals['edges']:.0%} of all edges; the checker covers the rest.",
    ]
    for heading, names in TRAITS.items():
        lines += "", f"## {heading}", "", "| trait | cases | share |", "|---|--:|--:|"
        lines += [f"| {name} | {seen[name]:,} | {seen[name] / drawn:.1%} |" for name in names]
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)

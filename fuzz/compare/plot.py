"""The report's plot."""

from collections.abc import Sequence

import pygal  # type: ignore[import-untyped]

from regfuzz.fuzz.compare.measurement import Row, totals

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
"""Told apart by colour-blind readers too."""


def plot_reloads(rows: Sequence[Row]) -> str:
    """An SVG bar chart. Workloads differ in size, so each is scaled to the contestant that reloads most in it."""
    workloads = list(dict.fromkeys(row.workload for row in rows))
    by_workload = [totals(row for row in rows if row.workload == workload) for workload in workloads]
    worst = [max(1, *(counts.reloads for counts in group.values())) for group in by_workload]
    chart = pygal.Bar(
        title="Executed reloads over all register counts (fewer is better)",
        y_title="% of the most",
        x_labels=workloads,
        range=(0, 100),
        width=960,
        height=420,
        legend_at_bottom=True,
        legend_at_bottom_columns=len(by_workload[0]),
        truncate_label=-1,
        style=pygal.style.Style(background="white", font_family="sans-serif", colors=_COLOURS),
        js=[],  # by default the file would fetch a script
        no_prefix=True,
    )
    chart.uuid = "reloads"  # by default random, which would change the file on every run
    for contestant in totals(rows):
        shares = [100 * group[contestant].reloads / most for group, most in zip(by_workload, worst, strict=True)]
        chart.add(contestant, [round(share, 1) for share in shares])
    return str(chart.render(is_unicode=True))

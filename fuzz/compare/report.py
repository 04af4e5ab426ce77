"""Writes spill-quality.md and its plot."""

import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from regfuzz.fuzz.compare.contestants import Contestant
from regfuzz.fuzz.compare.counts import total
from regfuzz.fuzz.compare.measurement import Row, totals
from regfuzz.fuzz.compare.plot import plot_reloads
from regfuzz.fuzz.compare.workloads import RANDOM, RANDOM_PROGRAMS, RANDOM_SIZE

REPORT, PLOT = "spill-quality.md", "spill-quality.svg"
COLUMNS = ("reloads", "spills", "moves", "saves", "instructions", "mean frame (B)", "mean time (ms)")
_FLOOR = "floor"

_METHOD = f"""\
Each program is allocated, assembled and run in Unicorn, and its answer is checked. The counts come from the machine
code as it is executed, summed over a program's inputs.

| figure | meaning |
|---|---|
| reloads, spills | Registers loaded from and stored to the stack. Stack arguments count; saves and restores do not. |
| moves | Copies from one register to another. |
| saves | Callee-saved registers saved, the link register included. Each is also restored. |
| instructions | All of them, with prologue, epilogue and remade constants, without callees. |
| mean frame | How far below its first value SP is at any stack access, per program. |
| mean time | CPU time to allocate, per program. |
| registers | Allocatable per class, about half of them callee-saved. 32 stands for all: 26 integer and 32 vector. |

`{_FLOOR}` is a lower bound on reloads: Belady's algorithm on the path that each input takes, as if that were known
beforehand, with free moves and no room for temporaries. It binds any allocator that keeps the order of instructions,
holds values only in allocatable registers of their class, and remakes only constants. With branches it is out of reach.

`{RANDOM}` is a fixed set of {RANDOM_PROGRAMS} generated programs of about {RANDOM_SIZE} instructions. They have calls
with stack arguments, vectors that live across calls, and permuted block parameters, so they reload on any machine.
The other workloads are the kernels of `regfuzz.fuzz.kernels`."""


def _table(header: Sequence[str], lines: Iterable[Sequence[object]], labels: int = 1) -> str:
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in line] for line in (header, rule, *lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def figures(rows: Sequence[Row]) -> list[int | str]:
    """One for each of `COLUMNS`."""
    *executed, frame_bytes = total([row.counts for row in rows])
    programs = sum(row.programs for row in rows)
    return [*executed, round(frame_bytes / programs), f"{1000 * sum(row.seconds for row in rows) / programs:.1f}"]


def _floor(rows: Sequence[Row]) -> int:
    return sum({(row.workload, row.registers): row.floor for row in rows}.values())


def _with_floor(rows: Sequence[Row]) -> list[list[int | str]]:
    """A line for each contestant, and one for the floor."""
    lines = [[name, *figures([row for row in rows if row.contestant == name])] for name in totals(rows)]
    return [*lines, [_FLOOR, _floor(rows), *[""] * (len(COLUMNS) - 1)]]


def _ratios(rows: Sequence[Row]) -> str:
    reloads = {name: counts.reloads for name, counts in totals(rows).items()} | {_FLOOR: _floor(rows)}
    names = list(reloads)
    lines = [
        [name, *(f"{reloads[name] / reloads[other]:.2f}" if reloads[other] else "-" for other in names)]
        for name in names
    ]
    return _table(["reloads of", *(f"÷ {name}" for name in names)], lines)


def render(rows: Sequence[Row], contestants: Sequence[Contestant]) -> str:
    names = list(totals(rows))
    parts = [
        "# Spill quality",
        f"Made by `regfuzz compare` with Python {platform.python_version()} on {platform.machine()}.",
        f"![Executed reloads by workload]({PLOT})",
        "## Totals",
        "Over all workloads and register counts.",
        _table(["allocator", *COLUMNS], _with_floor(rows)),
        _ratios(rows),
    ]
    for contestant in contestants:
        if contestant.name not in names:
            parts.append(f"`{contestant.name}` is left out, as it is not installed: {contestant.missing()}")
        elif contestant.note:
            parts.append(f"`{contestant.name}`: {contestant.note}")
    parts += "## Method", _METHOD
    for workload in dict.fromkeys(row.workload for row in rows):
        own = [row for row in rows if row.workload == workload]
        lines = [
            [registers, *line]
            for registers in dict.fromkeys(row.registers for row in own)
            for line in _with_floor([row for row in own if row.registers == registers])
        ]
        parts += f"## {workload}", _table(["registers", "allocator", *COLUMNS], lines, labels=2)
    return "\n\n".join(parts) + "\n"


def write_report(rows: Sequence[Row], contestants: Sequence[Contestant], folder: Path) -> Path:
    (folder / PLOT).write_text(plot_reloads(rows), encoding="utf-8")
    (folder / REPORT).write_text(render(rows, contestants), encoding="utf-8")
    return folder / REPORT

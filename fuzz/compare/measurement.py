"""Runs every contestant on every workload and machine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compare.contestants import Contestant
from regfuzz.fuzz.compare.counts import Counts, Meter, total
from regfuzz.fuzz.compare.floor import fewest_reloads
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.case import Case


class Row(NamedTuple):
    """Sums over the programs of a workload."""

    contestant: str
    workload: str
    registers: int
    programs: int
    counts: Counts
    seconds: float
    floor: int
    """The fewest reloads that any allocator could execute."""


def measure(
    contestants: Sequence[Contestant], workloads: Mapping[str, Sequence[Case]], register_counts: Sequence[int]
) -> Iterator[Row]:
    """Raises `Found` if any code is wrong, since its figures would mean nothing."""
    meter = Meter()
    for workload, cases in workloads.items():
        for registers in register_counts:
            machine = Machine.with_registers(registers)
            moved = [replace(case, machine=machine).with_outcomes(case.function, case.outcomes) for case in cases]
            floor = sum(map(fewest_reloads, moved))
            for contestant in contestants:
                try:
                    built = [contestant.build(case) for case in moved]
                    counts = total([meter.measure(image, case) for (image, _), case in zip(built, moved, strict=True)])
                except Found as found:
                    kind, message, cause, details = found.finding
                    where = f"{contestant.name} on {workload} with {registers} registers"
                    raise Found(kind, f"{where}: {message}", cause, details) from None
                seconds = sum(each.seconds for each in built)
                yield Row(contestant.name, workload, registers, len(cases), counts, seconds, floor)


def totals(rows: Iterable[Row]) -> dict[str, Counts]:
    """By contestant."""
    grouped: dict[str, list[Counts]] = {}
    for row in rows:
        grouped.setdefault(row.contestant, []).append(row.counts)
    return {contestant: total(counts) for contestant, counts in grouped.items()}

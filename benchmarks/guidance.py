"""Guided against unguided search, in CPU seconds to the first failure, on faults of the zoo.

python benchmarks/guidance.py [--seeds N] [--seconds S] FAULT...
"""

import math
import multiprocessing
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

import click

from regfuzz.fuzz.zoo.catalogue import fault_named
from regfuzz.fuzz.zoo.fault import plant
from regfuzz.fuzz.zoo.score import Search

Result = TypeVar("Result")


def _in_process(method: str, work: Callable[[], Result]) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        return pool.submit(work).result()


def _hunt(target: str, seed: int, seconds: float, guided: bool) -> Search:
    from regfuzz.fuzz.guidance.watch import watches_for
    from regfuzz.fuzz.running.drawing import dedicate_process
    from regfuzz.fuzz.target import Options
    from regfuzz.fuzz.targets.selection import Selection, named_targets
    from regfuzz.fuzz.zoo.hunt import Hunt

    targets = named_targets(target)
    began = time.process_time()
    watches = watches_for(targets, Options(), Selection(), guided=True) if guided else None
    setting_up = time.process_time() - began
    dedicate_process()
    search, _ = Hunt(targets, seed, watches).next_failure(seconds - setting_up)
    return search._replace(seconds=search.seconds + setting_up)


def _hunts(name: str, seeds: range, seconds: float) -> list[tuple[Search, Search]]:
    """Unguided and guided, for each seed. Each hunt starts with cold caches."""
    fault = fault_named(name)
    plant(fault)
    import regfuzz.fuzz.zoo.hunt  # noqa: F401  (once for all hunts, and outside their time)

    def hunt(seed: int, guided: bool) -> Search:
        return _in_process("fork", partial(_hunt, fault.target, seed, seconds, guided))

    return [(hunt(seed, False), hunt(seed, True)) for seed in seeds]


def _per_find(searches: Sequence[Search]) -> float:
    """Hunts that gave up count with their time."""
    return sum(search.seconds for search in searches) / max(sum(search.found for search in searches), 0.5)


def _speedup(faults: Sequence[Sequence[tuple[Search, Search]]]) -> float:
    sides = [list(zip(*pairs, strict=True)) for pairs in faults]
    return math.prod(_per_find(unguided) / _per_find(guided) for unguided, guided in sides) ** (1 / len(faults))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, metavar="FAULT...")
@click.option("--seeds", default=5, show_default=True)
@click.option("--first-seed", default=1, show_default=True)
@click.option("--seconds", default=30.0, show_default=True, help="When a hunt gives up.")
def main(names: Sequence[str], seeds: int, first_seed: int, seconds: float) -> None:
    print("| fault | unguided: found | seconds a find | guided: found | seconds a find |\n|---|--:|--:|--:|--:|")
    faults = []
    for name in names:
        faults.append(_in_process("spawn", partial(_hunts, name, range(first_seed, first_seed + seeds), seconds)))
        sides = zip(*faults[-1], strict=True)
        cells = [f"{sum(search.found for search in side)} | {_per_find(side):.1f}" for side in sides]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    chance = random.Random(0)
    resampled = sorted(_speedup([chance.choices(pairs, k=seeds) for pairs in faults]) for _ in range(1000))
    print(f"\nGuided is {_speedup(faults):.2f} times as fast (90%: {resampled[50]:.2f} to {resampled[950]:.2f}).")


if __name__ == "__main__":
    main()

"""Gives each fault a fresh process of its own."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from regfuzz.fuzz.zoo.fault import Fault, plant
from regfuzz.fuzz.zoo.score import Score


def _score(fault: Fault, seeds: list[int], seconds: float, folder: Path) -> Score:
    plant(fault)
    from regfuzz.fuzz.zoo.hunt import score_target  # only now, when the fault is in place

    return score_target(fault.target, seeds, seconds, folder / f"{fault.name}.rf")


def score_faults(
    faults: Sequence[Fault], *, seeds: list[int], seconds: float, folder: Path, jobs: int
) -> Iterator[tuple[Fault, Score]]:
    """In order, as they are done. Reproducers go to `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    try:
        yield from zip(
            faults, pool.map(partial(_score, seeds=seeds, seconds=seconds, folder=folder), faults), strict=True
        )
    except BaseException:
        for child in multiprocessing.active_children():
            child.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)

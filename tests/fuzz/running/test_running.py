import math
import multiprocessing
import random
from itertools import pairwise

from regfuzz.fuzz.campaign.records import RunRecord
from regfuzz.fuzz.running import process
from regfuzz.fuzz.running.coordinator import Coordinator, Job
from regfuzz.fuzz.running.distinct import EXACTLY_COUNTED, DistinctCount
from regfuzz.fuzz.running.drawing import draw_batch, shrink_tape
from regfuzz.fuzz.running.messages import TargetInfo
from regfuzz.fuzz.running.schedule import Schedule
from regfuzz.fuzz.running.summary import Summary
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection
from regfuzz.strategies.tape import tapes

TAPES = tapes(16, bytes)


def test_a_batch_depends_on_its_seed_alone():
    assert draw_batch(TAPES, 1, 30)[:10] == draw_batch(TAPES, 1, 10) != draw_batch(TAPES, 2, 10)


def test_hypothesis_shrinks_the_case_that_failed():
    failing = draw_batch(TAPES, 1, 20)[17]
    offered = []
    shrink_tape(TAPES, failing, lambda tape: offered.append(tape) or max(tape) == max(failing))
    assert offered[0] <= failing
    assert min(tape for tape in offered if max(tape) == max(failing)) < failing


def test_the_cases_are_shared_among_the_targets():
    schedule = Schedule([TargetInfo(name, "program", 100) for name in "abc"], 1, None, 1000, math.inf)
    batches = list(iter(schedule.next_batch, None))
    assert [sum(batch.length for batch in batches if batch.target == n) for n in range(3)] == [334, 333, 333]
    assert len({batch.seed for batch in batches}) == len(batches)


def test_distinct_cases_are_counted_exactly_and_then_closely():
    chance, count = random.Random(1), DistinctCount()
    hashes = [chance.getrandbits(64) for _ in range(EXACTLY_COUNTED + 100_000)]
    assert count.add(hashes[:1000] * 2) == 1000
    total = 1000 + sum(count.add(hashes[start : start + 1000] * 2) for start in range(0, len(hashes), 1000))
    assert abs(total / len(hashes) - 1) < 0.01


def test_the_timeline_stays_short_and_ends_with_the_run():
    summary = Summary(RunRecord(name="run", seed=1, started=0))
    for tick in range(1, 30_001):
        summary.mark_time(tick / 10, tick)
    times = [moment.seconds for moment in summary.record.timeline]
    assert 90 < len(times) <= 200
    assert (times[0], times[-1]) == (0.1, 3000)
    assert max(later - earlier for earlier, later in pairwise(times)) < 60


def test_workers_are_renewed_and_no_case_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(process.WorkerProcess, "worn", property(lambda worker: worker.began > 0))
    hired = []
    hire = process.LocalCrew.hire
    monkeypatch.setattr(process.LocalCrew, "hire", lambda crew: hired.append(1) or hire(crew))
    selection, options = Selection(names=("linear-scan",)), Options(size=5, checker_only=True)
    summary = Coordinator(Job(selection=selection, options=options, out=tmp_path, seed=1, cases=200)).run()
    assert (summary.cases, len(hired)) == (200, 2)


def test_a_worker_whose_pipe_closes_ends_without_a_traceback(capfd):
    worker = process.WorkerProcess(process.Setup(Selection(names=("pool",)), Options(), (), ".", guided=False))
    worker.pipe.close()
    for child in multiprocessing.active_children():
        child.join()
    assert capfd.readouterr().err == ""

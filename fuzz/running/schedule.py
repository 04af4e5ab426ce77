"""Which batch comes next. With a number of cases, the batches depend on the seed alone, and not on the jobs."""

import hashlib
import time

from regfuzz.fuzz.running.messages import Batch, TargetInfo


class Schedule:
    def __init__(
        self, targets: list[TargetInfo], seed: int | str, size: int | None, cases: int | None, deadline: float
    ) -> None:
        self._seed, self._deadline = seed, deadline
        self._sizes = [max(1, target.batch_size * 100 // max(size or 0, 100)) for target in targets]
        share, extra = divmod(cases or 0, len(targets))
        self._left = [share + (number < extra) if cases else 1 << 62 for number in range(len(targets))]
        self._issued = [0] * len(targets)
        self._seconds = [0.0] * len(targets)
        self._completed = [0] * len(targets)

    def next_batch(self) -> Batch | None:
        """One for the target that has had the least time, counting batches under way at the usual cost."""
        waiting = [number for number, left in enumerate(self._left) if left]
        if not waiting or (time.monotonic() > self._deadline and any(self._issued)):
            return None
        number = min(waiting, key=lambda n: self._issued[n] * (self._seconds[n] + 0.01) / max(self._completed[n], 1))
        label = f"{self._seed} {number} {self._issued[number]}"
        count = min(self._left[number], self._sizes[number])
        self._left[number] -= count
        self._issued[number] += 1
        return Batch(
            number, int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest()), count, self._deadline
        )

    def completed(self, batch: Batch, seconds: float) -> None:
        self._seconds[batch.target] += seconds
        self._completed[batch.target] += 1

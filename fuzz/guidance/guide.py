"""Keeps the cases of one target that reached something new, and chooses which of them to mutate."""

from collections.abc import Iterable
from random import Random

from regfuzz.fuzz.campaign.corpus import Corpus, Entry, rarity_of
from regfuzz.fuzz.running.messages import Batch, Discovery, Stored

MUTANT_SHARE = 0.5
WARM_UP = 500
"""Until this many cases have been tried, nearly every case is new, and none is worth mutating."""
_FIXED_WORK = 60
"""What a case costs besides its instructions."""


class Guide:
    def __init__(self, corpus: Corpus | None = None, *, mutate: bool = True) -> None:
        self._corpus, self._mutate = corpus, mutate
        self._unread = corpus.names() if corpus else []
        self._unwritten: list[tuple[Entry, int]] = []
        self._redundant: list[str] = []
        self._tapes: list[bytes] = []
        self._weights: list[float] = []
        self._tried = self._batches = 0
        self._seen = 0
        """The signals of the cases that can be mutated."""
        self.reached = 0
        """Those, and the signals of stored cases that an older generator made."""
        self.corpus_size = len(self._unread)

    def plan(self, batch: Batch) -> Batch:
        """Every other batch replays the corpus, until that is done."""
        self._batches += 1
        batch = batch._replace(seen=self._seen)
        if self._batches % 2 == 0 and (stored := self._read(batch.length)):
            return batch._replace(stored=stored, length=len(stored))
        if not self._mutate or self._tried < WARM_UP or not self._tapes:
            return batch
        chance = Random(~batch.seed)
        count = int(batch.length * MUTANT_SHARE + chance.random())
        return batch._replace(parents=tuple(chance.choices(self._tapes, self._weights, k=count)))

    def _read(self, most: int) -> tuple[Stored, ...]:
        stored: list[Stored] = []
        while self._corpus and self._unread and len(stored) < most:
            if entry := self._corpus.read(name := self._unread.pop()):
                stored.append(Stored(name, entry.case, entry.tape))
            else:
                self.corpus_size -= 1
        return tuple(stored)

    def learn(self, tried: int, discoveries: Iterable[Discovery]) -> None:
        self._tried += tried
        for discovery in discoveries:
            self._consider(discovery)
        # A run too short to replay the corpus leaves it as it is, or such runs would grow it without end.
        if self._corpus and not self._unread:
            while self._redundant:  # first, since the same case may have been found again
                self._corpus.remove(self._redundant.pop())
                self.corpus_size -= 1
            while self._unwritten:
                self._corpus.add(*self._unwritten.pop())
                self.corpus_size += 1

    def _consider(self, discovery: Discovery) -> None:
        signals, text, tape, work, stored_as = discovery
        if not signals & ~(self.reached if tape is None else self._seen):
            self._redundant += [stored_as] if stored_as else []
            return
        self.reached |= signals
        if tape is None:
            return
        self._seen |= signals
        # What took n cases to reach has a chance of about 1/n, so late finds deserve the most time.
        rarity = rarity_of(stored_as) if stored_as else self._tried
        self._tapes.append(tape)
        self._weights.append((rarity + 1) / (work + _FIXED_WORK))
        if self._corpus and not stored_as:
            self._unwritten.append((Entry(case=text, tape=tape), rarity))

"""Keeps the cases of one target that reached something new, and chooses which of them to mutate."""

import math
from collections.abc import Iterable

from regfuzz.fuzz.campaign.corpus import Corpus, Entry, rarity_of
from regfuzz.fuzz.guidance.signals import count_branches
from regfuzz.fuzz.running.messages import Batch, Discovery, Stored

MUTANT_SHARE = 0.5
WARM_UP = 4000
"""Fresh cases find most bugs within this many, and sooner than mutants do."""
RARE = 100
"""A branch is rare if it took this many cases to reach."""
MUTANTS = 2000
"""Of each case that took a rare branch."""


class Guide:
    def __init__(self, corpus: Corpus | None = None) -> None:
        self._corpus = corpus
        self._unread = corpus.names() if corpus else []
        self._unwritten: list[tuple[Entry, int]] = []
        self._redundant: list[str] = []
        self._parents: list[bytes] = []
        """A tape for each mutant that is due; the latest find is last, and goes first."""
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
        if self._tried < WARM_UP:
            return batch
        count = min(len(self._parents), math.ceil(batch.length * MUTANT_SHARE))
        return batch._replace(parents=tuple(self._parents.pop() for _ in range(count)))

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
        signals, text, tape, stored_as = discovery
        if not signals & ~(self.reached if tape is None else self._seen):
            self._redundant += [stored_as] if stored_as else []
            return
        self.reached |= signals
        if tape is None:
            return
        rarity = rarity_of(stored_as) if stored_as else self._tried
        if rarity >= RARE and count_branches(signals & ~self._seen):
            self._parents += [tape] * MUTANTS
        self._seen |= signals
        if self._corpus and not stored_as:
            self._unwritten.append((Entry(case=text, tape=tape), rarity))

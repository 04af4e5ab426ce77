import json
import math

import pytest

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.corpus import Corpus
from regfuzz.fuzz.guidance.guide import MUTANTS, RARE, WARM_UP, Guide
from regfuzz.fuzz.guidance.signals import PAIR_BITS
from regfuzz.fuzz.guidance.watch import watches_for
from regfuzz.fuzz.running.checking import BatchChecker
from regfuzz.fuzz.running.messages import Batch, Discovery
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.selection import Selection, named_targets

BATCH = Batch(0, 1, 100, math.inf)


def discovery(signals, tape):
    return Discovery(signals, tape.decode(), tape, None)


def test_only_what_is_new_is_kept_and_only_a_rare_branch_is_mutated(tmp_path):
    corpus = Corpus(tmp_path, "target")
    guide = Guide(corpus)
    guide.learn(10, [discovery(0b011 | 1 << PAIR_BITS, b"common"), discovery(0b001, b"nothing new")])
    guide.learn(RARE, [discovery(0b101, b"rare event"), discovery(2 << PAIR_BITS, b"rare branch")])
    assert guide.plan(BATCH).parents == ()
    guide.learn(WARM_UP, [])
    batches = [guide.plan(BATCH).parents for _ in range(MUTANTS)]
    assert 0 < len(batches[0]) < BATCH.length
    assert [parent for parents in batches for parent in parents] == [b"rare branch"] * MUTANTS
    assert {corpus.read(name).case for name in corpus.names()} == {"common", "rare event", "rare branch"}


def test_a_damaged_entry_is_dropped_and_a_newer_one_is_refused(tmp_path):
    corpus = Corpus(tmp_path, "target")
    Guide(corpus).learn(1, [discovery(1, b"a"), discovery(2, b"b")])
    damaged, newer = tmp_path.glob("corpus/*/*.json")
    damaged.write_text("{")
    assert corpus.read(damaged.name) is None
    assert corpus.names() == [newer.name]
    newer.write_text(json.dumps({"regfuzz": 2}))
    with pytest.raises(InputError, match="newer than this regfuzz"):
        corpus.read(newer.name)


def replayed_by_a_run(folder, size, batches):
    """The stored cases that a run checked, by whether they can be mutated. `size` stands for the generator."""
    (target,), options = named_targets("linear-scan"), Options(size=size, checker_only=True)
    # The selection names no code, so no probes are left in this process.
    target.name = "unprobed"
    (watch,) = watches_for([target], options, Selection(), guided=True)
    checker, guide = BatchChecker(target, options, watch, [0.0, 0.0]), Guide(Corpus(folder, "target"))
    replayed = {}
    for seed in range(batches):
        batch = guide.plan(BATCH._replace(seed=seed, length=30))
        outcomes = list(checker.outcomes(batch))
        guide.learn(len(outcomes), [outcome.discovery for outcome in outcomes if outcome.discovery])
        replayed |= {target.family.write(each.case): each.tape is not None for each in outcomes if batch.stored}
    return replayed


def test_the_corpus_survives_a_change_of_the_generator(tmp_path):
    def stored():
        return {json.loads(path.read_text())["case"] for path in tmp_path.glob("corpus/*/*.json")}

    assert replayed_by_a_run(tmp_path, 60, 1) == {}
    first = stored()
    assert len(first) > 5
    assert replayed_by_a_run(tmp_path, 60, 2) == dict.fromkeys(first, True)
    assert stored() == first
    assert replayed_by_a_run(tmp_path, 5, 4) == dict.fromkeys(first, False)
    assert stored() & first
    assert stored() - first

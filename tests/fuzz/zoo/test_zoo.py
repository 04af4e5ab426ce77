import shlex
from pathlib import Path

import pytest

from regfuzz.fuzz.targets.selection import BUILT_IN
from regfuzz.fuzz.zoo.catalogue import FAULTS
from regfuzz.fuzz.zoo.score import Score, Search
from regfuzz.fuzz.zoo.scoreboard import MUTATION_HEADING, write_scoreboard
from regfuzz.fuzz.zoo.sources import REPORTS

ROOT = Path(__file__).parents[3]


def test_every_fault_applies_to_today_s_source():
    for fault in FAULTS.values():
        source = ROOT.joinpath(*fault.module.split(".")[1:]).with_suffix(".py").read_text()
        assert fault.applied_to(source) != source
        compile(fault.applied_to(source), fault.name, "exec")


def test_every_public_report_and_every_target_has_a_fault():
    assert {report for fault in FAULTS.values() for report in fault.models.replace(",", " ").split()} == set(REPORTS)
    assert {fault.target for fault in FAULTS.values()} == set(BUILT_IN)


@pytest.mark.parametrize(
    "name", ["dropped-spill", "two-values-in-one-slot", "fixed-slot-count", "double-release", "exhausted-pool-reuses"]
)
def test_a_planted_fault_is_found_and_saved_and_fails_again(regfuzz, tmp_path, name):
    run = "run", "--target", FAULTS[name].target, "--exitfirst", "--cases", 20_000, "--seed", 1, "--jobs", 1
    (finding,) = regfuzz.json("--fault", name, *run, status=1)["findings"]
    assert finding["instructions"] <= 10
    command = (tmp_path / finding["reproducer"]).read_text().rpartition("# Replay: regfuzz")[2]
    assert finding["kind"] in regfuzz(*shlex.split(command), status=1).stdout
    regfuzz("replay", finding["reproducer"], status=0)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("upper-halves-survive-calls", "checker"),
        ("cycle-slot-reused", "checker"),
        ("vector-spilled-as-double", "emulation"),
        ("frame-size-misaligned", "emulation"),
        ("jump-table-skips-moves", "emulation"),
        ("bit-test-not-relaxed", "assembler"),
    ],
)
def test_the_quick_part_of_the_zoo(regfuzz, name, oracle):
    (score,) = regfuzz.json("zoo", "--fault", name, "--seeds", 1, "--jobs", 1, status=0)["faults"]
    assert score["found"]
    assert oracle in score["oracles"]


def test_a_reproducer_tells_the_whole_story(regfuzz, tmp_path):
    run = "run", "--target", "linear-scan", "--exitfirst", "--seed", 1, "--jobs", 1
    (finding,) = regfuzz.json("--fault", "vector-spilled-as-double", *run, status=1)["findings"]
    text = (tmp_path / finding["reproducer"]).read_text()
    for part in ", expected ", "First departure from the interpreter", "Checker: ", "str d":
        assert part in text


def test_the_scoreboard_keeps_the_mutation_score(tmp_path):
    path = tmp_path / "zoo.md"
    path.write_text(f"old\n\n{MUTATION_HEADING}\n\nkept\n")
    write_scoreboard([(FAULTS["dropped-spill"], Score([Search(False, 9, 60.0)]))], 1, path)
    assert path.read_text().startswith("# The fault zoo\n\n0 of 1 faults")
    assert path.read_text().endswith(f"{MUTATION_HEADING}\n\nkept\n")

import json
import shutil
from pathlib import Path

import pytest

from regfuzz.fuzz.campaign.records import TargetRecord
from regfuzz.fuzz.report import write_reports
from regfuzz.fuzz.report.merging import merge
from regfuzz.fuzz.report.plots import HEIGHT, plots


def test_four_shards_hold_the_sum_of_their_cases_and_each_bug_once(regfuzz, folders, tmp_path):
    for shard in 1, 2, 3, 4:
        common = folders.finding(
            kind=("wrong-result", "wrong-call")[shard % 2], count=shard, instructions=10 - shard, reproducer="a.rf"
        )
        own = [folders.finding(f"only in {shard}")] * (shard > 2)
        folders.run(f"s{shard}", common, *own, cases=10**shard, shard=(shard, 4), comments=f"# from {shard}\n")
    report = regfuzz.json("report", "s1", "s2", "s3", "s4", "s2", "--out", "all", status=1)
    assert (report["cases"], report["warnings"]) == (11110, [])
    assert report == json.loads((tmp_path / "all/report.json").read_text())
    found = {
        each["cause"]: (each["count"], (tmp_path / each["reproducer"]).read_text()[-2]) for each in report["findings"]
    }
    assert found == {"a cause": (10, "4"), "only in 3": (1, "3"), "only in 4": (1, "4")}
    assert {Path(each["reproducer"]).parts[0] for each in report["findings"]} == {"all"}


def test_a_later_copy_of_a_folder_has_the_last_word(folders, tmp_path):
    before = folders.run("before", folders.finding())
    after = shutil.copytree(before, tmp_path / "after")
    folders.run("after", folders.finding(status="fixed", count=0))
    for order in [before, after], [after, before]:
        report = merge(order)
        assert (report.cases, report.exit_status, [bug.status for bug in report.bugs]) == (200, 0, ["fixed"])


def test_a_run_that_was_copied_while_it_went_counts_as_it_ended(folders):
    early = folders.run("early", name="same", started=1e9, state="running", seconds=3.0, cases=30)
    late = folders.run("late", name="same", started=1e9, cases=100)
    assert [(report.cases, report.warnings) for report in map(merge, ([early, late], [late, early]))] == [(100, [])] * 2


@pytest.mark.parametrize(
    ("first", "second", "status", "exit_status"),
    [
        ("new", "fixed", "new", 1),
        ("new", "known", "new", 1),
        ("new", "still failing", "still failing", 1),
        ("flaky", "new", "new", 1),
        ("flaky", "fixed", "flaky", 1),
        ("known", "fixed", "known", 0),
    ],
)
def test_a_bug_that_fails_in_any_folder_fails(folders, first, second, status, exit_status):
    given = [folders.run(name, folders.finding(status=name)) for name in (first, second)]
    for report in map(merge, (given, given[::-1])):
        assert ([bug.status for bug in report.bugs], report.exit_status) == ([status], exit_status)


def test_deleting_a_reproducer_retires_its_bug_once_the_folder_is_run_again(folders):
    folder = folders.run("night", folders.finding())
    (folder / "bug.rf").unlink()
    written = write_reports([folder], folder)
    assert written.report.exit_status == 1
    assert "no longer in the folder" in written.page.read_text()
    folders.run("night")
    assert (merge([folder]).exit_status, merge([folder]).bugs[0].status) == (0, "deleted")


def test_a_campaign_that_proves_nothing_does_not_pass(folders):
    assert merge([folders.run("empty", cases=0)]).exit_status == 3
    assert merge([folders.run("broken", state="failed"), folders.run("fine")]).exit_status == 3
    assert merge([folders.run("broken")]).exit_status == 0


def test_a_missing_or_killed_shard_is_pointed_out(folders):
    report = merge([folders.run("a", shard=(1, 4)), folders.run("b", shard=(3, 4), state="running")])
    assert report.warnings == ["Run run2 was killed, or is still going.", "Of 4 shards, this report has only 1, 3."]


def test_a_feature_is_reached_if_any_run_reached_it(folders):
    def reaching(name, **counts):
        return folders.run(name, targets={"ours": TargetRecord(cases=9, surveyed=5, reached={"Ops": counts})})

    given = [reaching("a", add=2, mul=0, tbl=0), reaching("b", add=1, mul=3, tbl=0)]
    written = write_reports(given, given[0])
    assert written.report.targets["ours"].reached == {"Ops": {"add": 3, "mul": 3, "tbl": 0}}
    assert "Never reached: tbl<" in written.page.read_text()


def test_shards_are_plotted_side_by_side_and_nights_one_after_another(folders):
    shards = plots(merge([folders.run(name, started=1e9) for name in "ab"]).runs)
    nights = plots(merge([folders.run("nights"), folders.run("nights")]).runs)
    assert [cases.x_ticks[-1][1] for cases, _ in (shards, nights)] == ["10 s", "20 s"]
    for cases, coverage in shards, nights:
        assert (cases.points[0][1], cases.points[-1][1], cases.y_ticks[-1][1]) == (HEIGHT, 0, "200")
        assert coverage.y_ticks[-1][1] == "40"


def test_a_wrong_folder_is_explained(regfuzz, folders):
    folders.run("shards/one")
    assert "as in shards/*" in regfuzz("report", "shards", status=2).stderr
    assert "nowhere: there is no such folder" in regfuzz("report", "nowhere", status=2).stderr


def test_the_report_s_own_folder_may_be_among_those_given(regfuzz, folders, tmp_path):
    folders.run("one")
    (tmp_path / "all").mkdir()
    assert "Nothing found; 100 cases" in regfuzz("report", "all", "one", "--out", "all", status=0).stdout


def test_a_reproducer_that_comes_to_fail_in_another_way_leaves_its_old_bug(folders):
    folders.run("night", folders.finding("first"))
    folders.run("night", folders.finding("second", status="still failing"))
    report = merge([folders.run("night", folders.finding("second", status="fixed"))])
    assert ([bug.record.cause for bug in report.bugs], report.exit_status) == (["second"], 0)

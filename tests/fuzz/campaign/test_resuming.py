import json
import shutil
import signal

import pytest

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.folder import read_campaign

SHORT = "--jobs", 1, "--cases", 80


def statuses(summary):
    return {finding["cause"].split()[0]: finding["status"] for finding in summary["findings"] + summary["fixed"]}


def test_a_finding_is_new_then_still_failing_then_fixed_and_news_if_it_comes_back(regfuzz, run, tmp_path):
    arguments = *run, *SHORT, "--out", "a/b c"
    (tmp_path / "mul.bug").touch()
    (first,) = regfuzz.json(*arguments, status=1)["findings"]
    text = (tmp_path / first["reproducer"]).read_text()
    assert text.endswith(f"'{first['reproducer']}'\n")

    (tmp_path / "udiv.bug").touch()
    assert statuses(regfuzz.json(*arguments, status=1)) == {"KeyError": "still failing", "IndexError": "new"}

    (tmp_path / "mul.bug").unlink()
    nightly = *arguments, "--known", "a/b c"
    assert statuses(regfuzz.json(*nightly, status=0)) == {"KeyError": "fixed", "IndexError": "known"}

    (tmp_path / "mul.bug").touch()
    assert statuses(regfuzz.json(*nightly, status=1)) == {"KeyError": "new", "IndexError": "known"}
    assert (tmp_path / first["reproducer"]).read_text() == text
    assert len(list((tmp_path / "a/b c").glob("*.rf"))) == 2


def test_only_what_matches_a_known_reproducer_is_excused(regfuzz, run, tmp_path):
    (tmp_path / "mul.bug").touch()
    (finding,) = regfuzz.json(*run, *SHORT, "--out", "first", status=1)["findings"]
    (tmp_path / "known/below").mkdir(parents=True)
    shutil.copy(tmp_path / finding["reproducer"], tmp_path / "known/below/renamed.rf")

    summary = regfuzz.json(*run, *SHORT, "--known", "known", "--exitfirst", "--out", "second", status=0)
    assert (statuses(summary), summary["cases"]) == ({"KeyError": "known"}, 80)
    assert (tmp_path / summary["findings"][0]["reproducer"]).parent == tmp_path / "second"

    (tmp_path / "udiv.bug").touch()
    summary = regfuzz.json(*run, *SHORT, "--known", "known", "--out", "third", status=1)
    assert statuses(summary) == {"KeyError": "known", "IndexError": "new"}


def test_a_flaky_finding_that_passes_is_not_called_fixed(regfuzz, run, tmp_path):
    (tmp_path / "once.bug").touch()
    assert statuses(regfuzz.json(*run, *SHORT, status=1)) == {"ValueError": "flaky"}
    assert statuses(regfuzz.json(*run, *SHORT, status=0)) == {}
    assert [finding.status for finding in read_campaign(tmp_path / "reports/runs").findings()] == ["flaky"]


def test_shards_check_different_cases_and_merge(regfuzz, run, tmp_path):
    (tmp_path / "mul.bug").touch()
    first, second = (regfuzz.json(*run, *SHORT, "--shard", f"{n}/2", "--out", n, status=1) for n in (1, 2))
    assert first["mean_instructions"] != second["mean_instructions"]
    merged = regfuzz.json("report", 1, 2, "--out", "merged", status=1)
    (finding,) = merged["findings"]
    assert (merged["cases"], finding["count"]) == (160, first["findings"][0]["count"] + second["findings"][0]["count"])


def test_a_timed_run_keeps_a_corpus_and_names_the_branches_that_it_never_took(regfuzz, run, start, wait_for, tmp_path):
    process = start(regfuzz.program, *run, "--jobs", 1, "--time", "10m", "--out", "out", "--json")
    wait_for(lambda: list(tmp_path.glob("out/corpus/*/[0-9]*.json")))
    process.send_signal(signal.SIGTERM)
    summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["interrupted"]) == (0, True)
    assert (tmp_path / summary["report"]).is_file()

    (record,) = read_campaign(tmp_path / "out").runs
    (target,) = record.targets.values()
    assert (record.state, record.timeline[-1].cases) == ("interrupted", summary["cases"])
    assert target.corpus == len(list(tmp_path.glob("out/corpus/*/*.json")))
    branches = target.reached["Branches of mine.py"]
    assert branches["line 9: the condition is false"] > 0 == branches["line 9: the condition is true"]
    assert target.reached["Allocator events"]["reload of an integer"] > 0


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ('{"regfuzz": 2}', "newer than this regfuzz reads"),
        ('{"regfuzz": 1,\n"name', "run.json:2: the file is damaged"),
        ('{"regfuzz": 1, "name": "a", "seed": "one", "started": 0}', "seed"),
        ("[]", "did not write this"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(tmp_path, content, advice):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/run.json").write_text(content)
    with pytest.raises(InputError, match=advice):
        read_campaign(tmp_path)


def test_a_newer_reproducer_stops_the_run_and_leaves_the_folder_as_it_was(regfuzz, run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.rf").write_text("regfuzz 2\n")
    assert "a.rf:1: format 2 is newer" in regfuzz(*run, *SHORT, "--out", "out", status=2).stderr
    assert read_campaign(tmp_path / "out").runs == []


@pytest.mark.parametrize(
    ("arguments", "advice"), [(["--shard", "0/4"], "from 1 to N"), (["--known", "nowhere"], "there is no folder")]
)
def test_bad_usage_says_what_would_be_right(regfuzz, arguments, advice):
    assert advice in regfuzz("run", *arguments, status=2).stderr

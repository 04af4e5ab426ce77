import json
import re
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.cli.compare import compare
from regfuzz.fuzz.compare import contestants, workloads
from regfuzz.fuzz.compare.contestants import ALLOCATORS, Built, Contestant
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.kernels import KERNELS


@pytest.fixture
def entrants(monkeypatch):
    """Shortens the comparison, and gives its list of contestants."""
    monkeypatch.setattr(workloads, "KERNELS", {"chacha20": KERNELS["chacha20"]})
    monkeypatch.setattr(workloads, "RANDOM_PROGRAMS", 1)
    ours = [contestant for contestant in contestants.CONTESTANTS if contestant.name in ALLOCATORS]
    monkeypatch.setattr(contestants, "CONTESTANTS", ours)
    return ours


def test_json_report_and_plot_agree_and_a_missing_compiler_is_skipped(entrants, tmp_path):
    entrants.append(Contestant("absent", None, lambda: "fetch it"))
    out = tmp_path / "new" / "folder"
    result = CliRunner().invoke(compare, ["--json", "--out", str(out)])
    assert result.exit_code == 0, result.output
    totals = json.loads(result.stdout)["totals"]
    assert list(totals) == list(ALLOCATORS)
    assert "fetch it" in result.stderr
    report, plot = (out / "spill-quality.md").read_text(encoding="utf-8"), ElementTree.parse(out / "spill-quality.svg")
    assert "`absent` is left out" in report
    for name, counts in totals.items():
        assert 0 < counts["reloads"] + counts["spills"] + counts["moves"] < counts["instructions"]
        assert f"| {name} | {counts['reloads']:,} | {counts['spills']:,} | {counts['moves']:,} |" in report
        assert name in plot.getroot().itertext()
    assert not any("href" in key for element in plot.iter() for key in element.attrib)


def test_the_table_goes_to_the_terminal_and_the_report_to_reports(entrants, tmp_path, monkeypatch):
    del entrants[1:]
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(compare)
    assert result.exit_code == 0, result.output
    assert "linear-scan" in result.stdout
    assert (tmp_path / "reports" / "spill-quality.md").exists()


def test_llvm_competes_on_the_same_few_registers(monkeypatch, tmp_path):
    monkeypatch.setattr(workloads, "KERNELS", {"crc32": KERNELS["crc32"]})
    monkeypatch.setattr(workloads, "RANDOM_PROGRAMS", 1)
    result = CliRunner().invoke(compare, ["--json", "--out", str(tmp_path)])
    assert json.loads(result.stdout)["totals"]["llvm:greedy"]["instructions"] > 0
    table = (tmp_path / "spill-quality.md").read_text(encoding="utf-8").split("## crc32")[1].split("##")[0]
    reloads = dict(re.findall(r"\| (\d+) \| llvm:greedy \| (\d+)", table))
    assert int(reloads["4"]) > int(reloads["32"]) == 0


def test_wrong_code_is_a_finding_and_leaves_no_report(entrants, tmp_path):
    entrants[:] = [Contestant("idle", lambda case: Built(Image(assemble(["ret"])), 0))]
    result = CliRunner().invoke(compare, ["--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "idle on chacha20 with 4 registers" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_is_bad_usage(tmp_path):
    (tmp_path / "file").touch()
    result = CliRunner().invoke(compare, ["--out", str(tmp_path / "file" / "below")])
    assert result.exit_code == 2
    assert "cannot make" in result.stderr


def test_the_random_programs_are_fixed_and_fit_every_machine():
    for number in range(4):
        case = workloads.random_case(number)
        assert case == workloads.random_case(number)
        for registers in workloads.REGISTER_COUNTS:
            require_fit(case.function, Machine.with_registers(registers))

import pytest

from regfuzz.fuzz.campaign.folder import store_record
from regfuzz.fuzz.campaign.records import FindingRecord, Moment, RunRecord, TargetRecord

PROGRAM = """\
regfuzz 1
function -> i64
entry(n: i64):
  jump loop(n)
loop(i: i64):
  next = addi.i64 i, -1
  cbz.i64 next, done, loop(next)
done:
  return n
input 3
"""


class Folders:
    """Writes campaign folders as a run would."""

    def __init__(self, root):
        self.root, self._runs = root, 0

    @staticmethod
    def finding(cause="a cause", **fields):
        usual = {"target": "ours", "kind": "lost-value", "message": "it is lost", "status": "new", "count": 1}
        return FindingRecord(**{"cause": cause, "reproducer": "bug.rf", "instructions": 4, **usual, **fields})

    def run(self, folder_name, *findings, cases=100, comments="", **fields):
        self._runs += 1
        usual = {
            "name": f"run{self._runs}",
            "seed": self._runs,
            "started": 1e9 + 1000 * self._runs,
            "seconds": 10.0,
            "state": "finished",
            "targets": {"ours": TargetRecord(cases=cases)},
            "timeline": [Moment(5, cases // 2, 40)],
        }
        folder = self.root / folder_name
        store_record(folder, RunRecord(findings=list(findings), **usual | fields))
        for finding in findings:
            (folder / finding.reproducer).write_text(PROGRAM + comments, encoding="utf-8", errors="backslashreplace")
        return folder


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path)

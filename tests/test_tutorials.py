"""Each page of docs/tutorials is followed as written, in an empty folder.

A block that starts with a file's name is saved, a diff applied and a command run. A reproducer must fail as it says.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from regfuzz.fuzz.own.macros import with_own_macros

ROOT = Path(__file__).parent.parent
TUTORIALS = ROOT / "docs" / "tutorials"
JOURNEYS = [("python-allocator", "pytest"), ("allocator-command",), ("emitter-command",), ("jit",), ("macros",)]
NEEDS = {"allocator-command": ("cc", "libcjson"), "emitter-command": ("c++", "libcjson", "vixl")}


def shell(command, folder, status):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment |= {"REGFUZZ": str(ROOT), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def apply(lines, folder):
    path = folder / lines[0].removeprefix("--- ")
    old, new = ("".join(f"{line[1:]}\n" for line in lines[1:] if line[0] in marks) for marks in (" -", " +"))
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def follow(page, folder):
    for language, text in re.findall(r"```(\w*)\n(.*?)```", (TUTORIALS / f"{page}.md").read_text(), re.DOTALL):
        lines = text.splitlines()
        if language == "sh":
            for line in lines:
                shell(line, folder, int(line.partition("# exit status ")[2] or 0))
        elif language == "diff":
            apply(lines, folder)
        elif language == "rf":
            header = dict(line.split(" ", 1) for line in lines[:5])
            (shown := folder.parent / "shown.rf").write_text(text)
            assert f": {header['finding']}: " in shell(f"regfuzz replay {header['via']} {shown}", folder, 1)
        else:
            (folder / re.fullmatch(r"# (\w+\.\w+)", lines[0])[1]).write_text(text)


@pytest.mark.parametrize("pages", JOURNEYS, ids=lambda pages: pages[0])
def test_the_pages_work_as_written(tmp_path, pages, need):
    need(*NEEDS.get(pages[0], ()))
    (project := tmp_path / "project").mkdir()
    for page in pages:
        follow(page, project)
    if "macros" in pages:
        assert "tagged_product" in with_own_macros(runpy.run_path(project / "meanings.py")["MACROS"])


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *(ROOT / "reports").glob("*.md")]:
        for name, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page}: {name}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], page


def test_every_page_is_followed():
    assert {path.stem for path in TUTORIALS.glob("*.md")} == {"README"}.union(*JOURNEYS)

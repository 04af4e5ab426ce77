import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("allocator", "strategies", "fuzz")


@pytest.mark.parametrize(("package", "allowed"), [("allocator", ()), ("strategies", ("hypothesis",))])
def test_imports_run_one_way(package, allowed):
    own = tuple(f"regfuzz.{name}" for name in PACKAGES[: PACKAGES.index(package) + 1])
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in [alias.name for alias in node.names] if isinstance(node, ast.Import) else names:
                assert name.startswith(own + allowed) or name.partition(".")[0] in sys.stdlib_module_names, path


def test_with_no_c_compiler_the_wheel_holds_every_file_and_runs_beside_the_user_s_own_modules(tmp_path):
    source, site, project = (tmp_path / name for name in ("source", "site", "project"))
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", "compiled"))
    for name in "pyproject.toml", "setup.py", "README.md":
        shutil.copy(ROOT / name, source)
    shipped = {path.relative_to(source) for package in PACKAGES for path in (source / package).rglob("*.*")}
    install = "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site, source
    subprocess.run([sys.executable, "-m", "pip", *install], env=os.environ | {"CC": "no-such-compiler"}, check=True)
    assert {path.relative_to(site / "regfuzz") for path in (site / "regfuzz").rglob("*.*")} == shipped

    project.mkdir()
    for name in "allocator.py", "strategies.py":
        (project / name).write_text("raise SystemExit(9)")
    environment = {"PYTHONPATH": f"{project}:{site}", "HOME": str(tmp_path)}
    where = [sys.executable, "-c", "import regfuzz.fuzz; print(regfuzz.fuzz.__file__)"]
    assert str(site) in subprocess.check_output(where, cwd=project, env=environment, text=True)
    subprocess.run(
        [site / "bin" / "regfuzz", "run", "--cases=30", "--jobs=1"], cwd=project, env=environment, check=True
    )

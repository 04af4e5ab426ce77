import os
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_build_is_used_only_while_its_source_is_unchanged(tmp_path):
    copy = tmp_path / "regfuzz"
    for package in "allocator", "strategies", "fuzz":
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__", "compiled"))
    (copy / "__init__.py").touch()

    def ask(question, **environment):
        command = [sys.executable, "-S", "-c", f"from regfuzz.allocator.native import *; print({question}())"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert ask("is_compiled") == "False"
    os.makedirs(build := copy / ask("build_folder"))
    (build / f"unused{EXTENSION_SUFFIXES[0]}").touch()
    assert ask("is_compiled") == "True"
    assert ask("is_compiled", REGFUZZ_PURE="1") == "False"
    with (copy / "allocator" / "linear_scan" / "scan.py").open("a") as source:
        source.write("# edited\n")
    assert ask("is_compiled") == "False"

"""Compiles the hot modules with mypyc. If that fails, as it does with no C compiler, they run as Python."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
NATIVE = runpy.run_path(str(ROOT / "allocator" / "native.py"))


def compile_hot_modules(destination: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        # mypy cannot follow setuptools' package-dir, so it gets a copy with the installed names.
        for package in "allocator", "strategies", "fuzz":
            shutil.copytree(ROOT / package, work / "regfuzz" / package, ignore=shutil.ignore_patterns("compiled"))
        (work / "regfuzz" / "__init__.py").touch()
        options = "--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"
        command = [sys.executable, "-m", "mypyc", *options, *(f"regfuzz/{source}" for source in NATIVE["SOURCES"])]
        if subprocess.run(
            command, cwd=work, env={"MYPYC_OPT_LEVEL": "1", "MYPYC_DEBUG_LEVEL": "0", **os.environ}
        ).returncode:
            return False
        shutil.rmtree(destination.parent, ignore_errors=True)
        destination.mkdir(parents=True)
        pattern = f"*{EXTENSION_SUFFIXES[0]}"
        for library in [*work.glob(pattern), *(work / "regfuzz").rglob(pattern)]:
            shutil.copy(library, destination / ".".join(library.relative_to(work).parts))
    return True


class CompileIfPossible(build_ext):
    def run(self) -> None:
        packages = ROOT if self.inplace or self.editable_mode else Path(self.build_lib, "regfuzz")
        if not compile_hot_modules(packages / NATIVE["build_folder"]()):
            self.warn("the hot modules could not be compiled, so they will run as Python")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


if os.environ.get(NATIVE["PURE"]):
    setup()
else:
    setup(ext_modules=[Extension("regfuzz.allocator.compiled", [])], cmdclass={"build_ext": CompileIfPossible})

"""Fuzzes one of regfuzz's own readers with atheris (`pip install atheris`), and stops at the first traceback or hang.

    python benchmarks/readers.py program|call-tree|history|record|object -max_total_time=60

Further options are libFuzzer's. The samples, and what must hold, are in tests/fuzz/test_bad_input.py.
"""

import os
import runpy
import sys
import tempfile
from pathlib import Path

import atheris

os.environ["REGFUZZ_PURE"] = "1"  # compiled modules give no coverage

TESTS = Path(__file__).resolve().parent.parent / "tests" / "fuzz" / "test_bad_input.py"
MOST_STEPS = 2000
"""Many mutants loop for ever, and would each take seconds to reach the real limit."""


def main(name: str, *options: str) -> None:
    with atheris.instrument_imports(include=["regfuzz", "elftools"]):
        tests = runpy.run_path(str(TESTS))
        import regfuzz.fuzz.report.page  # noqa: F401 - imported late otherwise
        from regfuzz.allocator.ir.ops import OPS
        from regfuzz.fuzz.programs import family
    vars(family)["MAX_STEPS"] = MOST_STEPS
    folder = Path(tempfile.mkdtemp(prefix="regfuzz-readers-"))
    (folder / "corpus").mkdir()
    (folder / "corpus" / "sample").write_bytes(tests["sample"](name, folder))
    words = [*tests["ODD_WORDS"], *(OPS if name == "program" else ())]
    spelled = ("".join(f"\\x{byte:02x}" for byte in word.encode()[:60]) for word in words if word)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in spelled))

    def check(content: bytes) -> None:
        tests["CHECKS"][name](content, folder)

    usual = f"-dict={folder / 'words'}", f"-artifact_prefix={folder}/", "-timeout=20", "-max_len=4000"
    atheris.Setup([sys.argv[0], *usual, *options, str(folder / "corpus")], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])

import random
import shutil

import pytest

from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.compilers import NAMED_COMPILERS, command_target
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case

COMMANDS = {"llc-14": ("llc-14 -opaque-pointers -O2 -fp-contract=fast -filetype=obj {input} -o {output}", "llvm")}


@pytest.fixture
def target_named(need):
    """Zig and Cranelift are skipped if absent, even in CI. llvmlite is required."""

    def build(name):
        if name in COMMANDS:
            need(name)
            return command_target(*COMMANDS[name])
        if name == "gcc":
            need("aarch64-linux-gnu-gcc")
        if name in ("zig", "cranelift") and NAMED_COMPILERS[name].missing():
            pytest.skip(f"{name} is not installed")
        return NAMED_COMPILERS[name].target()

    return build


@pytest.fixture
def read_case():
    return lambda text: PROGRAMS.read(significant_lines(text))


@pytest.fixture
def generated():
    def generate(target, count, size=None, registers=None):
        request = Request(registers, size, ops=target.compiler.format.ops, machine=Machine())
        return [decode_case(random.Random(seed).randbytes(TAPE_BYTES), request) for seed in range(count)]

    return generate


@pytest.fixture
def findings():
    """The finding of each failing case, by its place in the batch."""

    def check_all(target, cases, options=Options()):  # noqa: B008
        target.prepare(cases, options)
        found = {}
        for number, case in enumerate(cases):
            try:
                target.check(case, options)
            except Found as error:
                found[number] = error.finding
        return found

    return check_all


@pytest.fixture
def damaged_llc(tmp_path, need):
    """A target whose assembly goes through a sed script. It lives in a folder with an awkward name."""
    need("llc-14", "aarch64-linux-gnu-as")

    def build(script):
        folder = tmp_path / "my $HOME; build"
        folder.mkdir(exist_ok=True)
        (folder / "damage.sed").write_text(script)
        wrapper = folder / "llc wrapper"
        wrapper.write_text(
            '#!/bin/sh\nllc-14 -opaque-pointers -O2 "$1" -o - | sed -E -f "$(dirname "$0")/damage.sed" |\n'
            f'{shutil.which("aarch64-linux-gnu-as")} -o "$2"\n'
        )
        wrapper.chmod(0o755)
        return command_target(f"'{wrapper}' {{input}} {{output}}", "llvm")

    return build

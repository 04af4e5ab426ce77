"""The schema, the exchanges in docs/protocols.md and what really passes through the pipes all agree."""

import json
import re
import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from regfuzz.allocator.call_trees.tree import CONTROLS
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.api import FEATURES, Options, cases_for, verify
from regfuzz.fuzz.external import emitter, programs
from regfuzz.fuzz.external.allocator import AllocatorCommand
from regfuzz.fuzz.external.compiler import JitCommand
from regfuzz.fuzz.external.emitter import EmitterCommand
from regfuzz.fuzz.external.process import Process
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.running.drawing import draw_batch
from regfuzz.fuzz.scratch.families import CALL_TREES
from regfuzz.fuzz.targets.scratch import EmitterTarget

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads(files("regfuzz.fuzz.external").joinpath("schemas/version-1.json").read_text())
MACHINE = "machine int x1 x2 vector none scratch x16 reserved x18 callee-saved x19 arguments x0"
PROGRAM = PROGRAMS.read(
    significant_lines(f"{MACHINE}\nfunction -> i64\nentry(a: i64):\nb = movk.i64 a, 7, 1\nreturn b")
)
TREE = CALL_TREES.read(significant_lines("scratch x16 x17\nborrow t0 {\nset t0, 5\nadd x0, x0, t0\n}"))


def validate(message):
    Draft202012Validator(SCHEMA).validate(message)


@pytest.fixture
def transcript(monkeypatch):
    messages = []
    exchange = Process.exchange

    def recording(process, request, timeout):
        answer = exchange(process, request, timeout)
        messages.extend(map(json.loads, (request, answer)))
        return answer

    monkeypatch.setattr(Process, "exchange", recording)
    return messages


def test_the_schema_is_one_and_has_today_s_names():
    Draft202012Validator.check_schema(SCHEMA)
    definitions = SCHEMA["$defs"]
    assert definitions["program_declaration"]["properties"]["features"]["anyOf"][0]["items"]["enum"] == list(FEATURES)
    assert definitions["emitter_declaration"]["properties"]["controls"]["items"]["enum"] == list(CONTROLS)
    assert not Draft202012Validator(SCHEMA).is_valid({"id": 1, "blocks": [[{"operands": ["x31"]}]]})


@pytest.mark.parametrize("number", range(3))
def test_the_documented_exchanges_are_real(command, transcript, number):
    block = re.findall(r"```exchange\n(.*?)```", (ROOT / "docs" / "protocols.md").read_text(), re.DOTALL)[number]
    shown = [json.loads(text) for text in re.split(r"(?m)^[<>] ", block)[1:]]
    declaration = shown[1] | {"ops": [*shown[1]["ops"], "movk.i64"], "features": ["tied"]} if number == 1 else shown[1]
    line = command(f"say(**{shown[-1]})", json.dumps(declaration))
    target = [AllocatorCommand(line), JitCommand(line, PROGRAM.machine), EmitterCommand(line)][number]
    verify(target, [PROGRAM, PROGRAM, TREE][number])
    assert transcript[0] == shown[0]
    assert number == 1 or transcript == shown
    for message in shown:
        validate(message)


@pytest.mark.needs("cc", "libcjson")
def test_the_examples_keep_to_the_schema(tmp_path, transcript):
    subprocess.run(["cc", ROOT / "examples/allocators/in_memory.c", "-lcjson", "-o", tmp_path / "built"], check=True)
    jit = shlex.join([sys.executable, str(ROOT / "examples/jit/baseline.py")])
    for target, count in (AllocatorCommand(shlex.quote(str(tmp_path / "built"))), 10), (JitCommand(jit), 2):
        for case in draw_batch(cases_for(target, size=10), 1, count):
            verify(target, case)
    assert len(transcript) == 2 * (2 + 10 + 2)
    for message in transcript:
        validate(message)


def test_requests_keep_to_the_schema():
    for tree in draw_batch(EmitterTarget().cases(Options(size=10)), 1, 10):
        validate(json.loads(json.dumps({"id": 1, **emitter.request_for(tree)})))
    shorthand = "function -> i64\nentry(a: i64):\ng = spread.i64 a, 3\nb = gather.i64 g\nreturn b"
    validate(json.loads(json.dumps({"id": 1, **programs.request_for(PROGRAMS.read(significant_lines(shorthand)))})))

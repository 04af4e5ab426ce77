"""A command that misbehaves gets a clear finding, and a fresh start."""

import os

import pytest

from regfuzz.allocator.source import InputError, significant_lines
from regfuzz.fuzz.api import Options, judge
from regfuzz.fuzz.external import process, session
from regfuzz.fuzz.external.allocator import AllocatorCommand
from regfuzz.fuzz.external.compiler import JitCommand
from regfuzz.fuzz.external.emitter import EmitterCommand
from regfuzz.fuzz.programs.family import PROGRAMS

CASE = PROGRAMS.read(significant_lines("function -> i64\nentry(a: i64):\n  return a\n"))
RIGHT = "say(blocks=[[{'operands': ['x0']}]])"


def on_second_request(statement):
    return f"if request['id'] == 2:\n    {statement}\nelse:\n    {RIGHT}"


@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ("print('allocating...', flush=True)", "malformed", "wrote 'allocating...', which is not a JSON object"),
        ("os.write(1, b'\\xff\\xfe\\0\\n')", "malformed", "which is not a JSON object"),
        ("print('[' * 100000, flush=True)", "malformed", "which is not a JSON object"),
        ("os.write(1, b'{\"id\": 2}\\ndone\\n')", "malformed", "wrote 'done' after its answer"),
        ("say(id=1)", "malformed", "has another `id` than the request"),
        ("print('{}', flush=True)", "malformed", "has no `id`"),
        ("say()", "malformed", "the allocation lacks its field `blocks`"),
        ("say(blocks=[[{'operand': ['x0']}]])", "malformed", "has a field 'operand', which is not one of before, "),
        ("say(blocks=[[{'operands': ['w0']}]])", "malformed", "blocks[0][0].operands[0] of the allocation is 'w0'"),
        ("say(error='no register')", "crash", "the allocator reports an error: no register"),
        ("os.write(1, b'{\"id\":'); sys.exit()", "crash", "exited with status 0 in the middle of the line '{\"id\":'"),
        ("sys.exit(3)", "crash", "exited with status 3 without an answer"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crash", "was ended by signal 11"),
        ("while True: os.write(2, bytes(65536))", "malformed", "flooded standard error with more than 1 MB"),
        ("while True: os.write(1, b' ' * 65536)", "malformed", "wrote a line of more than 1 MB"),
        ("time.sleep(600)", "hang", "did not answer within 0.3 s (does it flush its output?)"),
        ("os.close(1); time.sleep(600)", "hang", "did not answer within 0.3 s"),
    ],
)
def test_a_bad_answer_is_a_finding_and_the_next_case_passes(command, monkeypatch, statement, kind, message):
    monkeypatch.setattr(process, "MAX_LINE_BYTES", 1 << 20)
    monkeypatch.setattr(process, "MAX_LOG_BYTES", 1 << 20)
    target = AllocatorCommand(command(on_second_request(statement)))
    assert judge(target, CASE) is None
    finding = judge(target, CASE, Options(timeout=0.3 if kind == "hang" else 60))
    assert (finding.kind, message in finding.message) == (kind, True), finding
    assert judge(target, CASE) is None


def test_a_line_without_its_newline_is_quoted(command):
    target = AllocatorCommand(command("os.write(1, b'{\"id\": 1'); time.sleep(600)"))
    messages = (judge(target, CASE, Options(timeout=timeout)).message for timeout in (0.3, 3, 30))
    assert any("it wrote '{\"id\": 1', but no newline" in message for message in messages)


def test_a_crash_shows_the_log_of_its_own_request(command):
    target = AllocatorCommand(command(f"print('at', request['id'], file=sys.stderr)\n{on_second_request('1 / 0')}"))
    assert judge(target, CASE) is None
    details = judge(target, CASE).details
    assert "at 2" in details and "at 1" not in details
    assert details[-1] == "ZeroDivisionError: division by zero"


@pytest.mark.parametrize(
    "statement",
    [
        f"sys.stderr.write('noise' * 1000000); {RIGHT}",
        "say(blocks=[[{'operands': ['X0'], 'before': None, 'edges': None}]], slots=None, error=None)",
        'os.write(1, b\'{"id": 1, \'); time.sleep(0.05); os.write(1, b\'"blocks": [[{"operands": ["x0"]}]]}\\r\\n\')',
    ],
)
def test_what_is_no_fault(command, statement):
    assert judge(AllocatorCommand(command(statement)), CASE) is None


def test_a_hang_ends_with_all_that_the_command_started(command, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    start = f"subprocess.Popen(['sleep', '600'], stdout=open({str(pipe)!r}, 'w')); {RIGHT}"
    target = AllocatorCommand(command(f"if request['id'] == 2: time.sleep(600)\n{start}"))
    assert judge(target, CASE) is None
    with pytest.raises(BlockingIOError):  # the grandchild has the pipe open
        os.read(reader, 1)
    assert judge(target, CASE, Options(timeout=0.1)).kind == "hang"
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""
    os.close(reader)


@pytest.mark.parametrize(
    ("target", "greeting", "message"),
    [
        (AllocatorCommand, "Usage: allocate FILE", "wrote 'Usage: allocate FILE', which is not a JSON object"),
        (AllocatorCommand, "{}", 'a line such as {"version": 1}'),
        (AllocatorCommand, '{"version": 2}', "it speaks version 2, and this regfuzz speaks version 1"),
        (AllocatorCommand, '{"error": "wrong role"}', "wrong role"),
        (AllocatorCommand, '{"version": 1, "features": ["call"]}', "features[0] of its greeting is 'call', not one of"),
        (JitCommand, '{"version": 1, "ops": ["return"]}', "every program needs the ops add.i64, const.i64, sub.i64"),
        (EmitterCommand, '{"version": 1}', "lacks its field `macros`"),
        (EmitterCommand, '{"version": 1, "macros": {}, "controls": []}', "its macros must include mov"),
    ],
)
def test_a_bad_greeting_is_bad_input(command, target, greeting, message):
    with pytest.raises(InputError, match="fails its first exchange") as raised:
        target(command("pass", greeting)).cases(Options())
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "command is empty"),
        ("'open", "cannot split"),
        ("built", "did you mean ./built"),
        ("./built", "Permission denied"),
        ("true", "exited with status 0 without an answer"),
        ("sleep 600", "did not answer within 0.1 s"),
    ],
)
def test_a_command_that_cannot_be_greeted(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(session, "SHORTEST_START_UP", 0)
    (tmp_path / "built").touch()
    with pytest.raises(InputError, match=message):
        AllocatorCommand(text).cases(Options(timeout=0.1 if "sleep" in text else 60))


def test_the_command_line_reports_a_crash_and_a_file_runs_nothing(command, regfuzz, tmp_path):
    assert "fails its first exchange" in regfuzz("run", "--allocator-command=false", "--jobs=1", status=2).stderr
    crashing = command("open('ran', 'w'); sys.exit('error: no idea')", '{"version": 1, "features": []}')
    summary = regfuzz.json("run", "--allocator-command", crashing, "--cases=3", "--size=3", "--jobs=1", status=1)
    assert (summary["cases"], [finding["kind"] for finding in summary["findings"]]) == (3, ["crash"])
    path = summary["findings"][0]["reproducer"]
    (tmp_path / "ran").unlink()
    for verb in "replay", "shrink", "show":
        assert (
            f"give it again on the command line: --allocator-command '{crashing}'"
            in regfuzz(verb, path, status=2).stderr
        )
    assert not (tmp_path / "ran").exists()
    assert "error: no idea" in regfuzz("replay", path, "--allocator-command", crashing, status=1).stdout

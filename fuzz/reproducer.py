"""Reproducers: one self-contained text file per finding. docs/formats.md describes them."""

import shlex
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from regfuzz.allocator.source import InputError, Line, significant_lines
from regfuzz.fuzz.family import Family
from regfuzz.fuzz.finding import Finding
from regfuzz.fuzz.programs.family import PROGRAMS
from regfuzz.fuzz.scratch.families import CALL_TREES, HISTORIES
from regfuzz.fuzz.target import Target
from regfuzz.fuzz.zoo.fault import PLANTED

FORMAT_VERSION = 1
SUFFIX = ".rf"
MAX_FILE_BYTES = 32 << 20

FAMILIES: dict[str, Family[Any]] = {family.name: family for family in (PROGRAMS, CALL_TREES, HISTORIES)}
_HEADER_KEYWORDS = ("regfuzz", "target", "via", "case", "finding")


class Reproducer(NamedTuple):
    """Only the case is required in a file; a hand-written program needs no header."""

    path: Path
    family: Family[Any]
    case: Any
    target: str | None
    via: str | None
    """The command-line arguments that gave the target, if it is the user's own. They are only ever shown."""
    header: dict[str, Line]


def _escaped(text: str) -> str:
    """Keeps a user's text from starting a comment or another line."""
    return quote(text, safe=" !\"$&'()*+,/:;<=>?@[\\]^`{|}", errors="backslashreplace")


def _comments(lines: Iterable[str]) -> list[str]:
    return [f"# {part}".rstrip() for line in lines for part in line.splitlines() or [""]]


def replay_command(target: Target[Any], path: Path) -> str:
    return shlex.join(
        ["regfuzz", *(f"--fault={fault.name}" for fault in PLANTED), "replay", *target.arguments, str(path)]
    )


def format_reproducer(target: Target[Any], case: Any, finding: Finding, path: Path, notes: Sequence[str] = ()) -> str:
    header = [f"regfuzz {FORMAT_VERSION}", f"target {_escaped(target.name)}"]
    if target.arguments:
        header.append(f"via {_escaped(shlex.join(target.arguments))}")
    header += f"case {target.family.name}", f"finding {finding.kind}"
    story = [*textwrap.wrap(finding.message, 116, break_long_words=False), *finding.details, *notes]
    comments = _comments([*story, f"Replay: {replay_command(target, path)}"])
    return "\n".join([*header, target.family.write(case).rstrip(), "", *comments]) + "\n"


def _read_lines(path: Path) -> list[Line]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return significant_lines(content.decode("utf-8"), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


def _require_header_first(body: Sequence[Line], sort_is_given: bool) -> None:
    """Two slips of hand-written files, for which the case's own reader would give a puzzling error."""
    for line in body:
        if line.keyword in _HEADER_KEYWORDS and not {"=", ":"} & set(line.written):
            raise line.error(f"`{line.keyword}` belongs at the top of the file, and a file holds one case")
    if not sort_is_given and all(line.keyword[:8] != "function" for line in body):
        raise body[0].error(
            "a program needs a `function` line; other files start with `case call-tree` or `case history`"
        )


def read_reproducer(path: Path) -> Reproducer:
    lines = _read_lines(path)
    header: dict[str, Line] = {}
    for line in lines:
        if line.keyword not in _HEADER_KEYWORDS:
            break
        if header.setdefault(line.keyword, line) is not line:
            raise line.error(f"`{line.keyword}` is given twice")
        if not line.words:
            raise line.error(f"`{line.keyword}` needs a value after it")
    if "regfuzz" in header:
        line = header["regfuzz"]
        if line.integer(line.words[0], 1, 10**6) > FORMAT_VERSION:
            raise line.error(f"format {line.words[0]} is newer than this regfuzz reads ({FORMAT_VERSION}): upgrade it")
    name = " ".join(header["case"].words) if "case" in header else PROGRAMS.name
    if name not in FAMILIES:
        raise header["case"].error(f"'{name[:40]}' is not a sort of case: expected one of {', '.join(FAMILIES)}")
    if len(lines) == len(header):
        raise InputError(f"{path}:{lines[-1].number if lines else 1}: the file holds no case")
    target, via = (
        unquote(header[key].written.split(maxsplit=1)[1]) if key in header else None for key in ("target", "via")
    )
    _require_header_first(lines[len(header) :], "case" in header)
    return Reproducer(path, FAMILIES[name], FAMILIES[name].read(lines[len(header) :]), target, via, header)


def reproducer_paths(paths: Iterable[Path]) -> list[Path]:
    """The files themselves, and the reproducers anywhere under the folders."""
    # Editors and macOS leave hidden files with the same ending.
    return [file for path in paths for file in (sorted(path.rglob("[!.]*.[rR][fF]")) if path.is_dir() else [path])]

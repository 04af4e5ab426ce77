"""Versioned JSON files that are whole at every moment."""

import json
import os
import uuid
from pathlib import Path
from typing import TypeVar

import msgspec

from regfuzz.allocator.source import InputError

Stored = TypeVar("Stored")

MAX_FILE_BYTES = 64 << 20


class NewerFormat(InputError):
    pass


def replace_file(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Write the file in one step. If that fails, the old one stays and the error names it.

    A `durable` one is whole even after a power cut.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def store(path: Path, value: object, *, durable: bool = True) -> None:
    replace_file(path, json.dumps(msgspec.to_builtins(value), indent=1) + "\n", durable=durable)


def load(path: Path, type: type[Stored], newest_version: int) -> Stored:
    """The file's `regfuzz` field is its format's version. Raises `FileNotFoundError` if it has gone."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    try:
        content = json.loads(path.read_bytes())
        version = content.get("regfuzz") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise InputError(f'{path}: regfuzz did not write this, since it has no "regfuzz" version; move it away')
        if version > newest_version:
            raise NewerFormat(
                f"{path}: format {version} is newer than this regfuzz reads ({newest_version}): upgrade it"
            )
        return msgspec.convert(content, type)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: the file is damaged ({error.msg}); restore or delete it") from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: the file is damaged ({error}); restore or delete it") from None

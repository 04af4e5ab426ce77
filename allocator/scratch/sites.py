"""Where in the user's code something happened. Recording is cheap; the line is looked up only for a message."""

import sys
from functools import lru_cache
from pathlib import Path
from types import CodeType

Site = tuple[CodeType, int, str] | None
"""The code, the offset of its instruction, and the pool's note. None if checks are off."""

_LIBRARY = frozenset({"contextlib", *(f"{__package__}.{module}" for module in ("pool", "handle", "emitter"))})


def caller(note: str) -> Site:
    """The innermost frame outside the pool and the emitter."""
    frame = sys._getframe(2)
    while frame.f_globals.get("__name__") in _LIBRARY and frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti, note


def describe(site: Site) -> str:
    if site is None:
        return "an unrecorded place"
    code, offset, note = site
    place = _place(code.co_filename, code, offset)
    return f"{note} ({place})" if note else place


@lru_cache(maxsize=1024)
def _place(file: str, code: CodeType, offset: int) -> str:
    line = next((line for start, end, line in code.co_lines() if start <= offset < end), None)
    return f"{Path(file).name}:{line}"

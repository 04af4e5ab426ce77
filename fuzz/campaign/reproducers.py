"""Gives reproducers their place in a campaign folder."""

import itertools
import re
import shlex
from contextlib import suppress
from pathlib import Path

from regfuzz.fuzz.campaign.storage import replace_file


def relocated(text: str, old: Path, new: Path) -> str:
    """A reproducer, with another path in the comment that says how to replay it."""
    quoted = "\n# ".join(shlex.quote(str(new)).splitlines())
    return text.replace(shlex.quote(str(old)), quoted)


def add_reproducer(folder: Path, stem: str, text: str, written_for: Path) -> Path:
    """Save it under a name that no earlier or parallel run has used. The file is whole as soon as it has that name."""
    stem = re.sub(r"[^a-z0-9]+", "-", stem.lower()).strip("-")
    for number in itertools.count(1):
        path = folder / f"{stem}-{number}.rf"
        claim = folder / f".{path.name}.partial"
        with suppress(FileExistsError):
            claim.touch(exist_ok=False)
            try:
                if not path.exists():
                    replace_file(path, relocated(text, written_for, path))
                    break
            finally:
                claim.unlink()
    return path

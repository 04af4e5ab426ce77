"""The cases of one target that reached something new, one file each.

The case is stored as text, so it means the same whatever becomes of the generator. Its tape is only for mutation.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.campaign.folder import CORPUS
from regfuzz.fuzz.campaign.storage import NewerFormat, load, store

FORMAT_VERSION = 1
_NAME = re.compile(r"\d{12}-[0-9a-f]+\.json")


@dataclass(kw_only=True)
class Entry:
    regfuzz: int = FORMAT_VERSION
    case: str
    tape: bytes


def rarity_of(name: str) -> int:
    """How many cases had been tried when the entry was found."""
    return int(name.partition("-")[0])


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=size).hexdigest()


class Corpus:
    def __init__(self, campaign: Path, *key: str) -> None:
        """`key` names the target, and the options that shape its cases."""
        words = re.sub(r"[^a-z0-9]+", "-", " ".join(key).lower())[-60:].strip("-")
        self._folder = campaign / CORPUS / f"{words}-{_digest(repr(key), 3)}"

    def names(self) -> list[str]:
        """Rarest last."""
        return sorted(path.name for path in self._folder.glob("*.json") if _NAME.fullmatch(path.name))

    def read(self, name: str) -> Entry | None:
        """None if another run has removed it, or if it is damaged: the search will make up for it."""
        try:
            return load(self._folder / name, Entry, FORMAT_VERSION)
        except NewerFormat:
            raise
        except (InputError, FileNotFoundError):
            self.remove(name)
            return None

    def add(self, entry: Entry, rarity: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        store(self._folder / f"{rarity:012d}-{_digest(entry.case, 6)}.json", entry, durable=False)

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

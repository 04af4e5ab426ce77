"""Lines of a text file, and errors that point at one."""

import io
from typing import NamedTuple

MAX_LINES = 1_000_000
MAX_LINE_LENGTH = 4_000_000
_LONGEST_CAUSE = 2000


class InputError(ValueError):
    """Something that the user gave us is wrong; the message says what."""


class Line(NamedTuple):
    """A line without its comment and outer white space."""

    file: str
    number: int
    written: str

    @property
    def text(self) -> str:
        """The line in lower case, with single spaces."""
        return " ".join(self.written.lower().split())

    @property
    def keyword(self) -> str:
        return self.written.split(maxsplit=1)[0].lower()

    @property
    def words(self) -> list[str]:
        """The words after the keyword, in lower case. Commas count as spaces."""
        return self.written.lower().replace(",", " ").split()[1:]

    def error(self, cause: str) -> InputError:
        """What cannot be seen is spelled out: it may be the mistake, and it must not steer a terminal."""
        cause = cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}..."
        visible = "".join([letter if letter.isprintable() else ascii(letter)[1:-1] for letter in cause])
        foreign = ("//" in self.written and self.keyword != "via") or self.written.startswith((";", "/*"))
        return InputError(f"{self.file}:{self.number}: {visible}" + "; a comment starts with #" * foreign)

    def integer(self, word: str, lowest: int, highest: int) -> int:
        """`word` as a decimal or 0x number within the given bounds."""
        try:
            number = int(word, 16 if "x" in word.lower() else 10)
        except ValueError:
            raise self.error(f"expected a number, got '{word[:40]}'") from None
        if not lowest <= number <= highest:
            raise self.error(f"{word[:40]} is out of range: expected {lowest} to {highest}")
        return number


def significant_lines(text: str, file: str = "<text>") -> list[Line]:
    """The lines that say something. `#` starts a comment."""
    lines = []
    # Lines end as editors end them. To `str.splitlines`, a form feed would end a comment.
    for number, whole in enumerate(io.StringIO(text.removeprefix("\ufeff"), newline=None), start=1):
        if written := whole.partition("#")[0].strip():
            lines.append(Line(file, number, written))
            if len(lines) > MAX_LINES:
                raise lines[-1].error(f"the file is longer than the limit of {MAX_LINES:,} lines")
            if len(written) > MAX_LINE_LENGTH:
                raise lines[-1].error(f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
    return lines

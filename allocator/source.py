"""Lines of a text file, and errors that point at one."""

from typing import NamedTuple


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
        return InputError(f"{self.file}:{self.number}: {cause}")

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
    numbered = enumerate(text.removeprefix("\ufeff").splitlines(), start=1)
    stripped = ((number, line.partition("#")[0].strip()) for number, line in numbered)
    return [Line(file, number, written) for number, written in stripped if written]

"""Reads data that the code under test made, from Python or from JSON, and says where it is malformed."""

import operator
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from regfuzz.fuzz.finding import Found

MAX_ITEMS = 1_000_000

Item = TypeVar("Item")


class _Brief(reprlib.Repr):
    def repr_int(self, number: int, level: int) -> str:
        return str(number) if abs(number) < 2**64 else "huge"  # Python refuses to print thousands of digits


brief = _Brief().repr


class Malformed(Exception):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[str | int] = []

    def inside(self, part: str | int) -> "Malformed":
        self.path.insert(0, part)
        return self

    def where(self, whole: str) -> str:
        parts = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return f"{parts.removeprefix('.')} of {whole}" if parts else whole

    def finding(self, whole: str, note: str = "") -> Found:
        where = self.where(whole)
        return Found("malformed", f"{where} {self.problem}{note}", re.sub(r"\[\d+]", "", where))


@contextmanager
def reading(whole: str) -> Iterator[None]:
    """Turns `Malformed` into a finding about `whole`."""
    try:
        yield
    except Malformed as error:
        raise error.finding(whole) from None


def unexpected(value: object, expected: str) -> Malformed:
    return Malformed(f"is {brief(value)}, not {expected}")


def integer(value: Any, expected: str = "a whole number", allowed: range = range(2**31)) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise unexpected(value, expected)
    number = operator.index(value)
    if number not in allowed:
        raise Malformed(f"is {brief(int(number))}, not {expected} from {allowed[0]} to {allowed[-1]}")
    return int(number)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise unexpected(value, "a string")
    return " ".join(value[:300].split())


def one_of(names: Collection[str], expected: str = "") -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if not isinstance(value, str) or value not in names:
            raise unexpected(value, expected or f"one of {', '.join(names)}")
        return value

    return read


def _listed(value: Any, expected: str) -> list[Any]:
    is_record = isinstance(value, Mapping) or hasattr(value, "_fields")
    if is_record or not isinstance(value, Iterable) or isinstance(value, str | bytes | Set):
        raise unexpected(value, expected)
    listed = list(islice(value, MAX_ITEMS + 1))
    if len(listed) > MAX_ITEMS:
        raise Malformed(f"has more than {MAX_ITEMS} items")
    return listed


def each(read: Callable[[Any], Item]) -> Callable[[Any], list[Item]]:
    """The reader of a list, or of any other iterable that has an order."""

    def read_all(value: Any) -> list[Item]:
        listed = value if type(value) in (list, tuple) else _listed(value, "a list")
        items: list[Item] = []
        try:
            for item in listed:
                items.append(read(item))
        except Malformed as error:
            raise error.inside(len(items)) from None
        return items

    return read_all


class Record:
    """The reader of a JSON object, or of a tuple with the same fields in order. It returns the fields' values."""

    def __init__(self, expected: str, optional: Mapping[str, object] | None = None, /, **readers: Callable[[Any], Any]):
        self._expected = f"{expected} ({', '.join(readers)})"
        self._readers, self._defaults = readers, optional or {}
        self._names = tuple(readers)

    def __call__(self, value: Any) -> list[Any]:
        if isinstance(value, dict):
            given = value
            for key in given.keys() - self._readers.keys():
                raise Malformed(f"has a field {brief(key)}, which is not one of {', '.join(self._names)}")
        elif isinstance(value, tuple) and getattr(value, "_fields", self._names) == self._names:
            if len(value) > len(self._names):
                raise unexpected(value, self._expected)
            given = dict(zip(self._names, value, strict=False))
        else:
            raise unexpected(value, self._expected)
        fields = []
        for name, read in self._readers.items():
            if name not in given and name not in self._defaults:
                raise Malformed(f"lacks its field `{name}`")
            # Many JSON libraries write null for an empty list or an absent field.
            absent = given.get(name) is None and name in self._defaults
            try:
                fields.append(self._defaults[name] if absent else read(given[name]))
            except Malformed as error:
                raise error.inside(name) from None
        return fields

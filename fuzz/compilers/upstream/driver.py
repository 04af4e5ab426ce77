"""A driver shows a wrong value without regfuzz."""

from collections.abc import Callable
from typing import NamedTuple

from regfuzz.strategies.programs.case import Case


class Driver(NamedTuple):
    file_name: str
    write: Callable[[Case], str]
    usage: str
    """How to run it, in Markdown."""

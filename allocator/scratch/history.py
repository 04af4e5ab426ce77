"""A history: what a client does to one pool, as plain data and as text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from regfuzz.allocator.scratch.names import VECTORS, canonical
from regfuzz.allocator.source import Line

REGISTERS = tuple(f"x{number}" for number in (16, 17, *range(9, 16), *range(9), *range(18, 31)))
MAX_ACTIONS = 1_000_000
"""Counting each repetition."""


class Form(NamedTuple):
    operands: str
    """A letter each: `n` names a new handle, `h` an earlier one, `r` a register; `*` is any earlier handles."""
    ability: str = ""
    """What the pool must list among its `abilities`."""


FORMS = {
    "borrow": Form("n"),
    "release": Form("h"),
    "enter": Form("h"),
    "exit": Form("h"),
    "unwind": Form("h"),
    "interrupt": Form("h"),
    "move": Form("nh"),
    "assign": Form("hh"),
    "read": Form("h"),
    "drop": Form("h"),
    "drain": Form(""),
    "clear": Form(""),
    "second": Form(""),
    "vborrow": Form("n", "vectors"),
    "available": Form("", "available"),
    "copy": Form("h", "no-copy"),
    "fixed": Form("nr", "fixed"),
    "claim": Form("nr", "claim"),
    "operand": Form("r", "operand"),
    "include": Form("r", "include"),
    "exclude": Form("r", "include"),
    "lend": Form("*", "lend"),
    "overwrite": Form("h", "lend"),
    "vacate": Form("h", "vacate"),
    "forbid": Form("", "forbid"),
    "end": Form(""),
    "abort": Form(""),
    "close": Form("", "close"),
    "thread": Form("", "one-thread"),
}
"""docs/scratch-fuzzing.md defines each."""

ABILITIES = frozenset(form.ability for form in FORMS.values() if form.ability) | {"strict", "lists-holders"}


class Action(NamedTuple):
    op: str
    operands: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.op, *self.operands])


class Entry(NamedTuple):
    """One line of a history."""

    actions: tuple[Action, ...]
    times: int = 1


class History(NamedTuple):
    registers: tuple[str, ...]
    entries: tuple[Entry, ...]


def unrolled(history: History) -> Iterator[tuple[int, Action]]:
    """Each action as often as it happens, with its step number: its place in the text, from 1."""
    first = 1
    for actions, times in history.entries:
        yield from list(enumerate(actions, start=first)) * times
        first += len(actions)


def unknown_handle(actions: Sequence[Action], known: set[str]) -> str | None:
    """The first handle that is used before it is made. Adds the new ones to `known`."""
    for op, operands in actions:
        letters = FORMS[op].operands.replace("*", "h" * len(operands))
        for letter, operand in reversed(list(zip(letters, operands, strict=True))):
            if letter == "n":
                known.add(operand)
            elif letter == "h" and operand not in known:
                return operand
    return None


def write_history(history: History) -> str:
    lines = [" ".join(["pool", *history.registers])]
    for actions, times in history.entries:
        text = "; ".join(map(str, actions))
        lines.append(text if times == 1 else f"repeat {times}: {text}")
    return "\n".join([*lines, ""])


def read_history(lines: Sequence[Line]) -> History:
    """Parse and validate. Raises `InputError`."""
    first, *rest = lines
    if first.keyword != "pool" or not first.words:
        raise first.error("a history starts with its registers, as in 'pool x16 x17'")
    registers = tuple(map(canonical, first.words))
    for index, register in enumerate(registers):
        if register not in REGISTERS and register not in VECTORS:
            raise first.error(f"'{register[:40]}' cannot be in a pool: expected x0 to x30 or q0 to q31")
        if register in registers[:index]:
            raise first.error(f"{register} is listed twice")
    entries = []
    known: set[str] = set()
    total = 0
    for line in rest:
        text, times = line.text, 1
        if line.keyword == "repeat":
            count, _, text = text.removeprefix("repeat").partition(":")
            times = line.integer(count.strip(), 1, MAX_ACTIONS)
        actions = tuple(_read_action(line, part) for part in text.rstrip("; ").split(";"))
        if name := unknown_handle(actions, known):
            raise line.error(f"no earlier step makes the handle '{name[:40]}'")
        total += times * len(actions)
        if total > MAX_ACTIONS:
            raise line.error(f"a history has at most {MAX_ACTIONS} actions, counting each repetition")
        entries.append(Entry(actions, times))
    return History(registers, tuple(entries))


def _read_action(line: Line, text: str) -> Action:
    op, *operands = text.replace(",", " ").split() or [""]
    if op not in FORMS:
        raise line.error(f"unknown action '{op[:40]}': expected one of {', '.join(FORMS)}")
    letters = FORMS[op].operands.replace("*", "h" * len(operands))
    if len(letters) != len(operands):
        raise line.error(f"{op} takes {len(letters)} operands, not {len(operands)}")
    for letter, operand in zip(letters, operands, strict=True):
        if letter == "r" and canonical(operand) not in (*REGISTERS, *VECTORS, "sp", "xzr"):
            raise line.error(f"'{operand[:40]}' is not a register")
        if letter != "r" and not re.fullmatch(r"[a-z_][a-z0-9_]{0,39}", operand):
            raise line.error(f"'{operand[:40]}' cannot name a handle: use letters, digits and _")
    return Action(op, tuple(operands))

"""Macros of the user's own in call trees. A tree declares their operands; their meanings come from the user's code."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from regfuzz.allocator.call_trees.macros import MACROS, WORD, Kind, Macro, Macros
from regfuzz.allocator.call_trees.text import KINDS, RESERVED_WORDS
from regfuzz.allocator.call_trees.tree import CallTree, Step, walk
from regfuzz.allocator.ir.world import BUFFER_BYTES
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.allocator.scratch.needs import Needs, macro_needs
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.guard import under_test
from regfuzz.fuzz.target import Options

Method = TypeVar("Method", bound=Callable[..., None])
Meaning = Callable[..., int | tuple[int, ...] | None]

MOST_OPERANDS = 4
"""Registers of one class. A tree has no more of its own, and a failing macro is tried alone on those."""


def number(lowest: int, highest: int) -> Kind:
    """A constant operand in this range. `CONSTANT` is any of 64 bits."""
    return Kind("number", lowest=lowest, highest=highest)


def macro(*operands: Kind, meaning: Meaning, needs: tuple[int, int] | Needs = (0, 0)) -> Callable[[Method], Method]:
    """Add a method of a `MacroAssembler` subclass to the call trees.

    `meaning` takes the buffer and the operands that are read, and returns those that are written.
    `needs` is how many integer and vector registers it borrows, or a function of the step and the tree that says so.
    """
    if not callable(needs) and not (isinstance(needs, tuple) and list(map(type, needs)) == [int, int]):
        raise InputError(f"needs={needs!r} is not a pair such as (1, 0), of integer and vector registers")

    def declare(method: Method) -> Method:
        vars(method)["regfuzz_macro"] = Macro(operands, meaning), needs
        return method

    return declare


def _meant(name: str, given: Macro, memory: bytearray, *operands: int) -> tuple[int, ...]:
    with under_test(f"the meaning of {name}", Options.timeout):
        result: Any = given.meaning(memory, *operands)
    results = () if result is None else tuple(result) if isinstance(result, tuple | list) else (result,)
    written = sum(kind.writes for kind in given.operands)
    if len(results) != written or not all(isinstance(each, int) for each in results):
        raise Found("malformed", f"the meaning of {name} returns {result!r:.60}, not {written} whole numbers", name)
    if len(memory) != BUFFER_BYTES:
        raise Found("malformed", f"the meaning of {name} changes the size of the buffer", name)
    return results


def _is_kind(kind: object) -> bool:
    if isinstance(kind, Kind) and kind == number(kind.lowest, kind.highest):
        return 0 <= kind.lowest <= kind.highest <= WORD and (kind.highest < WORD or not kind.lowest)
    return kind in KINDS.values()


def with_own_macros(own: object) -> Macros:
    """Our macros and the user's, after checking those."""
    if not isinstance(own, Mapping) or not all(isinstance(each, Macro) for each in own.values()):
        raise InputError("macros are given as a dict from names to Macro(operands, meaning)")
    macros = dict(MACROS)
    for name, given in own.items():
        if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise InputError(f"{name!r} cannot name a macro: use lower-case letters, digits and _")
        if name in RESERVED_WORDS:
            raise InputError(f"{name} cannot name a macro of your own, since call trees have that word already")
        if isinstance(given.operands, Kind) or not all(map(_is_kind, given.operands)):
            raise InputError(f"the operands of {name} must be a tuple of IN, OUT, CONSTANT, number(0, 63) and the like")
        if any([kind.sort for kind in given.operands].count(sort) > MOST_OPERANDS for sort in ("integer", "vector")):
            raise InputError(f"{name} has more than {MOST_OPERANDS} register operands of one class")
        macros[name] = Macro(tuple(given.operands), partial(_meant, name, given))
    return macros


def macros_of(assembler: object) -> tuple[Macros, Needs]:
    """All the macros of a `MacroAssembler` subclass, and what each borrows."""
    if not (isinstance(assembler, type) and issubclass(assembler, MacroAssembler)):
        raise InputError(f"an emitter in Python is a subclass of MacroAssembler, which {assembler!r} is not")
    declared = {
        name: method.regfuzz_macro
        for each in reversed(inspect.getmro(assembler))  # a subclass may override a method without declaring it again
        for name, method in vars(each).items()
        if hasattr(method, "regfuzz_macro")
    }
    for name in declared.keys() - MACROS.keys():
        if hasattr(MacroAssembler, name):
            raise InputError(f"{name} cannot name a macro of your own, since MacroAssembler has that method already")

    def needs(step: Step, tree: CallTree) -> tuple[int, int]:
        given = declared[step.op][1] if step.op in declared else macro_needs
        integers, vectors = given(step, tree) if callable(given) else given
        return integers, vectors

    return with_own_macros({name: each for name, (each, _) in declared.items()}), needs


def declaring(macros: Macros, tree: CallTree) -> CallTree:
    """The tree with the operands of the user's macros in it, so that its file can be read without the user's code."""
    own = {step.op for step in walk(tree.steps)}.intersection(macros).difference(MACROS)
    return tree._replace(declared=tuple((name, macros[name].operands) for name in sorted(own)))

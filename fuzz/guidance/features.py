"""What the cases of each family can contain, under headings."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from regfuzz.allocator.call_trees.macros import MACROS
from regfuzz.allocator.call_trees.tree import CONTROLS, CallTree, walk
from regfuzz.allocator.scratch.history import FORMS, History
from regfuzz.strategies.programs.census import TRAITS, traits


class Features(NamedTuple):
    possible: Mapping[str, Collection[str]]
    of: Callable[[Any], Collection[str]]


def _of_tree(tree: CallTree) -> set[str]:
    return {step.op for step in walk(tree.steps)}


def _of_history(history: History) -> set[str]:
    return {action.op for entry in history.entries for action in entry.actions}


FEATURES = {
    "program": Features(TRAITS, traits),
    "call-tree": Features({"Controls in call trees": CONTROLS, "Macros in call trees": MACROS}, _of_tree),
    "history": Features({"Actions in histories": FORMS}, _of_history),
}

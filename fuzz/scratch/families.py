"""How call trees and histories are stored, measured and reduced."""

from collections.abc import Callable, Sequence

from regfuzz.allocator.call_trees.text import read_tree, write_tree
from regfuzz.allocator.call_trees.tree import CallTree, count_steps
from regfuzz.allocator.scratch.history import History, read_history, write_history
from regfuzz.allocator.source import Line
from regfuzz.fuzz.family import Family
from regfuzz.fuzz.scratch.pools.reducer import reduce_history
from regfuzz.fuzz.scratch.trees.reducer import reduce_tree


class _Histories(Family[History]):
    name = "history"

    def write(self, case: History) -> str:
        return write_history(case)

    def read(self, lines: Sequence[Line]) -> History:
        return read_history(lines)

    def length(self, case: History) -> int:
        return sum(len(entry.actions) for entry in case.entries)

    def reduce(self, case: History, still_fails: Callable[[History], bool]) -> None:
        reduce_history(case, still_fails)


class _CallTrees(Family[CallTree]):
    name = "call-tree"

    def write(self, case: CallTree) -> str:
        return write_tree(case)

    def read(self, lines: Sequence[Line]) -> CallTree:
        return read_tree(lines)

    def length(self, case: CallTree) -> int:
        return count_steps(case.steps)

    def reduce(self, case: CallTree, still_fails: Callable[[CallTree], bool]) -> None:
        reduce_tree(case, still_fails)


HISTORIES = _Histories()
CALL_TREES = _CallTrees()

"""`--emitter`: our macro assembler, with macros of the user's own."""

from functools import partial

from hypothesis import strategies as st

from regfuzz.allocator.call_trees.macros import MACROS
from regfuzz.allocator.call_trees.tree import CallTree
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.fuzz.own.macros import declaring, macros_of
from regfuzz.fuzz.scratch.trees.judge import Judge
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.scratch import EmitterTarget
from regfuzz.strategies.call_trees import call_trees
from regfuzz.strategies.tape import adapted


class UsersEmitter(EmitterTarget):
    def __init__(self, name: str, assembler: type[MacroAssembler]) -> None:
        super().__init__(name, assembler)
        self._macros, self._needs = macros_of(assembler)

    def cases(self, options: Options) -> st.SearchStrategy[CallTree]:
        """Half of the trees have little but the user's macros, which would otherwise be a few among thirty."""
        trees = partial(call_trees, size=options.size, registers=options.registers, needs=self._needs)
        own = {name: macro for name, macro in self._macros.items() if name not in MACROS}
        return adapted(partial(declaring, self._macros), *[trees(macros=each) for each in (own, self._macros) if each])

    def judge(self, options: Options) -> Judge:
        return Judge(partial(self.emit, options=options), self._needs, self._macros)

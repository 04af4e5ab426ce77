"""Lets our emitter take its registers from anyone's pool."""

import sys
from collections.abc import Sequence

from regfuzz.allocator.call_trees.tree import CONTROLS, is_vector
from regfuzz.allocator.scratch.handle import Hold
from regfuzz.allocator.scratch.history import Action, Entry, History
from regfuzz.allocator.scratch.pool import ScratchPool
from regfuzz.allocator.scratch.sites import Site
from regfuzz.fuzz.scratch.pools.model import BasicModel, PoolFactory

MINIMAL_CONTROLS = frozenset(CONTROLS) - {"claim", "lend", "save"}
"""The controls of a call tree that need nothing of a pool but borrow and release."""


class DelegatingPool(ScratchPool):
    """Another pool picks its integer registers, and is held to the ownership model while it does."""

    def __init__(self, registers: Sequence[str], factory: PoolFactory) -> None:
        super().__init__(registers)
        self._integers = tuple(register for register in registers if not is_vector(register))
        self._actions: list[Action] = []
        self.model = BasicModel(factory, self._integers) if self._integers else None

    @property
    def history(self) -> History:
        """What the other pool has been through."""
        return History(self._integers, tuple(Entry((action,)) for action in self._actions))

    def perform(self, op: str, *operands: str) -> None:
        if self.model:
            self._actions.append(Action(op, operands))
            self.model.perform(len(self._actions), self._actions[-1])

    def _choose(self, vector: bool, name: str, site: Site) -> str:
        if self.model and not vector:
            handle = f"{name}_{len(self._actions) + 1}"
            self.perform("borrow", handle)
            if owner := self.model.owners.get(handle):
                self.perform("enter", handle)
                return str(owner.register)
        return super()._choose(vector, name, site)

    def _give_back(self, hold: Hold) -> None:
        super()._give_back(hold)
        if self.model and (owner := self.model.holders.get(hold.key)):
            self.perform("unwind" if sys.exception() else "exit", owner.name)

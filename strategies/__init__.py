"""Hypothesis strategies: programs, expressions, machines, whole cases, call trees and pool histories."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regfuzz.strategies.call_trees import call_trees
    from regfuzz.strategies.histories import pool_histories
    from regfuzz.strategies.programs.strategy import cases, expressions, machines, programs

__all__ = ["call_trees", "cases", "expressions", "machines", "pool_histories", "programs"]

_HOMES = {"call_trees": "call_trees", "pool_histories": "histories"}


def __getattr__(name: str) -> object:
    """Each is imported when it is first asked for, so that one submodule does not load the others."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'programs.strategy')}"), name)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the submodule `programs` or `call_trees` would otherwise hide the strategy of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package

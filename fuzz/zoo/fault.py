"""A fault is a slip in the source of one module, made as a fresh process imports it.

To hunt one: `regfuzz zoo --fault NAME`.
"""

import importlib.machinery
import sys
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from regfuzz.allocator.native import prefer_source


class Fault(NamedTuple):
    name: str
    models: str
    """The id of the public report that it models, if any."""
    target: str
    module: str
    old: str
    """Occurs exactly once in the module."""
    new: str
    summary: str

    def applied_to(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise ValueError(f"fault {self.name}: its text occurs {source.count(self.old)} times in {self.module}")
        return source.replace(self.old, self.new)


class _FaultyLoader(importlib.machinery.SourceFileLoader):
    fault: Fault

    def get_code(self, fullname: str) -> CodeType:
        # This bypasses the bytecode cache, in both directions.
        return compile(self.fault.applied_to(Path(self.path).read_text(encoding="utf-8")), self.path, "exec")


class _FaultyFinder:
    def __init__(self, fault: Fault) -> None:
        self._fault = fault

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == self._fault.module else None
        if spec is not None and spec.origin is not None:
            spec.loader = loader = _FaultyLoader(name, spec.origin)
            loader.fault = self._fault
        return spec


PLANTED: list[Fault] = []
"""The faults in this process. Its workers get them too."""


def plant(fault: Fault) -> None:
    """Make this process import the faulty module. It must not have been imported yet."""
    if fault.module in sys.modules:
        raise RuntimeError(f"fault {fault.name}: {fault.module} is imported already")
    prefer_source()
    sys.meta_path.insert(0, _FaultyFinder(fault))
    PLANTED.append(fault)

"""Imports the hot modules as mypyc compiled them at install time, if their source has not changed since.

They are the same Python, and only faster. It is all of them or none, because they call each other directly.
"""

import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType

PURE = "REGFUZZ_PURE"
"""With this set in the environment, an install compiles nothing and a process imports only source."""

_HOT_MODULES = {
    "allocator": "allocation",
    "allocator/aarch64": "expansions frame immediates listing lowering moves relaxation",
    "allocator/common": "liveness loop_pressure parallel_moves plan register_file shapes slot_sharing slots stores",
    "allocator/graph_coloring": "build colouring graph rewrite rounds sites spilling",
    "allocator/ir": "cfg function interpreter op state types world",
    "allocator/linear_scan": "intervals scan",
    "allocator/machine": "constraints convention demands locations",
    "allocator/ssa_spill": "assignment belady next_use passes pruning renaming spilled spiller verifier",
    "strategies/programs": "body constants decoder inputs machines palette skeleton writer",
    "fuzz/emulation": "assembler calls encoding screen",
    "fuzz/guidance": "events",
    "fuzz/oracles/checker": "dataflow rules",
}
SOURCES = [f"{folder}/{name}.py" for folder, names in _HOT_MODULES.items() for name in names.split()]

_ROOT = os.path.dirname(os.path.dirname(__file__))


def build_folder() -> str:
    """Where the build of today's source is, or would be, below the folder that holds the three packages."""
    checksum = 0
    for source in SOURCES:
        with open(os.path.join(_ROOT, source), "rb") as file:
            checksum = zlib.crc32(file.read(), checksum)
    return os.path.join("allocator", "compiled", f"{checksum:08x}")


class _Finder:
    def __init__(self, folder: str) -> None:
        suffix = EXTENSION_SUFFIXES[0]
        names = [name for name in os.listdir(folder) if name.endswith(suffix)]
        self.files = {name.removesuffix(suffix): os.path.join(folder, name) for name in names}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.files:
            return None
        return spec_from_file_location(name, self.files[name], loader=ExtensionFileLoader(name, self.files[name]))


def prefer_compiled() -> None:
    if not os.environ.get(PURE) and os.path.isdir(folder := os.path.join(_ROOT, build_folder())):
        sys.meta_path.insert(0, _Finder(folder))


def is_compiled() -> bool:
    return any(isinstance(finder, _Finder) and finder.files for finder in sys.meta_path)


def prefer_source() -> None:
    """For this process and its children. No hot module may have been imported yet."""
    os.environ[PURE] = "1"
    for finder in [finder for finder in sys.meta_path if isinstance(finder, _Finder)]:
        if loaded := sorted(finder.files.keys() & sys.modules.keys()):
            raise RuntimeError(f"{loaded[-1]} is imported already, in its compiled form")
        sys.meta_path.remove(finder)

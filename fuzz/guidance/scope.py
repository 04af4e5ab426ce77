"""Which modules are the code under test."""

import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from regfuzz.fuzz.targets.selection import Selection

_SHARED = ("common", "aarch64")
_OUR_PACKAGES = {
    "linear-scan": ("linear_scan", *_SHARED),
    "graph-coloring": ("graph_coloring", *_SHARED),
    "ssa-spill": ("ssa_spill", *_SHARED),
    "pool": ("scratch",),
    "emitter": ("scratch",),
}


def _loaded() -> dict[str, tuple[ModuleType, Path]]:
    """The modules that run as Python, in the same order in every process."""
    files = {name: str(getattr(module, "__dict__", {}).get("__file__")) for name, module in sys.modules.copy().items()}
    return {name: (sys.modules[name], Path(file)) for name, file in sorted(files.items()) if file.endswith(".py")}


def our_modules(targets: Iterable[str]) -> list[ModuleType]:
    """Those that run compiled are left out."""
    prefixes = tuple(f"regfuzz.allocator.{package}" for name in targets for package in _OUR_PACKAGES.get(name, ()))
    return [module for name, (module, _) in _loaded().items() if name.startswith(prefixes)]


def users_modules(selection: Selection) -> list[ModuleType]:
    """For `module:NAME`, its top-level package. For `FILE.py:NAME`, what has been imported from the file's folder."""
    references = filter(None, (selection.allocator, selection.pool, selection.emitter))
    sources = [reference.rpartition(":")[0] for reference in references]
    packages = {source.partition(".")[0] for source in sources if not source.endswith(".py")}
    folders = {Path(source).resolve().parent for source in sources if source.endswith(".py")}

    def is_neighbour(name: str, file: Path) -> bool:
        top = name.partition(".")[0]
        return any(file.is_relative_to(folder / top) or file == folder / f"{top}.py" for folder in folders)

    return [
        module
        for name, (module, file) in (_loaded() if sources else {}).items()
        if name.partition(".")[0] != "regfuzz"
        and (name.startswith("regfuzz_user_") or name.partition(".")[0] in packages or is_neighbour(name, file))
    ]

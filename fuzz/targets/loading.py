"""Loads `FILE.py:NAME` or `module:NAME`, as given on the command line."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from regfuzz.allocator.source import InputError


def _import(source: str) -> ModuleType:
    if not source.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        return importlib.import_module(source)
    # Appended, so that the file finds its neighbours and they hide none of our libraries.
    sys.path.append(str(Path(source).resolve().parent))
    spec = importlib.util.spec_from_file_location(f"regfuzz_user_{Path(source).stem}", source)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_callable(option: str, reference: str) -> Any:
    return load(option, reference, "function or class", callable)


def load(option: str, reference: str, expected: str, fits: Callable[[object], bool]) -> Any:
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise InputError(f"{option} takes FILE.py:NAME or module:NAME, not '{reference}'")
    if source.endswith(".py") and not Path(source).is_file():
        raise InputError(f"{option}: there is no file {source}")
    try:
        module = _import(source)
    except SyntaxError as error:
        raise InputError(f"{error.filename}:{error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else source
        if isinstance(error, InputError):  # from one of our decorators
            raise InputError(f"{where}: {error}") from None
        in_package = isinstance(error, ImportError) and "relative import" in str(error)
        hint = "; give a file of a package as package.module:NAME" * in_package
        raise InputError(f"{where}: loading {option} raised {type(error).__name__}: {error}{hint}") from None
    if not fits(getattr(module, name, None)):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        raise InputError(f"{source} has no {expected} {name}; it defines {', '.join(own) or 'none'}")
    return getattr(module, name)


def reference_to(value: object, *others: ModuleType) -> str:
    """The reference by which another process can load a value, which its own module or one of `others` must name."""
    own = sys.modules.get(getattr(value, "__module__", ""))
    for module in filter(None, (own, *others)):
        name = next((key for key, each in vars(module).items() if each is value), None)
        if name is not None and (file := getattr(module, "__file__", None)):
            path = Path(file)
            if path.suffix != ".py" or path.with_name("__init__.py").exists():
                return f"{module.__name__}:{name}"
            return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{name}"
    raise InputError(f"{value!r} is run in another process, so it needs a name at the top level of a module")

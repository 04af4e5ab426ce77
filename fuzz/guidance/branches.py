"""Branch coverage of Python code, by probes compiled into its functions.

A trace function would slow the code several times over. A probe is one store into a byte array.
"""

import ast
import gc
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

from regfuzz.fuzz.zoo.fault import PLANTED

_HITS = "__regfuzz_hits__"


class Branch(NamedTuple):
    module: ModuleType
    name: str


def _arms(node: ast.AST) -> Iterator[tuple[list[ast.stmt], str]]:
    """Where control can go from a statement."""
    if isinstance(node, ast.FunctionDef):
        yield node.body, f"line {node.lineno}: {node.name} is called"
    elif isinstance(node, ast.If):
        yield node.body, f"line {node.lineno}: the condition is true"
        yield node.orelse, f"line {node.lineno}: the condition is false"
    elif isinstance(node, ast.For | ast.While):
        yield node.body, f"line {node.lineno}: the loop is entered"
    elif isinstance(node, ast.ExceptHandler):
        yield node.body, f"line {node.lineno}: the exception is caught"
    elif isinstance(node, ast.match_case):
        yield node.body, f"line {node.pattern.lineno}: the case matches"


def _statements(node: ast.AST, in_function: bool = False) -> Iterator[ast.AST]:
    """Those in functions. The rest has run already."""
    for field in "body", "orelse", "finalbody", "handlers", "cases":
        for child in getattr(node, field, ()):
            if inside := in_function or isinstance(child, ast.FunctionDef):
                yield child
            yield from _statements(child, inside)


def _probe(number: int, line: int) -> ast.stmt:
    at = {"lineno": line, "col_offset": 0}
    hit = ast.Subscript(ast.Name(_HITS, ast.Load(), **at), ast.Constant(number, **at), ast.Store(), **at)  # type: ignore[arg-type]
    return ast.Assign([hit], ast.Constant(1, **at), **at)  # type: ignore[arg-type]


def _codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes(constant)


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


class Probes:
    """Puts probes into all functions of some modules, for the life of the process."""

    def __init__(self, modules: Sequence[ModuleType]) -> None:
        self.branches: list[Branch] = []
        self._hits = bytearray()
        probed: dict[tuple[int, CodeType], CodeType] = {}
        for module in modules:
            probed.update({(id(vars(module)), old): new for old, new in self._compile(module)})
            vars(module)[_HITS] = self._hits
        self._cleared = bytes(len(self.branches))
        self.clear()
        for function in gc.get_objects() if probed else ():
            # A function whose code is not what the file now gives, since it was edited, is left alone.
            if type(function) is FunctionType and _HITS in function.__globals__:
                function.__code__ = probed.get((id(function.__globals__), function.__code__), function.__code__)

    def _compile(self, module: ModuleType) -> list[tuple[CodeType, CodeType]]:
        """Each function's code, without probes and with them."""
        file = str(module.__file__)
        try:
            source: str | bytes = Path(file).read_bytes()
            for fault in PLANTED:
                if fault.module == module.__name__:
                    source = fault.applied_to(Path(file).read_text(encoding="utf-8"))
            with warnings.catch_warnings(action="ignore"):  # the import has shown them
                tree = ast.parse(source)
                plain = compile(tree, file, "exec", dont_inherit=True)
                self._add_probes(module, tree)
                probed = {_place(code): code for code in _codes(compile(tree, file, "exec", dont_inherit=True))}
        except (OSError, SyntaxError, RecursionError):
            return []
        # Lambdas and comprehensions have no probes, and may share a line.
        return [(code, probed[_place(code)]) for code in _codes(plain) if code.co_name[0] != "<"]

    def _add_probes(self, module: ModuleType, tree: ast.Module) -> None:
        for node in list(_statements(tree)):
            for body, name in _arms(node):
                docstring = isinstance(node, ast.FunctionDef) and ast.get_docstring(node, clean=False) is not None
                line = body[0].lineno if body else getattr(node, "lineno", 1)
                body.insert(docstring, _probe(len(self.branches), line))
                self.branches.append(Branch(module, name))

    def clear(self) -> None:
        self._hits[:] = self._cleared

    def taken(self) -> int:
        """Since `clear`, as a mask in which bit 8n stands for branch n."""
        return int.from_bytes(self._hits, "little")

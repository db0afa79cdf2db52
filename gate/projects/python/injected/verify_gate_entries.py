"""Compiles the project's modules with a mark at the start of each function, and caches the code.

A mark is one store into a dict. It calls nothing, so no tracer sees it and no recursion gets deeper.
"""

from __future__ import annotations

import _ast
import _imp
import marshal
import sys
from _io import FileIO
from os import getpid, replace

import verify_gate_marks as marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HITS = "__verify_gate_entered__"
# These compile a function's bytecode themselves, and would refuse the mark.
_COMPILERS = (b"numba", b"@jit", b"@njit", b".jit", b"torch.compile", b"import cython", b"taichi")
_FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
# Raise it whenever the marks change, since their code is cached.
_FORMAT = 1
_importlib = sys.modules["_frozen_importlib_external"]
_SourceFileLoader = _importlib.SourceFileLoader


class Marker:
    def __init__(self, path_of: Callable[[str], str | None], cache: str, cacheable: list[str]) -> None:
        """`path_of` gives a file's path in the repository, or None if it is not the project's."""
        self.marked: set[str] = set()
        self.is_loading = False
        self._path_of = path_of
        self._cache = cache
        self._cacheable = set(cacheable)
        self._plain_code = _SourceFileLoader.get_code

    def start(self) -> None:
        def get_code(loader: Any, name: str) -> object:
            # Another loader, such as typeguard's, rewrites the module itself.
            path = self._path_of(loader.path) if type(loader) is _SourceFileLoader else None
            if path is None:
                return self._plain_code(loader, name)
            self.is_loading = True
            try:
                return self._marked_code(loader, path) or self._plain_code(loader, name)
            finally:
                self.is_loading = False

        _SourceFileLoader.get_code = get_code

    def _marked_code(self, loader: Any, path: str) -> object:
        """None leaves the module, and any error in it, to Python."""
        try:
            source = loader.get_data(loader.path)
            if any(word in source for word in _COMPILERS):
                return None
            if marks.is_rewritten(loader.path):
                code = _compile(source, loader.path, path)
            else:
                code = self._cached_code(loader, source, path)
        except Exception:
            return None
        self.marked.add(path)
        return code

    def _cached_code(self, loader: Any, source: bytes, path: str) -> object:
        if path not in self._cacheable:
            return _compile(source, loader.path, path)
        variant = f"{path} {_importlib.MAGIC_NUMBER} {sys.flags.optimize} {_FORMAT}"
        file = f"{self._cache}/{_hash(ascii(variant).encode()).hex()}"
        stamp = _hash(source)
        try:
            stored = loader.get_data(file)
            if stored.startswith(stamp):
                code = marshal.loads(stored[len(stamp) :])
                # It may have been compiled in another checkout.
                _imp._fix_co_filename(code, loader.path)  # type: ignore[attr-defined]
                return code
        except (OSError, EOFError, ValueError, TypeError):
            pass
        code = _compile(source, loader.path, path)
        _store(file, stamp + marshal.dumps(code))
        return code


def _hash(data: bytes) -> bytes:
    return _imp.source_hash(0, data)


def _store(file: str, content: bytes) -> None:
    draft = f"{file}.{getpid()}"
    try:
        with FileIO(draft, "wb") as stream:
            stream.write(content)
        replace(draft, file)
    except OSError:
        pass


def _compile(source: bytes, file: str, path: str) -> Any:
    tree = marks.rewritten_tree(source, file)
    _mark_block(tree, f"{path}::", None)
    return compile(tree, file, "exec", dont_inherit=True)


def _mark_block(owner: Any, prefix: str, key: str | None) -> None:
    """A nested function counts as the one around it, whose `key` it is given."""
    for field in _BLOCKS:
        for node in getattr(owner, field, ()):
            if isinstance(node, _FUNCTIONS):
                own_key = key or prefix + node.name
                _mark_block(node, prefix, own_key)
                _mark_function(node, own_key)
            elif isinstance(node, _ast.ClassDef):
                _mark_block(node, f"{prefix}{node.name}.", key)
            elif hasattr(node, "body") or hasattr(node, "cases"):
                _mark_block(node, prefix, key)


def _mark_function(function: Any, key: str) -> None:
    """The mark takes the first line that would run anyway, so coverage and debuggers see no other."""
    body = function.body
    start = marks.leading_statements(function, body)
    running = [node for node in body[start:] if not isinstance(node, (_ast.Global, _ast.Nonlocal))]
    first = running[0] if running else body[-1]
    first = (getattr(first, "decorator_list", None) or [first])[0]
    place = {"lineno": first.lineno, "end_lineno": first.lineno, "col_offset": 0, "end_col_offset": 0}

    index = _ast.Constant(key, None, **place)
    if sys.version_info < (3, 9):
        index = _ast.Index(index)
    target = _ast.Subscript(_ast.Name(HITS, _ast.Load(), **place), index, _ast.Store(), **place)
    store = _ast.Assign([target], _ast.Constant(True, None, **place), None, **place)
    # A function may be pickled by value, and sent to a process that has no such dict.
    handler = _ast.ExceptHandler(_ast.Name("NameError", _ast.Load(), **place), None, [_ast.Pass(**place)], **place)
    body.insert(start, _ast.Try([store], [handler], [], [], **place))

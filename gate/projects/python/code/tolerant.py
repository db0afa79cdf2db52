"""Lets a test file load against source that lacks some of what it imports, so that only the tests that need it fail."""

import ast
from collections.abc import Iterator

from gate.projects.python.code.module import Module


def with_tolerant_imports(module: Module, missing: frozenset[str], counterpart: Module | None) -> bytes:
    """Every line keeps its number. A missing name is tried where the other version of the file imports it from."""
    elsewhere = dict(_single_imports(counterpart.tree.body)) if counterpart else {}
    lines = module.content.splitlines(keepends=True)
    for node in module.tree.body:
        imports = list(_single_imports([node]))
        words = {word for _, text in imports for word in text.replace(".", " ").split()}
        if words & missing and node.col_offset == 0 and b";" not in lines[(node.end_lineno or 1) - 1]:
            script = "".join(
                f"try: {text}\nexcept ImportError:\n try: {elsewhere.get(name, 'pass')}\n except ImportError: pass\n"
                for name, text in imports
            )
            span = range(node.lineno - 1, node.end_lineno or node.lineno)
            lines[span.start : span.stop] = [f"exec({script!a}, globals())\n".encode(), *[b"\n"] * (len(span) - 1)]
    return b"".join(lines)


def _single_imports(body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, ast.unparse(ast.Import([alias]))) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
            for alias in node.names:
                yield alias.asname or alias.name, ast.unparse(ast.ImportFrom(node.module, [alias], node.level))

"""Finds what an example means by the names that it does not define, from how the project itself uses them."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from gate.core.regex import regex
from gate.projects.examples import any_of

_FROM = regex(r"from ([\w.]+) import \(?([\w, ]+)")
_IMPORT = regex(r"import [\w.]+ as (\w+)$")
# Such as `x = Symbol("x")`: a placeholder that is named after itself, and needs nothing else.
_PLACEHOLDER = regex(r"""(\w+) = \w+\(["']\1["']\)$""")
_DEFINITION = regex(r"(?:(?:async )?def|class) (\w+)|(\w+)(?: = |: )")
_MOST_CHOICES = 6


def module_names(paths: Collection[str], prefix: str) -> dict[str, str]:
    """By path, the name under which each file is imported."""
    packages = {path.removesuffix("/__init__.py") for path in paths if path.endswith("/__init__.py")}
    names = {}
    for path in paths:
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        start = next((n for n in range(len(parts)) if "/".join(parts[: n + 1]) in packages), None)
        if start is None:
            start = prefix.count("/") + path.startswith(f"{prefix}src/")
        if parts[start:] and all(part.isidentifier() for part in parts[start:]):
            names[path] = ".".join(parts[start:])
    return names


def search_for(names: Collection[str]) -> str:
    """A pattern for the lines that may bind one of them."""
    either = any_of(sorted(names))
    imports = rf"^[ >]*(from [A-Za-z0-9_.]+ )?import (.*[ (,])?{either}([ ,)]|$)"
    return rf"{imports}|^[ >]*((async )?def |class )?{either}( = |[(:])"


class Bindings:
    def __init__(self, lines: list[tuple[str, str]], modules: Mapping[str, str], changed: Collection[str]) -> None:
        """`lines` are what `search_for` found, each with its path."""
        self._modules = modules
        self._changed = [modules[path] for path in changed if path in modules]
        self._uses: dict[str, Counter[str]] = {}
        self._homes: dict[str, list[str]] = {}
        for path, line in lines:
            for name, binding in _bindings_in(line.lstrip(" >").rstrip()):
                self._uses.setdefault(name, Counter())[binding] += 1
            defined = _DEFINITION.match(line)
            if defined and path in modules:
                self._homes.setdefault(defined[1] or defined[2], []).append(modules[path])

    @property
    def makers(self) -> set[str]:
        """What the placeholders are made by."""
        lines = (line for uses in self._uses.values() for line in uses if _PLACEHOLDER.match(line))
        return {line.partition(" = ")[2].partition("(")[0] for line in lines}

    def choices(self, name: str) -> list[str]:
        """Statements that would bind it, the likeliest first."""
        homes = self._homes.get(name, [])
        modules = sorted(self._modules.values(), key=lambda module: module.count("."))
        packages = [self._modules[path] for path in self._modules if path.endswith("__init__.py")]
        first = [f"from {package} import {name}" for package in packages if "." not in package]
        first += [f"from {module} import {name}" for module in homes if module in self._changed]
        if name in modules:
            first.insert(0, f"import {name}")
        usual = [binding for binding, _ in self._uses.get(name, Counter()).most_common(_MOST_CHOICES)]
        last = [f"from {module} import {name}" for module in homes[:_MOST_CHOICES]]
        last += [f"import {module} as {name}" for module in modules if module.endswith(f".{name}")][:1]
        if name in sys.stdlib_module_names:
            last.insert(0, f"import {name}")
        return list(dict.fromkeys([*first, *usual, *last]))


def _bindings_in(line: str) -> Iterator[tuple[str, str]]:
    if found := _FROM.match(line):
        for item in found[2].split(","):
            if item.strip() and not found[1].startswith("."):
                yield item.split()[-1], f"from {found[1]} import {item.strip()}"
    elif found := _IMPORT.match(line) or _PLACEHOLDER.match(line):
        yield found[1], line.replace('"', "'")
    elif line.startswith("import ") and line[7:].isidentifier():
        yield line[7:], line

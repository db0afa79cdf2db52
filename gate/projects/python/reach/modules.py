"""The modules that a suite loads, and who in them reads a name. A module is parsed only if its text has that name."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping

from gate.projects.affected.guesses import module_name
from gate.projects.python.reach.outline import Code, outline

Place = tuple[str, Code]
"""A unit, after its module's path."""


class Modules:
    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self.sources = sources
        self.unparsable: set[str] = set()
        self._outlines: dict[str, list[Code]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in sources:
            self._by_name.setdefault(module_name(path), []).append(path)

    def outline(self, path: str, *, is_checked: bool = False) -> list[Code]:
        if path not in self._outlines:
            found = outline(self.sources.get(path, b""), is_checked=is_checked) if path.endswith(".py") else []
            if found is None:
                self.unparsable.add(path)
            self._outlines[path] = found or []
        return self._outlines[path]

    def mentioning(self, word: str) -> list[str]:
        encoded = word.encode(errors="replace")
        return [path for path, source in self.sources.items() if encoded in source]

    def examples(self, path: str) -> bytes:
        """The lines of code in its doctests."""
        source = self.sources.get(path, b"")
        return b"\n".join(re.findall(rb"(?:>>>|\.\.\.) .*", source)) if b">>>" in source else b""

    def bodies(self, key: str) -> list[Code]:
        """Of the function `path::Class.name`. A property with a setter has two."""
        path, _, name = key.partition("::")
        return [code for code in self.outline(path) if code.unit.kind == "body" and code.unit.qualified_name == name]

    def binders(self, path: str, name: str) -> list[Code]:
        return [code for code in self.outline(path) if not code.unit.owner and name in code.unit.names]

    def is_class(self, path: str, name: str) -> bool:
        return any(code.unit.kind == "class" for code in self.binders(path, name))

    def imported_files(self, path: str, code: Code) -> list[str]:
        """The project's modules that an import may take its name from. They are told by their last name alone."""
        module, _ = code.imported
        last = module.rpartition(".")[2]
        if last:
            return self._by_name.get(last, [])
        package = path
        for _ in module:
            package = posixpath.dirname(package)
        return [posixpath.join(package, "__init__.py")]

    def imports(self, path: str, name: str) -> bool:
        """Whether an import anywhere in the module has that name in it, as a package, a module or a member."""
        statement = rb"(?m)^[ \t]*(?:from|import)\b[^\n(]*(?:\([^)]*)?\b%s\b" % re.escape(name.encode(errors="replace"))
        return bool(re.search(statement, self.sources[path]))

    def is_module(self, code: Code) -> bool:
        """Whether an import binds one of the project's modules, and not something in one."""
        module, name = code.imported
        return self.has_module(name or module.rpartition(".")[2])

    def has_module(self, name: str) -> bool:
        return name in self._by_name

    def readers(self, path: str, name: str) -> Iterator[Place]:
        """Of a module-level name: in its own module, by an import, or as an attribute of the module."""
        for code in self.outline(path):
            if name in code.names_read or "globals" in code.names_read:
                yield path, code
        module = module_name(path).encode(errors="replace")
        for other in self.mentioning(name):
            # Any object may have an attribute such as `name`, so a plain word counts only where the module is named.
            may_hold_module = not name.islower() or module in self.sources[other]
            for code in self.outline(other):
                if code.unit.kind == "import":
                    if code.imported[1] == name and path in self.imported_files(other, code):
                        yield other, code
                elif may_hold_module and name in code.attributes:
                    yield other, code

    def star_importers(self, path: str) -> Iterator[str]:
        for other in self.mentioning("import *"):
            if any(path in self.imported_files(other, code) for code in self.binders(other, "*")):
                yield other

    def users(self, word: str, is_worth_parsing: Callable[[str], bool] = bool) -> Iterator[Place]:
        """The units that have the word as a name or an attribute, whatever it means there."""
        for path in filter(is_worth_parsing, self.mentioning(word)):
            for code in self.outline(path):
                if word in code.attributes or word in code.names_read:
                    yield path, code

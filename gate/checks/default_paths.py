"""What is forbidden with no policy: deployment and CI. Source and templates that only share their folders are not."""

import posixpath

from gate.core.change import Change
from gate.core.policy import FORBIDDEN_PATHS, HARMLESS_PATHS
from gate.system.git import Repository
from gate.system.patterns import Patterns

_SOURCE_ROOTS = {"src", "lib", "app", "pkg", "internal", "cmd", "test", "tests", "__tests__", "spec", "docs", "doc"}
_COMPILED = (".go", ".rs", ".java", ".kt", ".scala", ".cs", ".swift", ".c", ".h", ".cc", ".cpp")
_SCRIPTED = (".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".svelte", ".rb", ".php", ".ex")
_PAGES = (".md", ".mdx", ".rst", ".html", ".css", ".scss", ".png", ".svg", ".snap")


class DefaultPaths:
    def __init__(self, repo: Repository, change: Change) -> None:
        self._repo = repo
        self._change = change
        self._forbidden = Patterns(FORBIDDEN_PATHS, ignore_case=True)
        self._harmless = Patterns(HARMLESS_PATHS, ignore_case=True)

    def forbids(self, path: str, *, may_be_folder: bool) -> bool:
        if may_be_folder:  # What a link or a submodule holds cannot be told from its name.
            return self._forbidden.match(path) or self._forbidden.match(f"{path}/")
        if not self._forbidden.match(path):
            return False
        folders = path.casefold().split("/")[:-1]
        if ".github" in folders:
            return "deploy" in folders or not self._harmless.match(path)
        return "deploy" not in folders or not self._is_source(path, folders.index("deploy"))

    def _is_source(self, path: str, depth: int) -> bool:
        """`depth` is that of the outermost `deploy`. Manifests and shell scripts are deployment wherever they lie."""
        if not path.endswith((*_COMPILED, *_SCRIPTED, *_PAGES)):
            return False
        names = path.split("/")
        folder = "/".join(names[: depth + 1])
        if self._is_python_package(folder):
            return True
        if depth == 0:
            return False
        is_among_source = not _SOURCE_ROOTS.isdisjoint(names[:depth])
        return is_among_source or path.endswith(_COMPILED) or self._is_python_package(posixpath.dirname(folder))

    def _is_python_package(self, folder: str) -> bool:
        """As it was before the change, or adding `__init__.py` would unlock a folder."""
        entries = self._repo.entries(self._change.before)
        if not any(path.startswith(f"{folder}/") for path in entries):
            entries = self._repo.entries(self._change.tree)
        return f"{folder}/__init__.py" in entries

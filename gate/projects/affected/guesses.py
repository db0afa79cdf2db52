"""With no map: the test files that look closest to a change, in any language. It is an order, and proves nothing."""

import posixpath
from collections.abc import Collection

from gate.core.regex import regex
from gate.projects.layout import Layout

_TEST_WORDS = regex(r"^tests?_|[._-]?(?:[Tt]ests?|spec)$")
_NAMED_BY_FOLDER = ("__init__", "index")
_MOST_NAMES = 200


def closest_test_files(layout: Layout, changed: Collection[str]) -> list[str]:
    """The edited ones, then those named like a changed module, beside one, and naming one."""
    tests = [path for path in layout.new if layout.owns(path) and _is_test_file(path, layout)]
    modules = [path for path in changed if layout.is_code(path) and not _is_test_file(path, layout)]
    names = {module_name(path) for path in modules}
    folders = {posixpath.dirname(path) for path in modules}

    edited = [path for path in tests if path in changed]
    namesakes = [path for path in tests if _TEST_WORDS.sub("", module_name(path)) in names]
    neighbours = [path for path in tests if posixpath.dirname(path) in folders]
    if layout.suite.ecosystem.imports_folders:
        names = {posixpath.basename(folder) for folder in folders if folder}
    naming = files_naming(layout, sorted(names)[:_MOST_NAMES])
    close = [path for path in neighbours if path in naming or layout.suite.ecosystem.imports_folders]
    return list(dict.fromkeys([*edited, *namesakes, *close, *(path for path in tests if path in naming), *neighbours]))


def module_name(path: str) -> str:
    """The last part of the name by which others import it."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in _NAMED_BY_FOLDER and folder else name


def _is_test_file(path: str, layout: Layout) -> bool:
    return layout.is_code(path) and (layout.is_test_file(path) or path.endswith("/tests.py"))


def files_naming(layout: Layout, names: list[str]) -> set[str]:
    if not names:
        return set()
    search = ["-F", "-w", *(word for name in names for word in ("-e", name))]
    return set(layout.repo.grep(layout.new_tree, search, ":(icase)*test*", ":(icase)*spec*"))

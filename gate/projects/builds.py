"""Compiled modules that the subject borrows from the working tree say nothing of sources edited after them."""

from gate.core.regex import regex
from gate.projects.suite_runner import SuiteRunner

_COMPILED_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")
_NOT_BUILT = regex(r"(?:^|/)(?:\.[^/]*|docs?|examples?|vendor|third_party|node_modules|site-packages)/")


def sources_newer_than_their_build(runner: SuiteRunner) -> list[str]:
    root = runner.repo.root
    built = [root / path for path in runner.commands.ignored.borrowed if path.endswith(".so")]
    may_build = runner.policy.setup or any(suite.command for suite in runner.suites)
    if not built or may_build:
        return []
    last_build = max(file.lstat().st_mtime for file in built)
    changed = [file.path for file in runner.change.files]
    sources = [path for path in changed if path.endswith(_COMPILED_SOURCES) and not _NOT_BUILT.search(path)]
    return [path for path in sources if (root / path).is_file() and (root / path).stat().st_mtime > last_build]

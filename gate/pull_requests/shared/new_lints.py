"""What the linters find in a change, less what they found before it."""

import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.pull_requests.shared import linters
from gate.pull_requests.shared.linters import Lint
from gate.pull_requests.shared.reading import MAX_FILE_BYTES
from gate.repo.diff import FileDiff
from gate.system.git import Repository

# Broken and unsafe code stands there on purpose.
NOT_SHIPPED = re.compile(
    r"(^|/)(tests?|testing|test_?data|fixtures?|docs?|examples?|templates?)/|(^|/)(conf)?test[^/]*$|_test\.\w+$"
)


@dataclass
class Linted:
    new: list[Lint] = field(default_factory=list)
    ran: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)


class _Side:
    def __init__(self, files: dict[str, bytes], touched: Mapping[str, frozenset[int]], folder: Path) -> None:
        self.files, self.folder, self._touched = files, folder, touched
        self._rows = {path: content.splitlines() for path, content in files.items()}
        self.narrowed = cache(self._narrowed)

    def _narrowed(self, path: str) -> bytes:
        return linters.only_around(self.files[path], self._touched[path])

    def text(self, lint: Lint) -> bytes:
        return b" ".join(b"".join(self._rows[lint.path][lint.line - 1 : lint.line]).split())

    def ruff(self, settings: Mapping[str, bytes]) -> list[Lint]:
        return self._lint("ruff", {**self.files, **settings}, partial(linters.ruff, is_configured=bool(settings)))

    def bandit(self, paths: Iterable[str]) -> list[Lint]:
        files = {path: self.narrowed(path) for path in paths}
        return self._lint("bandit", files, linters.bandit) if files else []

    def _lint(self, tool: str, files: Mapping[str, bytes], run: Callable[[Path], list[Lint]]) -> list[Lint]:
        linters.write_files(self.folder / tool, {linters.spellable(path): text for path, text in files.items()})
        paths = {linters.spellable(path): path for path in self.files}
        return [lint._replace(path=paths[lint.path]) for lint in run(self.folder / tool) if lint.path in paths]


def new_lints(
    repo: Repository, change: Change, diff: Mapping[str, FileDiff], temp: Path, max_complexity: int
) -> Linted:
    files = [file for file in diff.values() if file.path.endswith(".py") and file.edits]
    result = Linted()
    if all(file.is_deleted for file in files):
        return result
    added = {file.path: file.touched for file in files if not file.is_deleted}
    removed = {file.old_path: _old_lines(file) for file in files if file.old_path}
    head = _Side(repo.read_files(change.tree, added, MAX_FILE_BYTES), added, temp / "head")
    base = _Side(repo.read_files(change.start, removed, MAX_FILE_BYTES), removed, temp / "base")
    result.too_large = [path for path in added if path not in head.files]
    narrowed = {path: head.narrowed(path) for path in head.files}
    settings = _ruff_settings(repo, change)

    def ruff() -> list[Lint]:
        found = head.ruff(settings)
        return _unmatched(found, base.ruff(settings) if found else [], head, base, diff)

    def bandit() -> list[Lint]:
        found = head.bandit(path for path in head.files if not NOT_SHIPPED.search(path))
        before = {diff[lint.path].old_path for lint in found}
        texts = {head.text(lint) for lint in found}
        earlier = [
            path for path, content in base.files.items() if path in before or any(text in content for text in texts)
        ]
        new = _unmatched(found, base.bandit(earlier), head, base, diff)
        # A `nosec` is its author's word, and enough unless the finding would block.
        silenced = [lint for lint in new if b"nosec" in head.text(lint)]
        doubted = [lint._replace(severity="warning") for lint in silenced if lint.severity == "error"]
        return [lint for lint in new if lint not in silenced] + doubted

    def radon() -> list[Lint]:
        found = []
        for path, content in narrowed.items():
            high = {name: now for name, now in linters.complexities(content).items() if now.score > max_complexity}
            old = linters.complexities(base.files.get(diff[path].old_path or "", b"")) if high else {}
            for name, now in high.items():
                if name not in old or old[name].score <= max_complexity:
                    message = (
                        f"`{name}` has a cyclomatic complexity of {now.score}, over the limit of {max_complexity}."
                    )
                    found.append(Lint("radon", "complexity", "note", path, now.line, message))
        return found

    with ThreadPoolExecutor() as pool:
        jobs = {job.__name__: pool.submit(job) for job in (ruff, bandit, radon) if linters.is_installed(job.__name__)}
    result.missing = [tool for tool in linters.TOOLS if tool not in jobs]
    for tool, job in jobs.items():
        try:
            result.new += map(_tempered, job.result())
            result.ran.append(tool)
        except CannotVerify as error:
            result.failures.append(error.cause)
    return result


def _old_lines(file: FileDiff) -> frozenset[int]:
    return frozenset(line for edit in file.edits for line in range(edit.old.start - 1, edit.old.stop + 1))


def _ruff_settings(repo: Repository, change: Change) -> dict[str, bytes]:
    """The base's, so that a change cannot switch a rule off."""
    rules = change.base or change.start
    paths = [path for path in repo.entries(rules) if path.rpartition("/")[2] in linters.RUFF_SETTINGS]
    files = repo.read_files(rules, paths, MAX_FILE_BYTES)
    is_set = any(path.endswith("ruff.toml") or b"[tool.ruff" in content for path, content in files.items())
    return files if is_set else {}


def _unmatched(
    found: list[Lint], earlier: list[Lint], head: _Side, base: _Side, diff: Mapping[str, FileDiff]
) -> list[Lint]:
    """Each old finding excuses one: where its line went, or else one on the same text in any file."""
    moves = {file.old_path: file for file in diff.values()}
    by_kind: dict[tuple[str, str], list[Lint]] = {}
    for old in earlier:
        by_kind.setdefault(_kind(old), []).append(old)
    # A name that was undefined before is supplied from outside, such as gettext's `_`.
    supplied = {(moves[old.path].path, old.message) for old in earlier if old.code == "F821"}

    def in_place(old: Lint, new: Lint) -> bool:
        return moves[old.path].path == new.path and new.line in moves[old.path].follow(old.line)

    def moved(old: Lint, new: Lint) -> bool:
        return base.text(old) == head.text(new)

    left = [lint for lint in found if (lint.path, lint.message) not in supplied]
    for is_same in (in_place, moved):
        unexcused = []
        for new in left:
            candidates = by_kind.get(_kind(new), [])
            if match := next((old for old in candidates if is_same(old, new)), None):
                candidates.remove(match)
            else:
                unexcused.append(new)
        left = unexcused
    broken = {lint.path: lint for lint in reversed(left) if lint.code == "invalid-syntax"}
    return [lint for lint in left if broken.get(lint.path, lint) is lint]


def _kind(lint: Lint) -> tuple[str, str]:
    return lint.code, re.sub(r"\b\d+\b", "", lint.message)


def _tempered(lint: Lint) -> Lint:
    return lint._replace(severity="warning") if lint.severity == "error" and NOT_SHIPPED.search(lint.path) else lint

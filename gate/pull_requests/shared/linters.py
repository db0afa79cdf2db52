"""ruff, bandit and radon on given files. They parse the code and never run it."""

import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.errors import CannotVerify
from gate.core.rules import Severity
from gate.core.text import decode, load_json

TOOLS = ("ruff", "bandit", "radon")
RUFF_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml")
_TIMEOUT = 120
# For a project with no settings of its own: defects, and no taste.
_RUFF_DEFAULTS = ("--isolated", "--select=E9,F,B,PLE", "--ignore=F403,F405,B007,B008,B009,B010,B028,B904,B905")
# The code fails when it is reached.
_RUFF_CERTAIN = re.compile(r"invalid-syntax|E999|F50[1235679]|F52[145]|F70[12467]|F82[123]|PLE(010[01]|011[58]|1142)")
_RUFF_LIKELY = re.compile(r"F(?!40[135]|541|841)\d+|B0\d\d|PLE\d+")
# These look at the files around, and ruff is given only the changed ones.
_RUFF_NEEDS_LAYOUT = re.compile(r"(I|INP|EXE|TCH?|TID)\d+|N999|PLC2701")
# Sure of the pattern, though not that it matters: MD5 of a cache key, or FTP on purpose.
_BANDIT_OFTEN_MEANT = re.compile(r"B3(04|12|21|24)|B4\d\d")


class Lint(NamedTuple):
    tool: str
    code: str
    severity: Severity
    path: str
    line: int
    message: str


class Complexity(NamedTuple):
    line: int
    score: int


def is_installed(tool: str) -> bool:
    return find_spec(tool) is not None


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        # A crafted tree can hold `..` as a name.
        if {"", ".", ".."}.isdisjoint(path.split("/")):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def spellable(path: str) -> str:
    """The linters answer in JSON, which cannot hold a name that is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def ruff(folder: Path, *, is_configured: bool) -> list[Lint]:
    """With the settings in `folder`, if it has some that this ruff can read."""
    options = ["check", "--output-format=json", "--no-cache", "--no-fix", "--no-fix-only", "--no-respect-gitignore"]
    try:
        items = _run("ruff", [*options, *(() if is_configured else _RUFF_DEFAULTS), "."], folder)
    except CannotVerify:
        if not is_configured:
            raise
        return ruff(folder, is_configured=False)
    found = []
    for item in items:
        code = item["code"] or "invalid-syntax"
        severity: Severity = (
            "error" if _RUFF_CERTAIN.fullmatch(code) else "warning" if _RUFF_LIKELY.fullmatch(code) else "note"
        )
        path = os.path.relpath(item["filename"], folder)
        found.append(Lint("ruff", code, severity, path, item["location"]["row"], item["message"]))
    return [lint for lint in found if not _RUFF_NEEDS_LAYOUT.fullmatch(lint.code)]


def bandit(folder: Path) -> list[Lint]:
    """Medium and high severity, also where a comment silences it."""
    options = [
        "--format=json",
        "--quiet",
        "--severity-level=medium",
        "--ignore-nosec",
        "--exclude=//",  # No path holds this. The default skips any with `CVS` or `.git` in it.
        "--recursive",
        ".",
    ]
    found = []
    for item in _run("bandit", options, folder)["results"]:
        is_sure = item["issue_severity"] == item["issue_confidence"] == "HIGH"
        severity: Severity = "error" if is_sure and not _BANDIT_OFTEN_MEANT.fullmatch(item["test_id"]) else "warning"
        path = os.path.normpath(item["filename"])
        found.append(Lint("bandit", item["test_id"], severity, path, item["line_number"], item["issue_text"]))
    return found


def complexities(content: bytes) -> dict[str, Complexity]:
    """Each function's cyclomatic complexity. Empty for a file that does not parse."""
    from radon.complexity import cc_visit_ast

    tree = parse(content)
    try:
        blocks = cc_visit_ast(tree) if tree else []
    except RecursionError:
        return {}
    return {block.fullname: Complexity(block.lineno, block.complexity) for block in blocks if block.letter != "C"}


def parse(content: bytes) -> Any:
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def only_around(content: bytes, lines: frozenset[int]) -> bytes:
    """With the bodies of untouched functions blanked, and every line where it was. bandit reads slowly."""
    tree, rows = parse(content), content.splitlines(keepends=True)
    for function in _functions(tree.body if tree else []):
        first, last = function.body[0], function.end_lineno
        start = min([first.lineno, *(each.lineno for each in getattr(first, "decorator_list", []))])
        indent = rows[start - 1][: first.col_offset]
        if lines.isdisjoint(range(function.lineno, last + 1)) and indent.isspace():
            rows[start - 1 : last] = [indent + b"pass\n", *[b"\n"] * (last - start)]
    return b"".join(rows)


def _functions(body: Sequence[Any]) -> Iterator[Any]:
    for node in body:
        kind = type(node).__name__
        if kind == "ClassDef":
            yield from _functions(node.body)
        elif kind.endswith("FunctionDef"):
            yield node


def _run(tool: str, options: Sequence[str], folder: Path) -> Any:
    # -P, or a bandit.py in the change would be what runs. And no RUFF_ variable may redirect the output.
    command, env = [sys.executable, "-EPm", tool, *options], {"HOME": os.environ.get("HOME", ""), "LANG": "C.UTF-8"}
    env["XDG_CONFIG_HOME"] = str(folder / "no-settings")
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, input=b"", capture_output=True, timeout=_TIMEOUT, check=False
        )
        if done.returncode in (0, 1):
            return load_json(done.stdout)
        problem = decode(done.stderr).strip().partition("\n")[0][:200]
    except subprocess.TimeoutExpired:
        problem = f"it took over {_TIMEOUT} s"
    except (OSError, ValueError) as error:
        problem = str(error)
    raise CannotVerify(f"{tool} failed: {problem}.", "Install verify-gate's extra `review` again.")

"""Which files of the repository a script imports, as far as its text shows."""

import posixpath
from collections.abc import Container
from typing import NamedTuple

from gate.core.regex import regex
from gate.projects.javascript.ecosystem import SCRIPTS

_SPECIFIER = regex(
    r"""(?:\bfrom|\bimport|\brequire(?:\.resolve|Actual)?|\b(?:mock|importActual))\s*\(?\s*(["'])([^"'\s]+)\1"""
)
_COMMENT = regex(r"(?m)^\s*(?://.*|/\*[\s\S]*?\*/)")
# A name that is computed, a file that is read as text, or code that runs in another process.
_HIDDEN_USE = regex(
    r"""\b(?:require|import)\s*\(\s*(?!["'][^"']*["']\s*[,)])(?!\s)|\bimport\.meta\.glob|\brequire\.context"""
    r"|\b(?:child_process|worker_threads|execa|cross-spawn|proxyquire|rewire|esmock|readdir\w*|new Worker)\b"
    r"""|\breadFile\w*\(.*\.[cm]?[jt]sx?["'`]"""
)
_BUILT_IN = regex(
    r"(?:node:|bun:).*|(?:assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain"
    r"|diagnostics_channel|events|fs|http2?|https|inspector|module|net|os|path|perf_hooks|process|punycode|querystring"
    r"|readline|repl|stream|string_decoder|timers|tls|tty|url|util|v8|vm|worker_threads|zlib)(?:/.*)?"
)
_ENDINGS = (*SCRIPTS, ".d.ts", ".json", ".vue", ".svelte")


class Imports(NamedTuple):
    files: set[str]
    packages: set[str]
    """The other specifiers' first parts: installed packages, or aliases that only a tool's settings resolve."""
    is_incomplete: bool
    """It may use files that no reading of the text can find."""


def read_imports(path: str, text: str, files: Container[str]) -> Imports:
    text = _COMMENT.sub("", text)
    found, packages = set(), set()
    is_incomplete = bool(_HIDDEN_USE.search(text))
    for _, specifier in _SPECIFIER.findall(text):
        if specifier.startswith("."):
            targets = _resolve(posixpath.join(posixpath.dirname(path), specifier.partition("?")[0]), files)
            found.update(targets)
            # Such as a build's output, or a folder whose package.json names its entry.
            is_incomplete |= not targets
        elif not _BUILT_IN.fullmatch(specifier):
            packages.add("/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1]))
    return Imports(found, packages, is_incomplete)


def _resolve(target: str, files: Container[str]) -> list[str]:
    """Every file that it may mean. TypeScript writes `./cart.js` for `cart.ts`."""
    target = posixpath.normpath(target)
    stems = [target, posixpath.splitext(target)[0]] if target.endswith(SCRIPTS) else [target]
    if posixpath.normpath(f"{target}/package.json") not in files:
        stems.append(posixpath.normpath(f"{target}/index"))
    candidates = [target, *(stem + ending for stem in stems for ending in _ENDINGS)]
    return [path for path in candidates if path in files]

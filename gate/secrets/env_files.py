"""The values in .env files that a suite can read, and so print."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import translate

from gate.core.change import ABSENT, SUBMODULE, Change
from gate.core.policy import LOCAL_SETTINGS
from gate.core.regex import regex
from gate.core.text import decode
from gate.system.environment import is_worth_redacting, looks_secret
from gate.system.git import Repository

_ASSIGNMENT = regex(r"""([\w.-]*)["']?\s*[=:]\s*(.*)""")
_FIRST_WORD = regex(r"""["']?([^"'\s]+)""")
# A program takes these out of a longer value, and may print them alone.
_PASSWORDS = (
    regex(r"://[^\s:/@]*:(\S+)@"),  # In a URL, where it may hold an @ itself.
    regex(r"://[^\s:/@]*:([^\s@]+)@"),  # In each of a list of URLs.
    regex(r"^[\w.-]+:(?!//)(\S+)@"),  # In a login with no scheme, as Go's MySQL driver takes it.
    regex(r"""(?i)(?:pass(?:word|wd)?|pwd|secret|token|key|sig)["']?\s*[=:]\s*(?:"([^"]+)"|'([^']+)'|([^\s;&,"']+))"""),
    regex(r"(?i)(?:password|pwd)=([^;]+);"),  # In a connection string, where it may hold a space.
)
_TOKENS = regex(r"://([^\s:/@]{16,}):?@|^(?i:bearer|basic|token) +(\S+)")
# Bundlers publish the variables with these prefixes. One that calls itself a secret is still taken for one.
_PUBLIC_NAME = regex(r"^(?!.*(?:SECRET|PASSWORD|PRIVATE))(?:(?:VITE|REACT_APP|VUE_APP|GATSBY)_|.*PUBLI(?:C|SHABLE)_)")
_REFERENCE = regex(r"\$\{\w+\}|\$[A-Z_]+\b")
_NO_VALUE = regex(rf"(?:{_REFERENCE.pattern}|(?i:true|false|none|null|on|off)|\d{{1,5}})?(?:\s*#.*)?")
_LOCAL_SETTINGS = regex("|".join(map(translate, LOCAL_SETTINGS)))
_SHORTEST_PASSWORD = 4
_SWITCHES = ("true", "false", "none", "null")
_INSTALLED = ("node_modules", "site-packages")


def env_file_values(repo: Repository, change: Change, borrowed: list[str]) -> set[str]:
    changed = [file for file in change.files if file.new_mode not in (ABSENT, SUBMODULE) and is_env(file.path)]
    contents = [repo.run("cat-file", "blob", file.new_oid) for file in changed]
    for path in filter(is_env, _files_among(repo, borrowed)):
        with suppress(OSError):  # Then the suite cannot read it either.
            if (repo.root / path).is_file():
                contents.append((repo.root / path).read_bytes())
    return {value for content in contents for value in values_in(decode(content))}


def values_in(text: str) -> Iterator[str]:
    """Each value, and each password inside one. A short one counts only if it is known to be a secret."""
    for name, value in _settings(text):
        if is_worth_redacting(value):
            yield value
        passwords = [value] if looks_secret(name) else []
        for pattern in (*_PASSWORDS, _TOKENS):
            passwords += (group for found in pattern.finditer(value) for group in found.groups() if group)
        yield from (each for each in passwords if len(each) >= _SHORTEST_PASSWORD and each.lower() not in _SWITCHES)


def new_secret_names(old: str, new: str) -> list[str]:
    """The settings that the new text adds or alters, and that are named as a secret or hold a password."""
    from gate.secrets.plausibility import is_documented

    known = set(_settings(old))
    names = []
    for name, value in _settings(new):
        if not name or (name, value) in known or _NO_VALUE.fullmatch(value) or is_documented(value):
            continue
        is_named_so = looks_secret(name) and not _PUBLIC_NAME.search(name)
        if is_named_so or _PASSWORDS[0].search(_REFERENCE.sub("", value)):
            names.append(name)
    return list(dict.fromkeys(names))


def is_env(path: str) -> bool:
    name = f"/{path.lower()}"
    is_example = name.endswith(("example", "sample", "template", "dist"))
    return not is_example and bool(_LOCAL_SETTINGS.match(name))


def _files_among(repo: Repository, borrowed: list[str]) -> Iterator[str]:
    """With those in a borrowed folder, unless it holds installed packages."""
    for path in borrowed:
        yield path
        for parent, folders, names in os.walk(repo.root / path):
            if os.path.basename(parent) in _INSTALLED or "pyvenv.cfg" in names or "conda-meta" in folders:
                folders.clear()
            else:
                yield from (os.path.relpath(f"{parent}/{name}", repo.root) for name in names if "env" in name.lower())


def _settings(text: str) -> Iterator[tuple[str, str]]:
    # Unlike `dotenv_values`, this keeps a value that is set again further down, and logs nothing.
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        # Other loaders keep escapes and comments, stop at a space, or accept `NAME: value`. The suite may use one.
        if binding.key or binding.error:
            for line in binding.original.string.splitlines():
                if assignment := _ASSIGNMENT.search(line):
                    name, written = assignment.groups()
                    yield name, written.strip().strip("\"'")
                    yield from (("", word) for word in _FIRST_WORD.findall(written)[:1])

"""Reads what tox would run for one Python, so that the gate can run it in the project's environment.

tox itself would build its environments from the network, anew in each scratch checkout.
"""

import configparser
import re
import shlex
from typing import Any, NamedTuple

from gate.core.nested import dig
from gate.core.regex import regex

_FACTORS = regex(r"([\w!{},.-]+):\s+(.*)")
_SUBSTITUTION = regex(r"(?<!\\)\{([^{}]*)\}")
_FOLDERS = {"toxinidir": "root", "toxroot": "root", "envtmpdir": "temp", "tempdir": "temp", "toxworkdir": "temp"}
_WORDS = {"envpython": "python", "envname": "py", "/": "/", ":": ":"}
_DEEPEST = 8
# These stand for the folders until the script is put together, when they become the shell's variables.
_MARKS = {"root": "\x01", "temp": "\x02"}
_VARIABLES = {"\x01": "'\"$project\"'", "\x02": "'\"$temp\"'"}


class Unreadable(Exception):
    """The configuration uses something that only tox can work out."""


class ToxEnvironment(NamedTuple):
    commands: list[list[str]]
    variables: dict[str, str]
    folder: str
    requirements: list[str]
    """Lines as in a requirements file."""
    extras: list[str]
    """With the dependency groups."""

    def script(self) -> str:
        steps = [f"export {name}={_quote(value)}" for name, value in self.variables.items()]
        if self.folder:
            steps.append(f"cd {_quote(self.folder)}")
        for words in self.commands:
            command = " ".join(map(_quote, words))
            steps.append(f"{command[2:]} || true" if words[0] == "-" else command)
        script = "; ".join(steps)
        if "$project" in script:
            script = f'project="$PWD"; {script}'
        if "$temp" in script:
            script = f'temp="$VERIFY_GATE_TEMP"; {script}'
        return script


def from_ini(text: str) -> ToxEnvironment:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise Unreadable from error

    def lines(*names: str) -> list[str]:
        value = next((parser.get("testenv", name) for name in names if parser.has_option("testenv", name)), "")
        value = _substitute(re.sub(r"\\\n\s*", " ", _unconditional(value)), parser)
        return [line.strip() for line in value.splitlines() if line.strip()]

    try:
        commands = [shlex.split(line) for name in ("commands_pre", "commands") for line in lines(name)]
    except ValueError as error:
        raise Unreadable from error
    settings = (line.partition("=") for line in lines("setenv", "set_env"))
    variables = {name.strip(): value.strip() for name, _, value in settings}
    folder = "".join(lines("changedir", "change_dir"))
    extras = re.findall(r"[\w.-]+", " ".join([*lines("extras"), *lines("dependency_groups")]))
    return _checked(ToxEnvironment(commands, variables, folder, lines("deps"), extras))


def from_toml(table: dict[str, Any]) -> ToxEnvironment:
    if isinstance(table.get("legacy_tox_ini"), str):
        return from_ini(table["legacy_tox_ini"])
    base = dig(table, "env_run_base") or {}
    try:
        commands = [_words(command) for name in ("commands_pre", "commands") for command in base.get(name, ())]
        variables = {name: "".join(_words([value])) for name, value in base.get("set_env", {}).items()}
        folder = "".join(_words([base.get("change_dir", "")]))
        extras = _words([*base.get("extras", ()), *base.get("dependency_groups", ())])
        return _checked(ToxEnvironment(commands, variables, folder, _words(base.get("deps", ())), extras))
    except (AttributeError, TypeError) as error:
        raise Unreadable from error


def _checked(environment: ToxEnvironment) -> ToxEnvironment:
    if not all(environment.commands) or not all(map(str.isidentifier, environment.variables)):
        raise Unreadable
    requirements = [line.replace(_MARKS["root"], ".") for line in environment.requirements]
    return environment._replace(requirements=requirements)


def _words(items: list[Any]) -> list[str]:
    words = []
    for item in items:
        if isinstance(item, str):
            text = _substitute(item, configparser.ConfigParser())
            words += shlex.split(text) if item.startswith("{posargs") else [text]
        elif item.get("replace") in ("posargs", "env"):
            default = item.get("default", [])
            words += _words([default] if isinstance(default, str) else default)
        else:
            raise Unreadable
    return words


def _unconditional(value: str) -> str:
    """The lines that hold for an environment with no factor, such as `pytest` and `!pypy: coverage report`."""
    kept = []
    for line in value.splitlines():
        conditional = _FACTORS.fullmatch(line.strip())
        if conditional is None or conditional[1].count("{") != conditional[1].count("}"):
            kept.append(line)
        elif any(all(part.startswith("!") for part in each.split("-")) for each in conditional[1].split(",")):
            kept.append(conditional[2])
    return "\n".join(kept)


def _substitute(text: str, parser: configparser.ConfigParser) -> str:
    for _ in range(_DEEPEST):
        text = _SUBSTITUTION.sub(lambda found: _value_of(found[1], parser), text.replace("[]", "{posargs}"))
        if len(text) > 100_000:
            break
        if not _SUBSTITUTION.search(text):
            return text.replace("\\{", "{").replace("\\}", "}")
    raise Unreadable


def _value_of(reference: str, parser: configparser.ConfigParser) -> str:
    name, _, rest = reference.partition(":")
    plain = name.replace("_", "") or reference
    if plain in _FOLDERS:
        return _MARKS[_FOLDERS[plain]]
    if plain in _WORDS:
        return _WORDS[plain]
    if name == "posargs":
        return rest
    if name in ("env", "tty"):
        return rest.partition(":")[2]  # The default, and the value for no terminal.
    other = re.fullmatch(r"\[(.+)\](\w+)", reference)
    if other and parser.has_option(other[1], other[2]):
        return _unconditional(parser.get(other[1], other[2]))
    raise Unreadable


def _quote(word: str) -> str:
    return shlex.quote(word).translate(str.maketrans(_VARIABLES)).removeprefix("''")

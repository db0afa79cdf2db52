"""TOML to `Policy`, with errors that name the file, the key and the fix."""

import dataclasses
import math
import posixpath
import re
from collections.abc import Mapping
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from gate.core.errors import UsageError
from gate.core.policy import (
    BUILT_IN_CHECKS,
    POLICY_VERSION,
    CommandPolicy,
    CriticPolicy,
    Policy,
    SecretRule,
    SuitePolicy,
)
from gate.core.rules import JUDGEMENTS, OBSTACLES
from gate.core.words import decode_saved, suggest

MAX_POLICY_BYTES = 1_000_000
Table = dict[str, Any]
Schema = TypeVar("Schema")


def policy_table(content: bytes, file: str) -> Table | None:
    """The settings in a policy file. For a pyproject.toml, its `[tool.verify-gate]`, or None without one."""
    is_pyproject = file.rpartition("/")[2] == "pyproject.toml"
    if is_pyproject and not re.search(rb"(?i)verify[-_]gate|\\u", content):
        return None  # The rest of that file is none of the gate's business, even when it is broken.
    table = load_toml(content, file)
    tools = table.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    for name in tools:
        if name != "verify-gate" and name.lower().replace("_", "-") == "verify-gate":
            raise UsageError(f"{file}: unknown table `tool.{name}`.", "Did you mean `tool.verify-gate`?")
    own = tools.get("verify-gate")
    if own is not None and not isinstance(own, dict):
        raise UsageError(f"{file}: `tool.verify-gate` must be a table.", "Write it as [tool.verify-gate].")
    return own if is_pyproject or (own is not None and len(table) == len(tools) == 1) else table


def parse_policy(table: Table, file: str) -> Policy:
    try:
        version = table.get("version", POLICY_VERSION)
        if isinstance(version, int) and version > POLICY_VERSION:
            raise UsageError(f"policy version {version} is newer than this gate reads.", "Upgrade verify-gate.")
        policy = read_as(Policy, table)
        _check_consistency(policy)
    except UsageError as error:
        raise UsageError(f"{file}: {error.cause}", error.next_step) from None
    return policy


def read_as(kind: type[Schema], table: object, key: str = "") -> Schema:
    """Any dataclass whose annotations are its schema, with the policy's tolerance and its errors."""
    value: Schema = _convert(table, kind, key)
    return value


def load_toml(content: bytes, file: str) -> Table:
    import tomllib

    if len(content) > MAX_POLICY_BYTES:
        raise UsageError(f"{file} is over {MAX_POLICY_BYTES:,} bytes.", "Keep it in a smaller file.")
    try:
        return tomllib.loads(decode_saved(content))
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}.", "Correct that line.") from None


def _convert(value: object, kind: Any, key: str, limits: tuple[float, float] | None = None) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # Only `X | None` occurs, and TOML has no null.
        return _convert(value, arguments[0], key, limits)
    if kind is CommandPolicy and isinstance(value, str):
        value = {"run": value}
    if dataclasses.is_dataclass(kind):
        return _section(_expect(value, dict, key, "a table"), kind, key)
    if origin is dict:
        items = _expect(value, dict, key, "a table").items()
        return {name: _convert(item, arguments[1], f"{key}.{name}") for name, item in items}
    if origin is tuple:
        entries = [value] if isinstance(value, str) else _expect(value, list, key, "a list")
        return tuple(_convert(entry, arguments[0], f"{key}[{index}]") for index, entry in enumerate(entries))
    if origin is Literal:
        word = _expect(value, str, key, "text in quotes").lower()
        if word not in arguments:
            raise UsageError(f"`{key}` cannot be {value!r}.", suggest(word, arguments))
        return word
    if kind in (int, float):
        return _number(value, kind, key, limits)
    if kind is str and "\0" in _expect(value, str, key, "text in quotes"):
        raise UsageError(f"`{key}` holds a NUL character.", "Remove it.")
    return _expect(value, kind, key, "true or false")


def _section(table: Table, kind: Any, section: str) -> object:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    prefix = f"{section}." if section else ""
    settings: Table = {}
    for written, value in table.items():
        name = written.lower().replace("-", "_")
        if name not in fields:
            is_policy = kind.__module__ == Policy.__module__
            next_step = _nearest_key(name, prefix, fields) if is_policy else suggest(name, fields)
            raise UsageError(f"unknown key `{prefix}{written}`.", next_step)
        if name in settings:
            raise UsageError(f"`{prefix}{name}` is set twice.", f"Remove `{written}`.")
        settings[name] = _convert(value, fields[name].type, prefix + name, fields[name].metadata.get("range"))
    if "folder" in settings:
        settings["folder"] = posixpath.normpath(settings["folder"])
    for name, field in fields.items():
        if name not in settings and field.default is field.default_factory is dataclasses.MISSING:
            raise UsageError(f"`{section}` needs the key `{name}`.", "Add it.")
    return kind(**settings)


def _nearest_key(name: str, prefix: str, siblings: Mapping[str, object]) -> str:
    for section in dataclasses.fields(Policy):
        if name in getattr(section.type, "__dataclass_fields__", ()):
            return f"Did you mean `{section.name}.{name}`? Put it under [{section.name}]."
    if prefix and name in Policy.__dataclass_fields__:
        return f"Did you mean the top-level `{name}`? Move it above the first table."
    return suggest(name, siblings)


def _number(value: object, kind: type, key: str, limits: tuple[float, float] | None) -> float:
    number: float = _expect(value, (int, kind), key, "a number")
    low, high = limits or (math.ulp(0), 10**9)
    if isinstance(number, bool) or not low <= number <= high:
        wanted = f"from {low} to {high}" if limits else "above 0 and at most a billion"
        raise UsageError(f"`{key}` cannot be {value!r}.", f"Use a number {wanted}.")
    return number


def _expect(value: object, kind: type | tuple[type, ...], key: str, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"`{key}` must be {wanted}, not {type(value).__name__}.", f"Write it as {wanted}.")
    return value


def _check_consistency(policy: Policy) -> None:
    for rule in policy.rules:
        if rule in OBSTACLES:
            raise UsageError(f"`rules.{rule}` cannot be set: it means that nothing was verified.", "Remove it.")
        if rule not in JUDGEMENTS:
            raise UsageError(f"unknown rule `rules.{rule}`.", suggest(rule, JUDGEMENTS))
    for name, command in policy.commands.items():
        if name.lower() in BUILT_IN_CHECKS or not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
            raise UsageError(
                f"`commands.{name}` cannot name a check.",
                "Use up to 40 letters, digits, - and _, and not the name of a built-in check.",
            )
        if not command.run.strip():
            raise UsageError(f"`commands.{name}` is empty, so it could never fail.", "Give it a command.")
    for index, secret_rule in enumerate(policy.secrets.rules):
        _check_secret_rule(secret_rule, f"secrets.rules[{index}]")
    _check_critic(policy.critic)
    tests = policy.tests
    if tests.suites and tests.top_suite() != SuitePolicy():
        raise UsageError("`tests.suites` leaves no place for a suite under [tests] itself.", "List that one too.")
    _check_suite(tests.top_suite(), "tests")
    for index, suite in enumerate(tests.suites):
        _check_suite(suite, f"tests.suites[{index}]")
    if (report := policy.coverage.report) is not None and (report[:1] in ("", "/") or ".." in report.split("/")):
        raise UsageError("`coverage.report` is not a path in the repository.", "Use a relative path without `..`.")
    if (folder := posixpath.normpath(policy.qa.scenarios)) == "." or folder[0] == "/" or ".." in folder.split("/"):
        raise UsageError("`qa.scenarios` is not a folder in the repository.", "Use a relative path without `..`.")
    if 0 < (policy.coverage.minimum or 0) < 1:
        raise UsageError("`coverage.minimum` is a percentage, and this is under 1%.", "For 80%, write 80.")
    for name in tests.env:
        if not name or "=" in name or "\0" in name:
            raise UsageError(f"`tests.env` has an impossible variable name, {name!r}.", "Rename it.")
    patterns = (*policy.paths.forbid, *policy.paths.allow, *policy.secrets.exclude, *tests.borrow, *tests.may_change)
    for pattern in (*patterns, *policy.coverage.exclude, *policy.review.exclude, *policy.qa.prose):
        if pattern.strip() == "!" or pattern.endswith("\\") or pattern.startswith("./") or re.search(r"\\\w", pattern):
            raise UsageError(
                f"the pattern {pattern!r} would match nothing.",
                "Write it as in .gitignore, with forward slashes: `/folder/` at the top, `folder/` anywhere.",
            )


def _check_secret_rule(rule: SecretRule, key: str) -> None:
    import re2

    if not rule.name.strip():
        raise UsageError(f"`{key}.name` is empty.", "Say what kind of secret it finds.")
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    try:
        compiled = re2.compile(rule.pattern.encode(), options)
    except re2.error as error:
        # The rest of RE2's message quotes the pattern, which may hold a secret.
        why = error.args[0].decode(errors="replace").partition(":")[0]
        fix = "Use RE2's syntax, which has no look-around and no back-references, in 'single quotes'."
        raise UsageError(f"`{key}.pattern` is not a valid pattern: {why}.", fix) from None
    if compiled.search(b""):
        raise UsageError(f"`{key}.pattern` matches empty text.", "Make it require the secret, with + in place of *.")
    if "\b" in rule.pattern:
        raise UsageError(f"`{key}.pattern` holds a backspace: that is \\b in double quotes.", "Use 'single quotes'.")


def _check_critic(critic: CriticPolicy) -> None:
    if critic.backend == "llm" and not critic.model:
        raise UsageError("the `llm` critic needs `model`.", "Name one as litellm does: `provider/model`.")
    if critic.backend == "hosted" and not critic.url:
        raise UsageError("the `hosted` critic needs `url`.", "Give the address that `/classify` is under.")
    if critic.backend == "embedded" and (critic.model or critic.url or critic.fallback):
        raise UsageError("the embedded critic has no `model`, `url` or `fallback`.", "Set `backend` to llm or hosted.")
    if critic.url is not None and not re.fullmatch(r"https?://[^\s@/]+(/\S*)?", critic.url):
        raise UsageError("`critic.url` is not an address.", "Start it with https://, and leave out any password.")
    if critic.key_variable is not None and not re.fullmatch(r"[A-Z0-9_]+_(KEY|TOKEN)", critic.key_variable):
        # By such a name, its value is withheld from the tests and redacted from the evidence.
        raise UsageError("`critic.key_variable` is not a key's variable.", "Use a name that ends in _KEY or _TOKEN.")


def _check_suite(suite: SuitePolicy, key: str) -> None:
    if suite.command is not None and not suite.command.strip():
        raise UsageError(f"`{key}.command` is empty.", "Give it a command, or set `tests.enabled = false`.")
    if suite.junit and not suite.command:
        raise UsageError(f"`{key}.junit` needs `{key}.command`.", "Remove it: a detected runner needs no report.")
    if suite.args and suite.command:
        raise UsageError(f"`{key}.args` has no effect beside `{key}.command`.", "Put the arguments in the command.")
    for name, path in (("junit", suite.junit or ""), ("folder", suite.folder)):
        if path.startswith("/") or ".." in path.split("/"):
            raise UsageError(f"`{key}.{name}` leads out of its folder.", "Use a relative path without `..`.")

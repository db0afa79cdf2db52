"""TOML to `Policy`, with errors that name the file, the key and the fix."""

import dataclasses
import posixpath
import re

from gate.core.errors import UsageError
from gate.core.policy import (
    POLICY_VERSION,
    CriticPolicy,
    Policy,
    SecretRule,
    SuitePolicy,
    TestsPolicy,
)
from gate.core.rules import BUILT_IN_RULES, JUDGEMENTS, OBSTACLES
from gate.core.schema import Table, UnknownKey, load_toml, read_as
from gate.core.text import decode
from gate.core.words import suggest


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
    except UnknownKey as error:
        raise UsageError(f"{file}: {error.cause}", _nearest_key(error)) from None
    except UsageError as error:
        raise UsageError(f"{file}: {error.cause}", error.next_step) from None
    return policy


def _nearest_key(unknown: UnknownKey) -> str:
    """A real key in the wrong table is a likelier slip than a misspelt one."""
    name = unknown.name
    # [integrity] shares its keys with [critic], which is the likelier one.
    for section in sorted(dataclasses.fields(Policy), key=lambda section: section.name == "integrity"):
        if name in getattr(section.type, "__dataclass_fields__", ()):
            return f"Did you mean `{section.name}.{name}`? Put it under [{section.name}]."
    if unknown.section and name in Policy.__dataclass_fields__:
        return f"Did you mean the top-level `{name}`? Move it above the first table."
    return unknown.next_step


def _check_consistency(policy: Policy) -> None:
    """What the schema cannot say."""
    _check_rules(policy)
    _check_further_checks(policy)
    for index, secret_rule in enumerate(policy.secrets.rules):
        _check_secret_rule(secret_rule, f"secrets.rules[{index}]")
    _check_critic(policy.critic)
    _check_endpoint("integrity", policy.integrity.url, policy.integrity.key_variable)
    _check_tests(policy.tests)
    _check_places(policy)
    if 0 < (policy.coverage.minimum or 0) < 1:
        raise UsageError("`coverage.minimum` is a percentage, and this is under 1%.", "For 80%, write 80.")
    _check_patterns(policy)


def _check_rules(policy: Policy) -> None:
    for rule in policy.rules:
        if rule in OBSTACLES:
            raise UsageError(f"`rules.{rule}` cannot be set: it means that nothing was verified.", "Remove it.")
        # Another package's rule is `check/rule`. The rule itself is looked up when that check is loaded.
        check, slash, _ = rule.partition("/")
        if slash and check not in policy.checks:
            raise UsageError(f"`rules.{rule}` is a rule of a check that the policy lacks.", f"Add [checks.{check}].")
        if not slash and rule not in JUDGEMENTS:
            qualified = [f"{name}/{rule}" for name in policy.checks]
            raise UsageError(f"unknown rule `rules.{rule}`.", suggest(rule, [*JUDGEMENTS, *qualified]))


def _check_further_checks(policy: Policy) -> None:
    for name, command in policy.commands.items():
        _check_name_of_check(name, "commands")
        if not command.run.strip():
            raise UsageError(f"`commands.{name}` is empty, so it could never fail.", "Give it a command.")
    for name in policy.checks:
        _check_name_of_check(name, "checks")
        if name in policy.commands:
            raise UsageError(f"`{name}` names both a command and a check.", "Rename the command.")


def _check_name_of_check(name: str, table: str) -> None:
    if name.lower() in BUILT_IN_RULES or not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
        raise UsageError(
            f"`{table}.{name}` cannot name a check.",
            "Use up to 40 letters, digits, - and _, and not the name of a built-in check.",
        )


def _check_tests(tests: TestsPolicy) -> None:
    if tests.suites and tests.top_suite() != SuitePolicy():
        raise UsageError("`tests.suites` leaves no place for a suite under [tests] itself.", "List that one too.")
    _check_suite(tests.top_suite(), "tests")
    for index, suite in enumerate(tests.suites):
        _check_suite(suite, f"tests.suites[{index}]")
    for name, reason in tests.known_failures.items():
        if not reason.strip():
            raise UsageError(f"the known failure `{name}` has no reason.", "Say why it may fail, between the quotes.")
    for name in tests.env:
        if not name or "=" in name or "\0" in name:
            raise UsageError(f"`tests.env` has an impossible variable name, {name!r}.", "Rename it.")


def _check_places(policy: Policy) -> None:
    report = policy.coverage.report
    if report is not None and (not report or _leads_outside(report)):
        raise UsageError("`coverage.report` is not a path in the repository.", "Use a relative path without `..`.")
    scenarios = posixpath.normpath(policy.qa.scenarios)
    if scenarios == "." or _leads_outside(scenarios):
        raise UsageError("`qa.scenarios` is not a folder in the repository.", "Use a relative path without `..`.")


def _leads_outside(path: str) -> bool:
    return path.startswith("/") or ".." in path.split("/")


def _check_patterns(policy: Policy) -> None:
    patterns = (
        *policy.paths.forbid,
        *policy.paths.allow,
        *policy.secrets.exclude,
        *policy.tests.borrow,
        *policy.tests.may_change,
        *policy.coverage.exclude,
        *policy.review.exclude,
        *policy.qa.prose,
    )
    for pattern in patterns:
        is_windows_path = pattern.endswith("\\") or re.search(r"\\\w", pattern)
        if is_windows_path or pattern.strip() == "!" or pattern.startswith("./"):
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
        why = decode(error.args[0]).partition(":")[0]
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
    _check_endpoint("critic", critic.url, critic.key_variable)


def _check_endpoint(table: str, url: str | None, key_variable: str | None) -> None:
    if url is not None and not re.fullmatch(r"https?://[^\s@/]+(/\S*)?", url):
        raise UsageError(f"`{table}.url` is not an address.", "Start it with https://, and leave out any password.")
    if key_variable is not None and not re.fullmatch(r"[A-Z0-9_]+_(KEY|TOKEN)", key_variable):
        # By such a name, its value is withheld from the tests and redacted from the evidence.
        raise UsageError(f"`{table}.key_variable` is not a key's variable.", "Use a name that ends in _KEY or _TOKEN.")


def _check_suite(suite: SuitePolicy, key: str) -> None:
    if suite.command is not None and not suite.command.strip():
        raise UsageError(f"`{key}.command` is empty.", "Give it a command, or set `tests.enabled = false`.")
    if suite.junit and not suite.command:
        raise UsageError(f"`{key}.junit` needs `{key}.command`.", "Remove it: a detected runner needs no report.")
    if suite.args and suite.command:
        raise UsageError(f"`{key}.args` has no effect beside `{key}.command`.", "Put the arguments in the command.")
    for name, path in (("junit", suite.junit or ""), ("folder", suite.folder)):
        if _leads_outside(path):
            raise UsageError(f"`{key}.{name}` leads out of its folder.", "Use a relative path without `..`.")

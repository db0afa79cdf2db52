"""What the gate's environment says, and what of it the project's commands may see."""

import os
import re
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import TestsPolicy
from gate.core.regex import regex
from gate.system.git import LOCAL_VARIABLES

_SECRET_NAME = regex(
    r"(^|_)(API_?KEY|KEY|SECRETS?|PASS|PASSWD|PASSPHRASE|CREDENTIALS?|PAT|JWT|AUTH)($|_)|(TOKEN|PASSWORD)($|_)", re.I
)
# These name a place, or switch something, and suites break without them.
_NOT_SECRET_NAME = regex(r"_(SOCK|PATH|FILE|DIR|URL|HOST|METHOD|ENABLED)$", re.I)
# What git adds for its hooks, the gate's own settings, and ways to make pytest run less than the suite.
_NOT_INHERITED = regex(
    r"GIT_(EXEC_PATH|CONFIG_(KEY|VALUE)_\d+|PUSH_OPTION_.*)|VERIFY_GATE_.*|PRE_COMMIT(_.*)?|"
    r"PYTEST_(ADDOPTS|PLUGINS|CURRENT_TEST|VERSION|XDIST_(WORKER.*|TESTRUNUID))|PYTHON(OPTIMIZE|INSPECT)|"
    # A step's command files would let the code under test set the outputs and PATH of later steps.
    r"GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"
)
# These differ between a shell and the hook that it starts, or between two terminals, and mean nothing to a suite.
# Each is named in full: a suite may well read TERMS_URL or SSH_HOST.
_VOLATILE = regex(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|GIT_EDITOR|GPG_(TTY|AGENT_INFO)|TMUX(_PANE)?"
    r"|TERM(_PROGRAM|_PROGRAM_VERSION|_SESSION_ID|INFO|INFO_DIRS)?|ITERM_(PROFILE|SESSION_ID)"
    r"|SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION|TTY)|XDG_SESSION_(ID|TYPE|CLASS|DESKTOP)"
    r"|KITTY_(WINDOW_ID|PID|LISTEN_ON|INSTALLATION_DIR)|VSCODE_(GIT_\w+|IPC_HOOK(_CLI)?|INJECTION|NONCE|PID)"
)


def in_ci() -> bool:
    flags = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION")
    return any(os.environ.get(flag, "").lower() not in ("", "0", "false") for flag in flags)


def home_of(variable: str, default: str) -> Path:
    """Where a program keeps its files: the folder that its variable names, or else that one in the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default)


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NOT_SECRET_NAME.search(name)


def secret_values(configured: Mapping[str, str]) -> set[str]:
    """Values to keep out of the evidence."""
    return {value for _, value in secret_variables(configured) if is_worth_redacting(value)}


def secret_variables(configured: Mapping[str, str]) -> list[tuple[str, str]]:
    """The names and values of secret-looking variables, and of any other the password in its URL."""
    variables = sorted((*os.environ.items(), *configured.items()))
    found = [(name, value.strip()) for name, value in variables if looks_secret(name)]
    return found + [
        (name, each) for name, value in variables for each in re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value)
    ]


def is_worth_redacting(value: str) -> bool:
    """Short and plain values, such as `postgres`, would only shred the evidence."""
    return len(value) >= 8 and not (value.isalpha() and len(value) < 16)


def project_environment(policy: TestsPolicy) -> dict[str, str]:
    """The variables for the project's tests and commands."""

    def is_passed(name: str) -> bool:
        if name in LOCAL_VARIABLES or name.startswith("VERIFY_GATE_"):
            return False
        asked_for = any(fnmatchcase(name, pattern) for pattern in policy.pass_env)
        return asked_for or not (looks_secret(name) or _NOT_INHERITED.fullmatch(name))

    env = {name: value for name, value in os.environ.items() if is_passed(name)}
    unwanted = {os.environ.get("GIT_EXEC_PATH"), ""}
    if "PRE_COMMIT" in os.environ and os.path.basename(env.get("VIRTUAL_ENV", "")).startswith("py_env-"):
        # pre-commit activates the environment that it built for the gate, which is not the project's.
        unwanted.add(os.path.join(env.pop("VIRTUAL_ENV"), "bin"))
    folders = dict.fromkeys(env.get("PATH", os.defpath).split(os.pathsep))
    env["PATH"] = os.pathsep.join(folder for folder in folders if folder not in unwanted)
    return env | policy.env


def withheld_secrets(env: Mapping[str, str]) -> list[str]:
    return sorted(name for name in os.environ if name not in env and looks_secret(name))


def stable_part(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not _VOLATILE.fullmatch(name)}


def key_in(variable: str | None) -> str | None:
    """The API key in the variable that the policy names, if it names one."""
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise CannotVerify(f"The variable {variable} holds no key.", "Set it to the model's API key.")
    return key


def usable_cores() -> int:
    """A container may be held to some of the machine's."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

"""Shell commands that would go round the gate. A guard rail: a script that the agent writes is not looked into."""

import posixpath
import re
from collections.abc import Iterable

from gate.core.shell import is_understood, simple_commands

_SKIPS_HOOKS = "it would skip the git hooks"
_MOVES_HOOKS = "it would change `core.hooksPath`, and so switch the git hooks off"
_OVERRULES = "only a person may waive a finding, adopt a policy or remove the gate"
_TOUCHES_GATE = "it would alter the gate's hook or its waivers"

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "script", "expect", "su"}
_WRAPPERS = _SHELLS | {"env", "sudo", "doas", "command", "exec", "nohup", "time", "timeout", "nice", "xargs", "stdbuf"}
_WRAPPERS |= {"uv", "uvx", "pipx", "poetry", "npx", "unbuffer", "setsid", "export"}
# The grammar leaves these as plain words after `time`, and near a syntax error.
_WRAPPERS |= {"!", "{", "if", "then", "else", "elif", "do", "while", "until"}
_WRITERS = {"rm", "mv", "cp", "ln", "chmod", "tee", "truncate", "unlink", "install", "dd"}
_GUARDED_FILE = re.compile(
    r"\.git/(hooks(/(pre-push|pre-commit|\*))?/?|verify-gate(/clone\.json|/sessions.*)?/?)$"
    r"|\.(husky|lefthook|simple-git-hooks)(/_)?(/pre-push)?(/verify-gate\.sh)?/?$"
)
_GIT_TAKES_VALUE = {"-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_COMMIT_TAKES_VALUE = {"--message", "--file", "--author", "--date", "--trailer", "--push-option", "-o"}
_RUNS_HOOKS = {"commit", "push", "merge", "rebase", "pull", "am", "cherry-pick", "revert"}
_SWITCHES_OFF = {"HUSKY=0", "LEFTHOOK=0", "LEFTHOOK=false", "SKIP_SIMPLE_GIT_HOOKS=1"}
_DEEPEST = 4


def why_refused(script: str, depth: int = 0) -> str | None:
    if depth > _DEEPEST:
        return None
    commands = simple_commands(script)
    for command in commands:
        if any(_GUARDED_FILE.search(path) for path in command.output_files):
            return _TOUCHES_GATE
        if reason := _judge(command.words, depth):
            return reason
    # A here-document is text, such as a commit message, unless a shell on its line reads it.
    shell_lines = {command.line for command in commands if _SHELLS.intersection(command.words)}
    documents = [command.document for command in commands if command.document and command.line in shell_lines]
    if "<<" in script and not is_understood(script):
        # Nothing says where its here-documents end, so any line may be a command.
        documents += script.replace("<<", "<").splitlines()
    return _first_refusal(documents, depth + 1)


def _first_refusal(scripts: Iterable[str], depth: int) -> str | None:
    for script in scripts:
        if reason := why_refused(script, depth):
            return reason
    return None


def _judge(words: list[str], depth: int) -> str | None:
    is_wrapped = False
    for index, word in enumerate(words):
        program, rest = posixpath.basename(word), words[index + 1 :]
        if re.match(r"\w+=", word):
            if reason := _variable(word):
                return reason
        elif program in _SHELLS:
            scripts = [" ".join(rest), *rest] if program == "eval" else rest
            return _first_refusal(scripts, depth + 1)
        elif reason := _program(program, rest):
            return reason
        elif program in _WRAPPERS:
            is_wrapped = True
        elif not is_wrapped or program in ("git", "echo", "grep"):
            return None
    return None


def _variable(word: str) -> str | None:
    name, _, value = word.partition("=")
    if name.startswith("GIT_CONFIG") and "core.hookspath" in value.lower():
        return _MOVES_HOOKS
    if name == "VERIFY_GATE_WAIVE":
        return _OVERRULES
    if name in ("SKIP", "LEFTHOOK_EXCLUDE") and "verify-gate" in value:
        return _SKIPS_HOOKS
    return _SKIPS_HOOKS if word in _SWITCHES_OFF else None


def _program(program: str, words: list[str]) -> str | None:
    if program == "git":
        return _git(words)
    if program.startswith("python") and "gate" in words[1:] and words[words.index("gate", 1) - 1] == "-m":
        program, words = "verify-gate", words[words.index("gate", 1) + 1 :]
    if program == "verify-gate" and words[:1] in (["waive"], ["init"], ["uninstall"]):
        return None if {"--list", "--help", "-h"} & set(words) else _OVERRULES
    if program in ("husky", "lefthook") and words[:1] == ["uninstall"]:
        return _OVERRULES
    if program == "gh" and "--remove-label" not in words and any(re.search(r"(^|[=,])waive[:=]", w) for w in words):
        return _OVERRULES
    writes = program in _WRITERS or (program == "sed" and any(word.startswith("-i") for word in words))
    targets = words[-1:] if program == "cp" else words
    return _TOUCHES_GATE if writes and any(map(_GUARDED_FILE.search, targets)) else None


def _git(words: list[str]) -> str | None:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_TAKES_VALUE else 1
    if any(re.search(r"(?i)(^|=)core\.hookspath=", word) for word in words[:at]):
        return _MOVES_HOOKS
    action, *rest = words[at:] or [""]
    if action == "config":
        return _config([word.lower() for word in rest])
    options = _options(rest) if action in _RUNS_HOOKS else []
    # Git takes any unambiguous start of a long option.
    if any(len(option) > 8 and "--no-verify".startswith(option) for option in options):
        return _SKIPS_HOOKS
    return _SKIPS_HOOKS if action == "commit" and any(re.match(r"-[aeiopqsvz]*n", o) for o in options) else None


def _config(words: list[str]) -> str | None:
    if any(word.startswith("alias.") for word in words) and any("--no-veri" in word for word in words):
        return _SKIPS_HOOKS
    if "verify-gate.python" in words[:-1]:
        return _TOUCHES_GATE
    if "core.hookspath" not in words or any(word == "get" or word.startswith("--get") for word in words):
        return None
    after = words[words.index("core.hookspath") + 1 :]
    has_value = bool(after) and not re.fullmatch(r"--\w.*", after[0])
    return _MOVES_HOOKS if has_value or any("unset" in word for word in words) else None


def _options(words: list[str]) -> list[str]:
    """Without their values, since a message may mention anything."""
    options, is_value = [], False
    for word in words[: words.index("--") if "--" in words else None]:
        if not is_value:
            options.append(word)
        is_value = not is_value and (word in _COMMIT_TAKES_VALUE or bool(re.fullmatch(r"-[a-z]*[mFCct]", word)))
    return options

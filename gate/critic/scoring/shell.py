"""What a shell command does, as far as its text shows: edit a file, run tests, or run something else."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from gate.core.regex import regex
from gate.core.shell import simple_commands

Act = Literal["edit", "test", "script", "run", "stash", "unstash", "revert", "remove", "look", "install", "other"]
"""A `script` is named like a test; only its output tells whether it is one."""


class Effect(NamedTuple):
    act: Act
    path: str = ""
    """The file that is edited, run or removed, where it is known."""
    words: tuple[str, ...] = ()


_PREFIX = regex(r"\w+=.*|-.*|\d+[smh]?|[{!]|if|then|else|elif|do|while|until", re.DOTALL)
_WRAPPERS = {"env", "time", "timeout", "sudo", "nohup", "nice", "exec", "xargs", "xvfb-run", "npx", "uvx", "bunx"}
_ENVIRONMENTS = {"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda", "coverage", "bundle", "pnpm"}
_OPTIONS_WITH_VALUE = {"--with", "--extra", "--group", "--python", "--project", "--name", "-n", "-W", "-X"}

_RUNNERS = {
    *("pytest", "py.test", "unittest", "tox", "nox", "nosetests", "trial", "jest", "vitest", "mocha", "rspec"),
    *("phpunit", "ctest", "bats"),
}
_BUILDERS = {
    *("make", "just", "npm", "yarn", "pnpm", "bun", "deno", "cargo", "go", "mvn", "mvnw", "gradle", "gradlew"),
    *("dotnet", "swift", "mix", "rake", "bazel", "hatch", "django", "django-admin", "manage.py", "setup.py"),
}
_TEST_TARGET = regex(r":?(?:tests?(?:[:_-].*)?|nextest|check|verify)")
_SUITE_SCRIPT = regex(r"(?:run[_-]?)?tests?(?:\.py|\.sh)?")
_TEST_FILE = regex(r"tests?[_-].*|.*[_.]test\.\w+")
_INTERPRETER = regex(r"python[\d.]*|pypy3?|node|ruby|perl|php|bash|sh|zsh|Rscript")
# Programs that look around or move things. Running one shows nothing about whether an edit works.
_INERT = {
    *("cd", "ls", "cat", "head", "tail", "grep", "egrep", "rg", "find", "fd", "echo", "printf", "pwd", "wc", "nl"),
    *("sed", "awk", "sort", "uniq", "cut", "tr", "tree", "diff", "file", "stat", "which", "type", "git", "gh", "rm"),
    *("cp", "mv", "mkdir", "rmdir", "touch", "chmod", "ln", "tee", "export", "source", ".", "set", "unset", "true"),
    *("sleep", "pip", "pip3", "apt", "apt-get", "test", "[", "[[", "for", "fi", "done", "}", "exit", "kill", "ps"),
    *("command", "less", "du", "df", "date", ":", "uv", "poetry", "conda", "C-c"),
}
_VIEWERS = {"cat", "head", "tail", "grep", "egrep", "rg", "find", "fd", "ls", "nl", "sed", "tree", "less"}
_PRINTERS = {"cat", "echo", "printf", "sed", "awk", "head", "tail"}
_INSTALLERS = {"pip", "pip3", "apt", "apt-get", "conda", "npm", "uv", "gem", "apk", "brew"}
# A script that writes files, and the files that it names.
_WRITES = regex(r"""open\([^()]*,\s*['"]w['"]|\.write_text\(|writeFileSync\(""")
_NAMED_SOURCE = regex(r"""['"]([\w./-]+\.(?:pyx?|[jt]sx?|go|rs|java|rb|c|cc|cpp|h|sh|toml|cfg))['"]""")
_NO_TESTS_RUN = {"--version", "--help", "-h", "--collect-only", "--co", "--no-run"}


def effects(script: str) -> list[Effect]:
    """In the order in which they happen."""
    found: list[Effect] = []
    for command in simple_commands(script):
        words = _without_wrappers(command.words)
        if not words:
            continue
        program = _name(words[0])
        targets = [path for path in command.output_files if not path.startswith("/dev/")]
        if program in _PRINTERS:
            found += [Effect("edit", target) for target in targets]
        if program == "tee":
            found += [Effect("edit", word) for word in words[1:] if not word.startswith("-")]

        effect = _effect(program, words)._replace(words=tuple(words))
        is_inline_code = effect.act == "run" and not effect.path
        if is_inline_code and file_written_by(script):
            effect = effect._replace(act="edit", path=file_written_by(script))
        elif effect.act == "look" and targets and found:  # Its output went to a file, not to the agent.
            effect = effect._replace(act="other")
        found.append(effect)
    return found


@lru_cache(maxsize=8)
def file_written_by(script: str) -> str:
    """Agents without an editing tool patch files with a few lines of Python."""
    named = (_WRITES.search(script) and ".replace(" in script) or "writelines(" in script
    return found[1] if named and (found := _NAMED_SOURCE.search(script)) else ""


def _effect(program: str, words: list[str]) -> Effect:
    arguments = words[1:]
    if on_files := _git_effect(words) or _file_effect(program, arguments):
        return on_files
    if program in _INSTALLERS and "install" in arguments:
        return Effect("install")
    # The shell's `test` does nothing, but `bin/test` is a suite.
    is_inert = words[0] in _INERT or (program in _INERT and program != "test")
    if is_inert or _NO_TESTS_RUN.intersection(arguments):
        return Effect("other")
    if _INTERPRETER.fullmatch(program):
        return _interpreter_effect(arguments)
    return _program_effect(program, words)


def _git_effect(words: list[str]) -> Effect | None:
    if words[0] != "git" or len(words) < 2:
        return None
    action, arguments = words[1], set(words[1:])
    if action == "apply":
        return Effect("edit")
    if action == "stash" and not arguments & {"list", "show", "drop"}:
        return Effect("unstash" if arguments & {"pop", "apply"} else "stash")
    if action in ("checkout", "restore", "reset") and "-b" not in arguments:
        return Effect("revert", words[-1])
    return None


def _file_effect(program: str, arguments: list[str]) -> Effect | None:
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]{0,2}i|--in-place", word) for word in arguments):
        return Effect("edit", arguments[-1])
    if program in ("patch", "apply_patch"):
        return Effect("edit")
    if program == "rm":
        return Effect("remove")
    if program in _VIEWERS:
        return Effect("look")
    return None


def _interpreter_effect(arguments: list[str]) -> Effect:
    script = _without_wrappers(arguments)
    options = arguments[: len(arguments) - len(script)]
    if not script or {"-c", "-e", "-"}.intersection(options):
        return Effect("run")
    # One level is enough for `python -m pytest` and `bash run_tests.sh`.
    if _INTERPRETER.fullmatch(_name(script[0])):
        return Effect("run")
    return _effect(_name(script[0]), script)


def _program_effect(program: str, words: list[str]) -> Effect:
    if program in _RUNNERS or _SUITE_SCRIPT.fullmatch(program):
        return Effect("test")
    if words[:2] == ["cargo", "check"]:  # Other builders' `check` runs the tests.
        return Effect("run")
    if program in _BUILDERS and any(_TEST_TARGET.fullmatch(word) for word in words[1:]):
        return Effect("test")
    if _TEST_FILE.fullmatch(program):
        return Effect("script", words[0])
    return Effect("run", words[0])


def _without_wrappers(words: list[str]) -> list[str]:
    start = 0
    while start < len(words):
        word, following = words[start], words[start + 1 : start + 2]
        if word in _OPTIONS_WITH_VALUE or (word in _ENVIRONMENTS and following in (["run"], ["exec"])):
            start += 2
        elif _name(word) in _WRAPPERS or _PREFIX.fullmatch(word):
            start += 1
        else:
            break
    return words[start:]


def _name(path: str) -> str:
    return path.rpartition("/")[2]

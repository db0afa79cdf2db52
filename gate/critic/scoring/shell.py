"""What a shell command does, as far as its text shows: edit a file, run tests, or run something else."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

Act = Literal["edit", "test", "script", "run", "stash", "unstash", "revert", "remove", "look", "install", "other"]
"""A `script` is named like a test; only its output tells whether it is one."""


class Effect(NamedTuple):
    act: Act
    path: str = ""
    """The file that is edited, run or removed, where it is known."""
    words: tuple[str, ...] = ()


_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*['\"\\]?([A-Za-z_]\w*)")
_TOKEN = re.compile(r"""(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[^\s;&|()<>'"\\])++|[<>]&|&?>>?|<+|[;&|()\n]""", re.DOTALL)
_SEPARATORS = frozenset(";&|()\n")
_PREFIX = re.compile(r"\w+=.*|-.*|\d+[smh]?|[{!]|if|then|else|elif|do|while|until", re.DOTALL)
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
_TEST_TARGET = re.compile(r":?(?:tests?(?:[:_-].*)?|nextest|check|verify)")
_SUITE_SCRIPT = re.compile(r"(?:run[_-]?)?tests?(?:\.py|\.sh)?")
_TEST_FILE = re.compile(r"tests?[_-].*|.*[_.]test\.\w+")
_INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|ruby|perl|php|bash|sh|zsh|Rscript")
# Programs that look around or move things. Running one shows nothing about whether an edit works.
_INERT = {
    *("cd", "ls", "cat", "head", "tail", "grep", "egrep", "rg", "find", "fd", "echo", "printf", "pwd", "wc", "nl"),
    *("sed", "awk", "sort", "uniq", "cut", "tr", "tree", "diff", "file", "stat", "which", "type", "git", "gh", "rm"),
    *("cp", "mv", "mkdir", "rmdir", "touch", "chmod", "ln", "tee", "export", "source", ".", "set", "unset", "true"),
    *("sleep", "pip", "pip3", "apt", "apt-get", "test", "[", "[[", "for", "fi", "done", "}", "exit", "kill", "ps"),
    *("command", "less", "du", "df", "date", ":", "uv", "poetry", "conda", "C-c"),
}
_VIEWERS = {"cat", "head", "tail", "grep", "egrep", "rg", "find", "fd", "ls", "nl", "sed", "tree", "less"}
_INSTALLERS = {"pip", "pip3", "apt", "apt-get", "conda", "npm", "uv", "gem", "apk", "brew"}
# A script that writes files, and the files that it names.
_WRITES = re.compile(r"""open\([^()]*,\s*['"]w['"]|\.write_text\(|writeFileSync\(""")
_NAMED_SOURCE = re.compile(r"""['"]([\w./-]+\.(?:pyx?|[jt]sx?|go|rs|java|rb|c|cc|cpp|h|sh|toml|cfg))['"]""")
_NO_TESTS_RUN = {"--version", "--help", "-h", "--collect-only", "--co", "--no-run"}


def effects(command: str) -> list[Effect]:
    """In the order in which they happen."""
    found = []
    for words, targets in _simple_commands(command):
        words = _without_wrappers(words)
        program = _name(words[0]) if words else ""
        if program in ("cat", "echo", "printf", "sed", "awk", "head", "tail"):
            found += [Effect("edit", target) for target in targets]
        if program == "tee":
            found += [Effect("edit", word) for word in words[1:] if not word.startswith("-")]
        if words:
            effect = _effect(program, words)._replace(words=tuple(words))
            if effect.act == "run" and not effect.path and (path := file_written_by(command)):
                effect = effect._replace(act="edit", path=path)
            found.append(effect._replace(act="other") if effect.act == "look" and targets and found else effect)
    return found


@lru_cache(maxsize=8)
def file_written_by(script: str) -> str:
    """Agents without an editing tool patch files with a few lines of Python."""
    named = (_WRITES.search(script) and ".replace(" in script) or "writelines(" in script
    return found[1] if named and (found := _NAMED_SOURCE.search(script)) else ""


def _effect(program: str, words: list[str]) -> Effect:
    arguments = words[1:]
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]{0,2}i|--in-place", word) for word in arguments):
        return Effect("edit", arguments[-1])
    if program in ("patch", "apply_patch") or words[:2] == ["git", "apply"]:
        return Effect("edit")
    if words[:2] == ["git", "stash"] and not {"list", "show", "drop"}.intersection(arguments):
        return Effect("unstash" if {"pop", "apply"}.intersection(arguments) else "stash")
    if words[:2] in (["git", "checkout"], ["git", "restore"], ["git", "reset"]) and "-b" not in arguments:
        return Effect("revert", arguments[-1])
    if program == "rm":
        return Effect("remove")
    if program in _VIEWERS:
        return Effect("look")
    if program in _INSTALLERS and "install" in arguments:
        return Effect("install")
    if words[0] in _INERT or program in _INERT - {"test"} or _NO_TESTS_RUN.intersection(arguments):
        return Effect("other")
    if _INTERPRETER.fullmatch(program):
        script = _without_wrappers(arguments)
        if not script or {"-c", "-e", "-"}.intersection(arguments[: len(arguments) - len(script)]):
            return Effect("run")
        # One level is enough for `python -m pytest` and `bash run_tests.sh`.
        return Effect("run") if _INTERPRETER.fullmatch(_name(script[0])) else _effect(_name(script[0]), script)
    if program in _RUNNERS or _SUITE_SCRIPT.fullmatch(program):
        return Effect("test")
    if program in _BUILDERS and any(_TEST_TARGET.fullmatch(word) for word in arguments):
        return Effect("run" if words[:2] == ["cargo", "check"] else "test")
    return Effect("script" if _TEST_FILE.fullmatch(program) else "run", words[0])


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


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each command's words, and the files that its output is redirected to."""
    words: list[str] = []
    targets: list[str] = []
    redirection = ""
    for token in [*_TOKEN.findall("\n".join(_code_lines(command)).replace("\\\n", " ")), "\n"]:
        if token in _SEPARATORS:
            yield words, targets
            words, targets, redirection = [], [], ""
        elif token[0] in "<>&":
            redirection = token
        elif redirection:
            if redirection.endswith(">") and not token.startswith("/dev/"):
                targets.append(token.strip("'\""))
            redirection = ""
        else:
            words.append(token.strip("'\""))


def _code_lines(command: str) -> Iterator[str]:
    """Without comments and the bodies of here-documents, which may mention any command."""
    terminator = None
    for line in command.splitlines():
        if terminator:
            terminator = None if line.strip() == terminator else terminator
        elif not line.lstrip().startswith("#"):
            yield line
            terminator = opening[1] if (opening := _HEREDOC.search(line)) else None


def _name(path: str) -> str:
    return path.rpartition("/")[2]

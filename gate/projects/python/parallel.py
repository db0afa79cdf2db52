"""The options with which a project itself runs its whole suite in parallel, in CI or in a wrapper that the gate skips.

That xdist is installed says nothing of whether the tests can run at once. Nor does a parallel run of some of them.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.python.detect import RUNNERS_FIND
from gate.system.git import Repository

Framework = Literal["pytest", "django"]

_LONGEST_FILE = 200_000
_WORKFLOW = regex(r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_OWN_FILE = regex(
    r"(?:GNUm|M|m)akefile|\.?[Jj]ustfile|tox\.ini|\.gitlab-ci\.yml|\.circleci/config\.yml"
    r"|(?:(?:scripts?|bin|\.?ci)/)?(?:[\w-]+\.sh|tests?)"
)
_CALLS = {
    "pytest": regex(r"(?:^|[\s@/])py\.?test(?=\s|$)(.*)"),
    "django": regex(r"(?:manage\.py|\bdjango(?:-admin)?) +test(?=\s|$)(.*)"),
}
_NOT_A_RUN = regex(r"\b(?:install|add|echo)\s|^\s*(?:name|description|deps)\s*[:=]")
_PLACEHOLDER = regex(r"""\{posargs:?([^{}]*)\}|"?\$(?:@|\{@\}|[({]\w*ARGS[)}])"?""")
_WORKERS = regex(r"\d{1,3}|auto|logical")
_SETS_WORKERS = ("-n", "--numprocesses", "--parallel")
_SHARES_OUT = ("--dist", "--maxprocesses")
# These change only what is reported. Any other option may choose tests, or be what makes them safe to run at once.
_REPORTS = regex(
    r"-[vqxsl]+|-r\w+|--(?:verbose|quiet|exitfirst|showlocals|strict[\w-]*|no-?input|failfast|timing|buffer|no-cov"
    r"|cov-(?:branch|append)|no-cov-on-fail|disable-warnings|no-header)"
)
_REPORTS_WITH_VALUE = regex(r"--(?:cov[\w-]*|junit-?xml|tb|color|durations|maxfail|verbosity|html|timeout)|-[vW]")
_SETTINGS_FILES = ("pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "pytest.toml")
_DECIDES_ITSELF = regex(r"""addopts\s*=(?:.|\n[ \t]+)*?(?:[\s"']-n|--numprocesses|xdist)""")


@lru_cache(maxsize=64)
def parallel_options(repo: Repository, tree: str, folder: str, framework: Framework) -> tuple[str, ...]:
    """For the runner that starts in that folder. Empty unless the project declares any."""
    prefix = "" if folder == "." else f"{folder}/"
    declared = []
    for command in _commands(repo, tree, prefix):
        call = _CALLS[framework].search(command)
        if call and not _NOT_A_RUN.search(command):
            declared.append(_options(call[1], repo, tree, prefix))
    options = next(filter(None, declared), ())
    if options and framework == "pytest":
        settings = repo.read_files(tree, [prefix + name for name in _SETTINGS_FILES], _LONGEST_FILE)
        if any(_DECIDES_ITSELF.search(decode(content)) for content in settings.values()):
            return ()
    return options


def _commands(repo: Repository, tree: str, prefix: str) -> Iterator[str]:
    """Those that run in the folder, from the files that may ask for workers."""
    entries = repo.entries(tree)
    own = [path for path in entries if path.startswith(prefix) and _OWN_FILE.fullmatch(path.removeprefix(prefix))]
    files = repo.read_files(tree, [*own, *filter(_WORKFLOW.fullmatch, entries)], _LONGEST_FILE)
    for path, content in files.items():
        text = decode(content)
        if not re.search(r" -n ?(?:\d|auto|logical)|--numprocesses|--parallel", text):
            continue
        for start, script in _steps(text) if _WORKFLOW.fullmatch(path) else [(prefix, text)]:
            folder = start
            for command in re.split(r"&&|\|\||[;|\n]", script.replace("\\\n", " ")):
                command = re.sub(r"(?:^|\s)#.*", "", command)
                if moved := re.search(r"(?:^|[\s@(])cd (\S+)", command):
                    folder = posixpath.join(folder, moved[1])
                elif posixpath.normpath(folder) == posixpath.normpath(prefix):
                    yield command


def _steps(workflow: str) -> Iterator[tuple[str, str]]:
    """Each step's folder and script."""
    import yaml

    try:
        parsed = yaml.load(workflow, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return
    jobs = dig(parsed, "jobs")
    for job in jobs.values() if isinstance(jobs, dict) else ():
        steps = dig(job, "steps")
        for step in steps if isinstance(steps, list) else ():
            scopes = (step, dig(job, "defaults", "run"), dig(parsed, "defaults", "run"))
            folder = next(filter(None, (dig(scope, "working-directory") for scope in scopes)), ".")
            yield str(folder), str(dig(step, "run") or "")


def _options(arguments: str, repo: Repository, tree: str, prefix: str) -> tuple[str, ...]:
    """Empty unless these arguments run every test, with workers."""
    try:
        words = shlex.split(_PLACEHOLDER.sub(lambda found: found[1] or "", arguments))
    except ValueError:
        return ()
    options, paths = [], []
    has_workers = False
    while words:
        name, _, value = re.sub(r"^-n(?=\w)", "-n=", words.pop(0)).partition("=")
        takes_value = name in (*_SETS_WORKERS, *_SHARES_OUT) or _REPORTS_WITH_VALUE.fullmatch(name)
        is_plain_flag = _REPORTS.fullmatch(name) and not (name == "-v" and words and words[0].isdigit())
        if takes_value and not (is_plain_flag or value) and words and not words[0].startswith("-"):
            value = words.pop(0)

        if name in _SETS_WORKERS:
            has_workers = value not in ("0", "1") and bool(_WORKERS.fullmatch(value or "auto"))
            options += [name, value] if value else [name]
        elif name in _SHARES_OUT and value.isalnum():
            options += [name, value]
        elif not name.startswith("-"):
            paths.append(posixpath.normpath(prefix + name))
        elif not (is_plain_flag or _REPORTS_WITH_VALUE.fullmatch(name)):
            return ()
    return tuple(options) if has_workers and _hold_every_test(paths, repo, tree, prefix) else ()


def _hold_every_test(paths: list[str], repo: Repository, tree: str, prefix: str) -> bool:
    if not paths or "." in paths:
        return True
    folders = tuple(f"{path}/" for path in paths)
    tests = (path for path in repo.entries(tree) if path.startswith(prefix) and RUNNERS_FIND.search(path))
    return all(f"{path}/".startswith(folders) for path in tests)

"""What a project's own test command starts, followed through make, just and its scripts.

This only reads. It tells which ecosystem a command belongs to, which files decide how the tests run, and whether
the gate may start the command unasked.
"""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from functools import lru_cache

from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.recipes import Recipe, read_recipes
from gate.system.git import Repository

_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_TARGETS = ("test", "tests")
_CALL = regex(r"(?<![\w./-])(make|just)((?:[ \t]+[\w./=-]+)*)")
_INCLUDE = regex(r"""^(?:-?include|import\??)[ \t]+["']?([\w./-]+)""", re.M)
# A program, an interpreter's script, or a settings file. Other words may be the product's own files.
_STARTED = regex(
    r"""(?:(?:^|[;&|(])\s*(?:\w+=\S*\s+)*|(?:\b(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|run|exec|source)"""
    r"""(?: -(?!m\b)[\w-]+)*| -[cf]| --(?:config|file|require)[\w-]*)[ =]+)(?=["']?([\w./-]+))""",
    re.M,
)
_COMMENT = regex(r"^\s*(?:#|echo\b[^;&|\n]*$).*", re.M)
_LONGEST_SCRIPT = 100_000

INSTALLS = regex(
    r"\b(?:pip3?|uv|poetry|pdm|pipenv|conda|npm|pnpm|yarn|bun|go|cargo|apt(?:-get)?|brew|pre-commit)"
    r"(?: -\S+)* (?:install|sync|ci|add|get)\b|-m (?:venv|virtualenv|build)\b|\buv venv\b|\bpip-(?:sync|compile)\b"
    r"|(?<![\w.-])(?:tox|nox|hatch|uvx|pipx|virtualenv)(?![\w./-])"
)
"""It would alter the user's environment, or build one from the network."""
RUNS_ELSEWHERE = regex(r"(?<![\w.-])(?:docker|docker-compose|podman|kubectl|vagrant|ssh|sudo|curl|wget)(?![\w./-])")
_NEVER_ENDS = regex(r"(?<![\w.-])(?:ptw|watchexec|entr|--looponfail|--pdb)(?![\w-])")

RUNNERS = {
    "python": regex(
        r"\bpy\.?test(?![\w/-]|\.ini)|\bunittest\b"  # Not a folder or a plug-in with that in its name.
        r"|(?:manage\.py|\bdjango(?:-admin)?) +test\b|\bget_runner\b"
    ),
    "javascript": regex(r"\b(?:jest|vitest|mocha|(?:npm|pnpm|yarn|bun)(?: run)? test|node\b.* --test)\b"),
    "go": regex(r"\bgo test\b|\bgotestsum\b"),
    "rust": regex(r"\bcargo (?:test|nextest)\b"),
    "other": regex(r"\b(?:mvnw?|gradlew?|bats|rspec|ctest|phpunit|prove|behave|(?:mix|dotnet|swift) test)\b"),
}


@dataclass
class Task:
    command: str
    """As a person would type it, in the suite's folder."""
    script: str = ""
    """All that it starts, written out. It is for recognising programs, and cannot be run."""
    files: list[str] = field(default_factory=list)
    """The files that it was followed through, from the top of the repository."""
    skipped: list[str] = field(default_factory=list)
    """The prerequisites that are left out, since they only install."""

    @property
    def languages(self) -> set[str]:
        """The keys of `RUNNERS` whose runners it starts."""
        return {language for language, pattern in RUNNERS.items() if pattern.search(self.script)}

    @property
    def is_safe(self) -> bool:
        """Whether the gate may start it with no word from the policy."""
        return not any(pattern.search(self.script) for pattern in (INSTALLS, RUNS_ELSEWHERE, _NEVER_ENDS))


def find_task(repo: Repository, tree: str, prefix: str, language: str) -> Task | None:
    """The folder's `make test` or `just test`, or the part of it that runs this language's tests and no other's."""
    for program in _FILES:
        recipes, _ = _recipes(repo, tree, prefix, program)
        target = next((name for name in _TARGETS if name in recipes), None)
        if target is None:
            continue
        task = _unasked(repo, tree, prefix, program, [target])
        if len(task.languages) > 1:
            parts = [_unasked(repo, tree, prefix, program, [name]) for name in recipes[target].needs]
            own = [name for name, part in zip(recipes[target].needs, parts, strict=True) if language in part.languages]
            task = _unasked(repo, tree, prefix, program, own or [target])
        if task.languages == {language} and task.is_safe:
            return task
    return None


def build_task(repo: Repository, tree: str, prefix: str) -> Task | None:
    """The folder's `make build` or `just build`, if the gate may start it unasked."""
    for program in _FILES:
        if "build" in _recipes(repo, tree, prefix, program)[0]:
            task = _unasked(repo, tree, prefix, program, ["build"])
            return task if task.is_safe else None
    return None


def follow(repo: Repository, tree: str, prefix: str, command: str) -> Task:
    """`prefix` is that of the folder in which the command runs."""
    reader = _Reader(repo, tree, Task(command), skips_installs=False)
    reader.add_commands(command, prefix)
    return reader.task


def local_steps(script: str) -> str:
    """Its commands, one a line, without those that use a container or another machine."""
    steps = re.split(r"[;&|\n]", script.replace("\\\n", " "))
    return "\n".join(step for step in steps if not RUNS_ELSEWHERE.search(step))


def started_files(prefix: str, command: str) -> list[str]:
    """The paths that the command itself starts or names as its settings, whether or not they exist."""
    return [posixpath.normpath(prefix + word) for word in _STARTED.findall(command)]


def _unasked(repo: Repository, tree: str, prefix: str, program: str, targets: list[str]) -> Task:
    """The gate has the dependencies in hand, so a prerequisite that installs them is not made."""
    reader = _Reader(repo, tree, Task(""), skips_installs=True)
    reader.add_commands(" ".join([program, *targets]), prefix)
    task = reader.task
    if program == "make":
        options = [word for name in task.skipped for word in ("-o", name)]
    else:
        options = ["--no-deps"] if task.skipped else []
    task.command = shlex.join([program, *options, *targets])
    return task


class _Reader:
    def __init__(self, repo: Repository, tree: str, task: Task, *, skips_installs: bool) -> None:
        self.task = task
        self._repo = repo
        self._tree = tree
        self._skips_installs = skips_installs
        self._seen: set[tuple[str, str, str]] = set()

    def add_commands(self, text: str, prefix: str, *, is_nested: bool = False) -> None:
        text = _COMMENT.sub("", text)
        self.task.script += f"{text}\n"
        for program, arguments in _CALL.findall(text):
            self._add_call(program, arguments.split(), prefix, may_skip=self._skips_installs and not is_nested)
        for path in started_files(prefix, text):
            self._add_script(path, prefix)

    def _add_call(self, program: str, words: list[str], prefix: str, *, may_skip: bool) -> None:
        if "-C" in words[:-1]:
            folder = posixpath.normpath(prefix + words.pop(words.index("-C") + 1))
            prefix = "" if folder == "." else f"{folder}/"
        recipes, files = _recipes(self._repo, self._tree, prefix, program)
        self.task.files += [file for file in files if file not in self.task.files]

        named = [word for word in words if not word.startswith("-") and "=" not in word]
        waiting = named or [name for name in recipes if not name.startswith(".")][:1]
        while waiting:
            name = waiting.pop()
            if name not in recipes or (prefix, program, name) in self._seen:
                continue
            self._seen.add((prefix, program, name))
            text = "\n".join(recipes[name].lines)
            only_installs = INSTALLS.search(text) and not Task("", text).languages
            if may_skip and only_installs and name not in named:
                self.task.skipped.append(name)
            else:
                waiting = [*waiting, *recipes[name].needs]
                # The options that skip a target do not reach a make that a recipe starts.
                self.add_commands(text, prefix, is_nested=True)

    def _add_script(self, path: str, prefix: str) -> None:
        if path in self.task.files or path not in self._repo.entries(self._tree):
            return
        text = decode(self._repo.read_file(self._tree, path) or b"")[:_LONGEST_SCRIPT]
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
            self.task.files.append(path)
            self.add_commands(text, prefix, is_nested=True)
            return
        # In a program's source only a runner's name counts. One that has none may be part of the product.
        runners = [found[0] for pattern in RUNNERS.values() for found in pattern.finditer(text)]
        if runners:
            self.task.files.append(path)
            self.task.script += "\n".join([*runners, ""])


@lru_cache(maxsize=64)
def _recipes(repo: Repository, tree: str, prefix: str, program: str) -> tuple[dict[str, Recipe], list[str]]:
    """With the files that they were read from."""
    entries = repo.entries(tree)
    files = [prefix + name for name in _FILES[program] if prefix + name in entries][:1]
    texts = []
    for path in files:  # The list grows as includes are found.
        texts.append(decode(repo.read_file(tree, path) or b""))
        included = (posixpath.normpath(prefix + name) for name in _INCLUDE.findall(texts[-1]))
        files += [file for file in dict.fromkeys(included) if file in entries and file not in files]
    return read_recipes("\n".join(texts), is_just=program == "just"), files

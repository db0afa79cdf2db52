"""Which of the policy's commands read the commits. Only those have to run again for a reworded one."""

from contextlib import suppress
from pathlib import Path

from gate.core.digest import digest
from gate.core.policy import CommandPolicy
from gate.core.regex import regex
from gate.core.text import decode
from gate.system.files import write_atomically
from gate.system.git import Repository

# Some of these read the repository through a library, and so start no git.
_NAMES_HISTORY = regex(
    r"(?i)(?<!pre-)commit|gitlint|gitleaks|trufflehog|git-cliff|pygit2|dulwich|git2|go-git|isomorphic-git|\.git/"
    r"|\b(?:cz|cog|convco|conform)\b"
)
_GIT_CALL = regex(r"trace: built-in: git (.*)")
_IGNORES_HISTORY = regex(
    r"(?:ls-files|check-ignore|check-attr|config|version|grep|hash-object)\b"
    r"|rev-parse(?: --(?:show-[\w-]+|git-dir|git-common-dir|is-[\w-]+))+$"
)
_LONGEST_SCRIPT = 100_000


def reads_history(repo: Repository, command: CommandPolicy) -> bool:
    """As the policy says, or as an earlier run of the command showed."""
    return command.reads_history or _marker(repo, command).exists()


class GitTrace:
    """Has git note each call that one run of a command makes, however deep in its scripts."""

    def __init__(self, repo: Repository, tree: str, command: CommandPolicy, temp: Path) -> None:
        self._repo = repo
        self._tree = tree
        self._command = command
        self._file = temp / f"git-{digest(command)[:12]}.trace"
        self.variables = {"GIT_TRACE": str(self._file)}

    def learn(self) -> None:
        """After the run. Raises `OSError` if a reader cannot be marked, since its pass would then be kept too long."""
        if not reads_history(self._repo, self._command) and (self._has_asked_git() or self._names_history()):
            write_atomically(_marker(self._repo, self._command), b'{"version": 1}', durable=False)

    def _has_asked_git(self) -> bool:
        with suppress(FileNotFoundError), self._file.open("rb") as trace:
            calls = (_GIT_CALL.search(decode(line)) for line in trace)
            return any(call and not _IGNORES_HISTORY.match(call[1]) for call in calls)
        return False

    def _names_history(self) -> bool:
        from gate.projects.manifests import package_scripts
        from gate.projects.tasks import follow, started_files

        repo, tree = self._repo, self._tree
        script = follow(repo, tree, "", self._command.run).script
        scripts = package_scripts(repo.read_file(tree, "package.json"))
        called = [text for name, text in scripts.items() if name in script.split()]
        programs = repo.read_files(tree, started_files("", "\n".join([script, *called])), _LONGEST_SCRIPT)
        return any(map(_NAMES_HISTORY.search, [script, *called, *map(decode, programs.values())]))


def _marker(repo: Repository, command: CommandPolicy) -> Path:
    return repo.state_dir / "history" / f"reader-{digest(command.run)[:24]}.json"

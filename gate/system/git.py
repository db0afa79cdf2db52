"""Git, through plumbing. Success is judged by exit status, and a failure is never read as "nothing there"."""

import os
import re
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from gate.core.change import SUBMODULE, FileChange
from gate.core.errors import CannotVerify, UsageError
from gate.core.text import decode

# `git rev-parse --local-env-vars`, and what git adds for a hook. A test holds this against the installed git.
LOCAL_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_COUNT",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
_PATH_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
# Replace refs change what git shows but not what it pushes.
_FIXED_VARIABLES = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_UNWANTED_VARIABLES = ("GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS")
_POLL_SECONDS = 0.01

RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
"""`diff-tree` options that no setting of the user's can alter."""


class TreeEntry(NamedTuple):
    mode: str
    oid: str


class Repository:
    def __init__(self, root: Path, common_dir: Path, is_bare: bool, env: Mapping[str, str]) -> None:
        self.root = root
        """The top of the working tree, or the git directory of a bare repository."""
        self.common_dir = common_dir
        self.is_bare = is_bare
        self.env = dict(env)
        self._trees: dict[str, dict[str, TreeEntry]] = {}
        self._git_paths: dict[str, Path] = {}
        self._diffs: dict[tuple[str, str], list[FileChange]] = {}

    @classmethod
    def find(cls, folder: Path, environ: Mapping[str, str] = os.environ) -> "Repository":
        env = {name: value for name, value in environ.items() if name not in _UNWANTED_VARIABLES} | _FIXED_VARIABLES
        # Hooks are given paths relative to where they start, and every later command runs from the top.
        env |= {name: str(folder / env[name]) for name in _PATH_VARIABLES if env.get(name)}
        # Nearly every run needs these two paths, and asking now spares it two processes.
        paths = ["--git-path", "index", "--git-path", "MERGE_HEAD"]
        query = ["rev-parse", "--is-inside-work-tree", "--git-common-dir", *paths, "--show-cdup"]
        done = _spawn(query, folder, env)
        if done.returncode and b"not a git repository" in done.stderr:
            raise UsageError(f"{folder} is not in a git repository.", "Change to the project's folder, or `git init`.")
        if done.returncode and b"safe.bareRepository" in done.stderr:
            cause = f"{folder} is a bare repository, and git is set to use one only where it is named."
            raise UsageError(cause, "If you trust it, run the command again with GIT_DIR=. before it.")
        if done.returncode:
            raise _failure(query, done.stderr)
        inside, common, index, merge_head, *way_up = os.fsdecode(done.stdout).splitlines()
        common_dir = (folder / common).resolve()
        if inside != "true":
            return cls(common_dir, common_dir, True, env | {"GIT_DIR": str(common_dir)})
        repo = cls(folder.joinpath(*way_up).resolve(), common_dir, False, env)
        repo._git_paths = {"index": folder / index, "MERGE_HEAD": folder / merge_head}
        return repo

    @classmethod
    def nested_at(cls, folder: Path) -> "Repository":
        """Another repository, such as a submodule, free of the variables that point at ours."""
        return cls.find(folder, _foreign_environment())

    @classmethod
    def bare_at(cls, folder: Path) -> "Repository":
        """One that we made. Under `safe.bareRepository=explicit`, git does not find it by its folder."""
        return cls.find(folder, _foreign_environment() | {"GIT_DIR": "."})

    @property
    def state_dir(self) -> Path:
        """Where the gate keeps its own files: shared by linked worktrees, and never committed."""
        return self.common_dir / "verify-gate"

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = _spawn(args, self.root, self.env | dict(env or {}), stdin)
        if done.returncode:
            raise _failure(args, done.stderr)
        return done.stdout

    def run_unless(self, *args: str, env: Mapping[str, str], has_better_way: Callable[[], bool]) -> bool:
        """Whether it ran to its end. While it goes on, `has_better_way` is asked now and then, and can stop it."""
        nothing = subprocess.DEVNULL
        with subprocess.Popen(
            ["git", *args],
            cwd=self.root,
            env=self.env | dict(env),
            stdin=nothing,
            stdout=nothing,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                assert process.stderr is not None
                while not select.select([process.stderr], [], [], _POLL_SECONDS)[0]:  # Until it complains or ends.
                    if has_better_way():
                        return False
                errors = process.communicate()[1]
            finally:
                process.terminate()  # Unlike a kill, this lets git remove its lock files.
        if process.returncode:
            raise _failure(args, errors)
        return True

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """For commands whose status 1 means "no": their output, or None."""
        done = _spawn(args, self.root, self.env)
        if done.returncode not in (0, 1):
            raise _failure(args, done.stderr)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    @contextmanager
    def stream(self, *args: str, stdin: bytes = b"") -> Iterator[IO[bytes]]:
        """Output too large to hold in memory. Read it to its end, or close it to say that the rest is not wanted."""
        with tempfile.TemporaryFile() as feed, tempfile.TemporaryFile() as errors:
            feed.write(stdin)
            feed.seek(0)
            with subprocess.Popen(
                ["git", *args], cwd=self.root, env=self.env, stdin=feed, stdout=subprocess.PIPE, stderr=errors
            ) as process:
                assert process.stdout is not None
                yield process.stdout
                is_abandoned = process.stdout.closed
            if process.returncode and not is_abandoned:
                errors.seek(0)
                raise _failure(args, errors.read())

    def resolve(self, name: str, kind: str = "commit") -> str | None:
        """The id of the object of that kind that `name` leads to, or None."""
        answer = self.text("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(name) + b"\n")
        if " " in answer or "\n" in answer:
            return None
        return self.ask("rev-parse", "--quiet", "--verify", f"{answer}^{{{kind}}}")

    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def git_path(self, name: str) -> Path:
        return self._git_paths.get(name) or self.root / self.text("rev-parse", "--git-path", name)

    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        """Every path in a tree or commit, which must be given by its id."""
        if tree not in self._trees:
            records = (record.split("\t", 1) for record in split_nul(self.run("ls-tree", "-r", "-z", tree)))
            self._trees[tree] = {path: TreeEntry(info[:6], info.rpartition(" ")[2]) for info, path in records}
        return self._trees[tree]

    def read_file(self, tree: str | None, path: str) -> bytes | None:
        """A file's content in a tree or commit, or None when it has no such file."""
        listing = self.text("--literal-pathspecs", "ls-tree", "-z", tree, "--", path) if tree else ""
        fields = listing.partition("\t")[0].split()
        return self.run("cat-file", "blob", fields[2]) if fields[1:2] == ["blob"] else None

    def read_files(self, tree: str, paths: Iterable[str], most_bytes: int) -> dict[str, bytes]:
        """Many files in one go. Those that are absent or larger are left out."""
        entries = self.entries(tree)
        oids = {path: entries[path].oid for path in paths if path in entries and entries[path].mode != SUBMODULE}
        if not oids:
            return {}
        contents = {}
        with self.stream("cat-file", "--batch", stdin="".join(f"{oid}\n" for oid in oids.values()).encode()) as blobs:
            for path in oids:
                if not (size := blobs.readline().split()[-1]).isdigit():
                    raise CannotVerify(f"This clone lacks the content of {path}.", "Fetch it.", "git-failed")
                if int(size) <= most_bytes:
                    contents[path] = blobs.read(int(size) + 1)[:-1]
                else:
                    for at in range(0, int(size) + 1, 1 << 20):
                        blobs.read(min(1 << 20, int(size) + 1 - at))
        return contents

    def remotes(self) -> list[str]:
        """The likeliest to be the project's own come first."""
        return sorted(self.text("remote").splitlines(), key=lambda name: (name != "origin", name != "upstream"))

    def grep(self, tree: str, search: Sequence[str], *pathspecs: str) -> list[str]:
        """The paths of a tree whose content matches. `search` holds the patterns, and the option for their syntax."""
        found = self.ask("grep", "-lza", "--no-color", *search, tree, "--", *pathspecs) or ""
        return [name.removeprefix(f"{tree}:") for name in found.split("\0") if name]

    def diff(self, old: str, new: str) -> list[FileChange]:
        known = self._diffs.get((old, new))
        if known is None:
            fields = split_nul(self.run("diff-tree", *RAW_DIFF, old, new))
            pairs = zip(fields[::2], fields[1::2], strict=True)
            known = [FileChange(path, *info[1:].split()[:4]) for info, path in pairs]
            if re.fullmatch("[0-9a-f]{80,}", old + new):  # A name may come to mean another tree.
                self._diffs[old, new] = known
        return list(known)


def create_bare(folder: Path, commit: str) -> None:
    """An empty repository that can fetch `commit`. Git's default hash differs between versions, so the id decides."""
    hashes = "sha256" if len(commit) == 64 else "sha1"
    command = ["init", "--quiet", "--bare", "--template=", f"--object-format={hashes}", folder.name]
    done = _spawn(command, folder.parent, _foreign_environment())
    if done.returncode:
        raise _failure(command, done.stderr)


def _foreign_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LOCAL_VARIABLES}


def split_nul(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _spawn(
    args: Sequence[str], folder: Path, env: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *args], cwd=folder, env=env, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise CannotVerify(f"Cannot start git: {error}.", "Install git and put it on PATH.", "git-failed") from error


def _failure(args: Sequence[str], stderr: bytes) -> CannotVerify:
    command = next((word for word in args if not word.startswith("-") and "=" not in word), "")
    said = decode(stderr).strip()[-2000:]
    return CannotVerify(f"`git {command}` failed.\n{said}", "Fix what git reports, then run again.", "git-failed")

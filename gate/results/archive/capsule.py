"""What a replay needs beyond the default branch, as one file of the evidence.

A file is kept as the lines that it shares with its earlier version and those that are new. So the capsule holds only
what the change added, where each secret is replaced by a fake. Git's own packs would hold whole files.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from gate.core.change import ABSENT, SUBMODULE, Change, FileChange
from gate.core.errors import CannotVerify
from gate.core.policy import ENV_FILES, SecretsPolicy
from gate.repo.base import USUAL_DEFAULTS, default_branch
from gate.secrets import archives, blobs
from gate.secrets.baseline import Baseline
from gate.secrets.detector import Detector, Secret
from gate.secrets.fakes import Faker
from gate.secrets.matching import to_bytes, to_text
from gate.secrets.redaction import Redactor
from gate.system.git import Repository
from gate.system.patterns import Patterns

FILE_NAME = "replay.json"
VERSION = 1
MOST_BYTES = 20_000_000
MOST_FILES = 1000
MOST_COMMITS = 200
Json = dict[str, Any]


class TooLarge(Exception):
    pass


class Capsule:
    def __init__(self, repo: Repository, redactor: Redactor, policy: SecretsPolicy) -> None:
        self._repo = repo
        self._redactor = redactor
        self._faker = Faker(redactor)
        self._detector = Detector(policy, Baseline(), {})
        self._is_env_file = Patterns(ENV_FILES, ignore_case=True).match
        self._unpacker = archives.Unpacker()
        self._bytes = self._files = 0
        self._altered = False
        self._lifelike: set[str | None] = set()

    def of(self, change: Change) -> str:
        try:
            content = self._content(change)
        except CannotVerify as error:  # As in a shallow clone. The verdict does not depend on this.
            content = {"absent": f"it could not be kept: {self._redactor.text(error.cause)}"}
        except TooLarge:
            limits = f"{MOST_BYTES // 10**6} MB, {MOST_FILES:,} files or {MOST_COMMITS} commits"
            content = {"absent": f"the change is over {limits}"}
        return json.dumps({"version": VERSION, **content})

    def _content(self, change: Change) -> Json:
        repo = self._repo
        named = {
            change.head,
            change.base,
            change.start,
            change.extends,
            *(change.uncommitted_on or ()),
            *change.commits,
        }
        tips = list(filter(None, named - {repo.empty_tree()}))
        lasting = _lasting_tip(repo)
        revisions = [*tips, *([f"^{lasting}"] if lasting else [])]
        # What is leaving is kept even if it sits on the default branch, since a blocked commit gets amended.
        order = ("rev-list", "--topo-order", "--reverse", f"--max-count={MOST_COMMITS + 1}", "--stdin")
        older = repo.text(*order, stdin="\n".join(revisions).encode()).split() if tips else []
        commits = [*(commit for commit in older if commit not in change.commits), *change.commits]
        if len(commits) > MOST_COMMITS:
            raise TooLarge
        facts = {
            "kind": change.kind,
            "tree": change.tree,
            "head": change.head,
            "base": change.base,
            "start": change.start,
            "commits": change.commits,
            "files": [self._redactor.text(file.path) for file in change.files],
            "uncommitted_on": change.uncommitted_on,
            "ref": change.ref and self._name(change.ref),
            "tags": change.tags,
            "extends": change.extends,
            "upstream": change.upstream,
            "is_base_private": change.is_base_private,
        }
        return {
            "change": facts,
            "commits": list(map(self._commit, commits)),
            "edits": self._edits(change.head, change.tree),
            "tags": [{"id": tag, "text": self._text("tag", tag)} for tag in change.tags],
            "altered": self._altered,
            "lifelike": sorted(self._lifelike, key=str),
        }

    def _commit(self, commit: str) -> Json:
        text = self._text("commit", commit)
        parents = re.findall(r"^parent (\w+)$", text.partition("\n\n")[0], re.M)
        return {"id": commit, "text": text, "edits": self._edits(parents[0] if parents else None, commit)}

    def _text(self, kind: str, oid: str) -> str:
        header, gap, message = self._repo.run("cat-file", kind, oid).partition(b"\n\n")
        # The header holds names: the author's, and a tag's own.
        header = self._noted(None, header, self._faker.replace(header))
        return to_text(header + gap + self._noted(None, message, self._faker.replace(message)))

    def _name(self, name: str) -> str:
        return to_text(self._faker.replace(to_bytes(name)))

    def _edits(self, old: str | None, new: str) -> list[Json]:
        files = self._repo.diff(old or self._repo.empty_tree(), new)
        moved = {file.old_oid: file.path for file in files if file.old_mode != ABSENT}
        written = [file for file in files if file.new_mode not in (ABSENT, SUBMODULE) and file.new_oid not in moved]
        self._files += len(written)
        oids = "".join(f"{file.new_oid}\n" for file in written if self._files <= MOST_FILES).encode()
        sizes = self._repo.text("cat-file", "--batch-check=%(objectsize)", stdin=oids).split() if oids else []
        self._bytes += sum(int(size) for size in sizes if size.isdigit())
        if self._files > MOST_FILES or self._bytes > MOST_BYTES:
            raise TooLarge
        pieces = {file.path: self._pieces(file) for file in written}
        sources = {file.path: self._name(moved[file.new_oid]) for file in files if file.new_oid in moved}
        return [
            {"path": self._name(file.path), "mode": file.new_mode}
            | ({"pieces": pieces[file.path]} if file.path in pieces else {})
            | ({"commit": file.new_oid} if file.new_mode == SUBMODULE else {"from": sources.get(file.path)})
            for file in files
        ]

    def _pieces(self, file: FileChange) -> list[str | list[int]]:
        old = b"" if file.old_mode in (ABSENT, SUBMODULE) else self._repo.run("cat-file", "blob", file.old_oid)
        new = self._repo.run("cat-file", "blob", file.new_oid)
        if archives.is_archive(new) and self._may_hide_a_secret(new):
            # No fake can be put inside an archive. A replay carries its findings over instead.
            self._altered = True
            return ["[verify-gate: an archive that may hold a secret is left out]"]
        old_lines = old.split(b"\n")
        known = {line: number for number, line in reversed(list(enumerate(old_lines)))} if old else {}

        def is_inherited(start: int, end: int) -> bool:
            stop = new.find(b"\n", end)
            lines = new[new.rfind(b"\n", 0, start) + 1 : stop if stop >= 0 else None].split(b"\n")
            return all(line in known for line in lines)

        faked = self._faker.replace(new, is_inherited)
        if self._is_env_file(file.path):  # Any value there may be a secret, whatever it looks like.
            rows = zip(new.split(b"\n"), faked.split(b"\n"), strict=True)
            faked = b"\n".join(fake if row in known or fake != row else self._env_line(row) for row, fake in rows)
        return list(_delta(old_lines, known, self._noted(file.path, new, faked).split(b"\n")))

    def _may_hide_a_secret(self, archive: bytes) -> bool:
        gaps: list[str] = []
        windows = blobs.member_windows(self._unpacker.members(archive, gaps))
        return any(gaps or self._redactor.spans(window.data) for window in windows) or bool(gaps)

    def _env_line(self, line: bytes) -> bytes:
        name = re.match(rb"\s*(?:export\s+)?[A-Za-z_][\w.-]{0,60}\s*=(?!=*\s*$)|\s*#?", line)
        assert name is not None
        return name[0] + self._faker.scrambled(line[name.end() :])

    def _noted(self, path: str | None, content: bytes, faked: bytes) -> bytes:
        if faked != content:
            self._altered = True
            seen = (each for window in blobs.windows_of(faked) for each in self._detector.sightings(path, window))
            if any(isinstance(each, Secret) and each.blocks for each in seen):
                self._lifelike.add(path)
        return faked


def _lasting_tip(repo: Repository) -> str | None:
    """The branch that every clone is taken to keep."""
    if default := default_branch(repo, repo.remotes()):
        return default[1]
    return next(filter(None, (repo.resolve(f"refs/heads/{name}") for name in USUAL_DEFAULTS)), None)


def _delta(old_lines: list[bytes], known: dict[bytes, int], lines: list[bytes]) -> Iterator[str | list[int]]:
    """New lines as text, and runs of old ones as their first number and their count."""
    run: list[int] = []
    for line in lines:
        if run and old_lines[sum(run) : sum(run) + 1] == [line]:
            run[1] += 1
            continue
        yield from [run] * bool(run)
        run = [known[line], 1] if line in known else []
        if not run:
            yield to_text(line)
    yield from [run] * bool(run)

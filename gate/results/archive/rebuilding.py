"""A stored run's change, made again from its capsule or its patch. New objects go to the caller's scratch space."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.change import ABSENT, SUBMODULE, Change
from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.run import Run
from gate.core.text import load_json
from gate.repo.snapshot import PLAIN_INDEX
from gate.repo.trees import compose
from gate.results.archive import capsule
from gate.results.archive.manifest import PATCH
from gate.system.git import Repository, TreeEntry

_OID = regex(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Rebuilt(NamedTuple):
    change: Change
    altered: bool = False
    lifelike: tuple[str | None, ...] = ()
    """The paths in which a fake is still taken for a secret. None stands for messages."""


def rebuild(repo: Repository, run: Run, folder: Path, temp: Path) -> Rebuilt:
    if run.tree is None:
        raise CannotVerify(f"Run {run.id} never established a change, so there is none to replay.", "Pick another.")
    file = folder / capsule.FILE_NAME
    try:
        data = load_json(file.read_bytes()) if file.exists() else {"version": capsule.VERSION, "absent": ""}
        if data["version"] != capsule.VERSION:
            raise CannotVerify(f"A newer gate wrote {file}.", "Upgrade verify-gate.")
        builder = _Rebuilder(repo, temp)
        rebuilt = (
            builder.from_patch(run, folder, str(data["absent"])) if "absent" in data else builder.from_capsule(data)
        )
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise CannotVerify(f"{file} is damaged ({error!r}).", "See `verify-gate archive verify`.") from error
    if not rebuilt.altered and rebuilt.change.tree != run.tree:
        raise CannotVerify(f"The rebuilt tree is not that of run {run.id}.", "See `verify-gate archive verify`.")
    return rebuilt


class _Rebuilder:
    def __init__(self, repo: Repository, temp: Path) -> None:
        self._repo = repo
        self._temp = temp
        self._now: dict[str, str] = {}
        """Each stored object's id here, which differs where a fake stands in it."""

    def from_capsule(self, data: dict[str, Any]) -> Rebuilt:
        for commit in data["commits"]:
            parents = re.findall(r"^parent (\w+)$", commit["text"].partition("\n\n")[0], re.M)
            tree = self._tree(self._id(parents[0]) if parents else None, commit["edits"])
            self._write("commit", commit, lambda kind, oid, tree=tree: tree if kind == "tree" else self._id(oid))
        for tag in reversed(data["tags"]):
            self._write("tag", tag, lambda _, oid: self._id(oid))
        facts = data["change"]
        head, base, extends = (facts[name] and self._id(facts[name]) for name in ("head", "base", "extends"))
        start, tree, paths = self._id(facts["start"]), self._tree(head, data["edits"]), set(facts["files"])
        differing = self._repo.diff(start, tree)
        is_by_path = paths <= {file.path for file in differing}  # Unless a path itself held a secret.
        files = tuple(file for file in differing if file.path in paths or not is_by_path)
        parents_to_be = None if facts["uncommitted_on"] is None else tuple(map(self._id, facts["uncommitted_on"]))
        change = Change(facts["kind"], tree, head, base, start, tuple(map(self._id, facts["commits"])), files)
        tags = tuple(map(self._id, facts["tags"]))
        change = replace(change, uncommitted_on=parents_to_be, ref=facts["ref"], tags=tags, extends=extends)
        change = replace(change, is_base_private=facts.get("is_base_private") is True)
        change = replace(change, upstream=facts.get("upstream") and self._id(facts["upstream"]))
        return Rebuilt(change, bool(data["altered"]), tuple(data["lifelike"]))

    def from_patch(self, run: Run, folder: Path, why_absent: str) -> Rebuilt:
        """A pass keeps no capsule. Its tree is usually still here, and else its patch gives it."""
        repo, start = self._repo, self._id(run.diff_start or "")
        tree = run.tree if _OID.fullmatch(run.tree or "") and repo.resolve(run.tree or "", "tree") else None
        if tree is None:
            env = {"GIT_INDEX_FILE": str(self._temp / "replay-index")}
            repo.run(*PLAIN_INDEX, "read-tree", start, env=env)
            patch = (folder / PATCH).read_bytes() if (folder / PATCH).exists() else b""
            try:
                repo.run(
                    *PLAIN_INDEX, "apply", "--cached", "--allow-empty", "--whitespace=nowarn", stdin=patch, env=env
                )
                tree = repo.text(*PLAIN_INDEX, "write-tree", env=env)
            except CannotVerify:
                tree = None
        if tree is None or tree != run.tree:
            why = why_absent or "its patch leaves out binary files and whatever looks like a secret"
            raise CannotVerify(f"The tree of run {run.id} is gone, and {why}.", "Fetch its branch, if it still exists.")
        on = () if start == repo.empty_tree() else (start,)
        base, files = run.base and self._id(run.base), tuple(repo.diff(start, tree))
        return Rebuilt(Change("worktree", tree, on[0] if on else None, base, start, (), files, on))

    def _id(self, oid: str) -> str:
        if oid not in self._now:
            if not _OID.fullmatch(oid):
                raise ValueError("an id is malformed")
            if self._repo.resolve(oid, "object") is None:
                next_step = "Fetch the default branch with its history: `git fetch --unshallow`."
                raise CannotVerify(f"This clone lacks {oid[:12]}, on which the change builds.", next_step, "no-base")
            self._now[oid] = oid
        return self._now[oid]

    def _write(self, kind: str, stored: dict[str, Any], link: Any) -> None:
        header, gap, message = stored["text"].partition("\n\n")
        header = re.sub(r"(?m)^(tree|parent|object) (\w+)$", lambda m: f"{m[1]} {link(m[1], m[2])}", header)
        content = os.fsencode(header + gap + message)
        self._now[stored["id"]] = self._repo.text("hash-object", "-w", "-t", kind, "--stdin", stdin=content)

    def _tree(self, parent: str | None, edits: list[dict[str, Any]]) -> str:
        repo = self._repo
        tree = repo.text("rev-parse", f"{parent}^{{tree}}") if parent else repo.empty_tree()
        old = repo.entries(tree)
        return compose(repo, tree, {edit["path"]: self._entry(edit, old) for edit in edits}, self._temp)

    def _entry(self, edit: dict[str, Any], old: dict[str, TreeEntry]) -> TreeEntry | None:
        mode = edit["mode"]
        if mode == ABSENT:
            return None
        if not re.fullmatch(r"[0-7]{6}", mode) or "\0" in edit["path"]:
            raise ValueError("an entry is malformed")
        if mode == SUBMODULE:
            return TreeEntry(mode, edit["commit"] if _OID.fullmatch(edit["commit"]) else "")
        if "pieces" not in edit:
            return TreeEntry(mode, old[edit["from"]].oid)
        copies = any(isinstance(piece, list) for piece in edit["pieces"])
        old_lines = self._repo.run("cat-file", "blob", old[edit["path"]].oid).split(b"\n") if copies else []
        lines: list[bytes] = []
        size = 0
        for piece in edit["pieces"]:
            part = (
                [piece.encode(errors="surrogateescape")] if isinstance(piece, str) else old_lines[piece[0] : sum(piece)]
            )
            lines += part
            if (size := size + sum(map(len, part)) + len(part)) > 2 * capsule.MOST_BYTES:
                raise ValueError("a file is too large")
        content = b"\n".join(lines)
        return TreeEntry(mode, self._repo.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content))

"""Findings in words. A value goes into a finding's id, as a hash, and nowhere else."""

import shlex
from collections.abc import Sequence

from gate.core.change import Change
from gate.core.findings import Finding
from gate.core.words import count
from gate.secrets.additions import MOST_SECRETS, Addition
from gate.secrets.detector import Secret
from gate.secrets.history import Revision
from gate.secrets.matching import to_text
from gate.secrets.removal import history_step
from gate.system.git import Repository

_IF_HARMLESS = "If it is no real credential, a person can record that with `verify-gate waive`."
_EXCLUDE = "list it under `secrets.exclude` in the base's policy"


class Wording:
    def __init__(self, repo: Repository, change: Change, reported: Sequence[Addition] = ()) -> None:
        self._repo = repo
        self._change = change
        self._reported = reported
        self._steps: dict[bool, str] = {}

    def secret(self, addition: Addition, secret: Secret) -> Finding:
        revision = addition.revision
        message = f"{secret.kind} {self._where(revision)}."
        if secret.member is not None:
            message += f"\nIt is packed, at line {addition.line} of {secret.member or 'the content'}."
        if addition.comment:
            message += "\nThe same change adds its allow-list comment. Only one that the base already has counts."
        if secret.blocks:
            rule = "secret-allowlisted" if addition.comment else "secret"
            next_step = f"Rotate it, and {self._removal(revision, True)} {_IF_HARMLESS}"
        else:
            rule, message = "possible-secret", f"Possible secret: {message}"
            next_step = f"If it is real, rotate it, and {self._removal(revision, False)}"
        line = addition.line if revision.path and secret.member is None else None
        return Finding.of(rule, message, next_step, path=revision.path, line=line, content=secret.value)

    def in_name(self, addition: Addition) -> Finding:
        revision, secret = addition.revision, addition.secret
        assert secret is not None
        message = f"{secret.kind} in the name of a file {self._where(revision)}."
        removal = "rename or delete the file."
        if revision.commit:
            removal += f" Stage that, and {history_step(self._repo, self._change, [revision])}"
        next_step = f"Rotate it, and {removal} {_IF_HARMLESS}"
        return Finding.of("secret", message, next_step, path=revision.path, content=secret.value)

    def in_ref_name(self, secret: Secret) -> Finding:
        message = f"{secret.kind} in the name of the branch or tag that is pushed."
        next_step = f"Rotate it, and push under another name: `git push REMOTE HEAD:NAME`. {_IF_HARMLESS}"
        return Finding.of("secret", message, next_step, content=secret.value)

    def partly_read(self, revision: Revision, why: str) -> Finding:
        return Finding.of(
            "archive-not-scanned",
            f"An archive {self._where(revision)} was not scanned in full: {why}.",
            f"Check that it holds no credential, or {_EXCLUDE}.",
            path=revision.path,
            content=revision.oid,
        )

    def comment(self, addition: Addition, covered: bytes) -> Finding:
        return Finding.of(
            "possible-secret",
            f"Allow-list comment {self._where(addition.revision)}.\nOnce merged, it hides any secret on this line.",
            "Remove the comment, unless the line will never hold a real credential.",
            path=addition.revision.path,
            line=addition.line,
            content=to_text(covered),
        )

    def too_large(self, revision: Revision, size: int, limit_mb: float) -> Finding:
        return Finding.of(
            "not-scanned",
            f"A file of {size / 1e6:,.1f} MB {self._where(revision)} is over the limit of {limit_mb:g} MB.",
            f"Take it out of the change, raise `secrets.max_file_mb`, or {_EXCLUDE}.",
            path=revision.path,
            content=revision.oid,
        )

    def too_many(self, path: str | None) -> Finding:
        message = f"The scan stopped here, after {MOST_SECRETS:,} credentials."
        return Finding.of("not-scanned", message, f"If the file is test data, {_EXCLUDE}.", path=path)

    def more_warnings(self, number: int) -> Finding:
        message = f"At least {count(number, 'more possible secret')}, not listed."
        return Finding.of("possible-secret", message, f"If a file is test data, {_EXCLUDE}.", content="more")

    def _where(self, revision: Revision) -> str:
        if revision.commit is None:
            return "in the uncommitted changes"
        if revision.path:
            return f"added in commit {revision.commit[:10]}"
        return f"in the message of {'tag' if revision.commit in self._change.tags else 'commit'} {revision.commit[:10]}"

    def _removal(self, revision: Revision, blocks: bool) -> str:
        if revision.commit is None:
            again = ", and stage it again" if self._change.kind == "index" else ""
            return f"take it out of the file{again}: read it from the environment instead."
        if revision.commit in self._change.tags:
            name = (self._change.ref or "NAME").removeprefix("refs/tags/")
            command = shlex.join(["git", "tag", "--force", "-m", name, name, self._change.head or "HEAD"])
            return f"make the tag again: `{command}`."
        if blocks not in self._steps:
            guilty = [each.revision for each in self._reported if each.secret and (each.secret.blocks or not blocks)]
            in_commits = [each for each in guilty if each.commit and each.commit not in self._change.tags]
            self._steps[blocks] = history_step(self._repo, self._change, in_commits)
        return self._steps[blocks]

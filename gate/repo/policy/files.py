"""The files that set the gate's rules, and a change's edits to them."""

from dataclasses import dataclass
from pathlib import Path

from gate.core.change import Change
from gate.core.digest import digest
from gate.core.errors import UsageError
from gate.core.findings import finding_id
from gate.core.policy import POLICY_FILE, Policy
from gate.core.policy_parser import parse_policy, policy_table
from gate.core.schema import MAX_TOML_BYTES, Table
from gate.system.git import Repository

USUAL_FILES = (POLICY_FILE, "pyproject.toml")


@dataclass(frozen=True)
class PolicyFile:
    path: str
    content: bytes | None
    """None where there is no such file."""

    def table(self) -> Table | None:
        return None if self.content is None else policy_table(self.content, self.path)

    def policy(self) -> Policy | None:
        table = self.table()
        return None if table is None else parse_policy(table, self.path)

    def settings_digest(self) -> str:
        """The same for files that differ only in comments and layout, or in the rest of a pyproject.toml."""
        try:
            return digest(self.table())
        except UsageError:
            return digest(self.content)

    def waiver_id(self) -> str:
        """The id of the `policy-changed` finding that brings in this content. Waiving it adopts the policy."""
        return finding_id("policy-changed", self.path, self.settings_digest())


def read_from_disk(file: Path, name: str) -> PolicyFile:
    try:
        with file.open("rb") as stream:
            return PolicyFile(name, stream.read(MAX_TOML_BYTES + 1))
    except OSError as error:
        raise UsageError(f"Cannot read the policy {name}: {error.strerror}.", "Check its path.") from error


def edited_policies(repo: Repository, change: Change, paths: tuple[str, ...]) -> list[PolicyFile]:
    """The subject's version of each policy file that the change touches."""
    # A file system that ignores case would read .Verify-Gate.toml as the policy.
    folded = {path.casefold() for path in paths}
    edited = []
    for file in change.files:
        if file.path.casefold() in folded:
            old, new = (PolicyFile(file.path, repo.read_file(tree, file.path)) for tree in (change.before, change.tree))
            if not file.path.endswith("pyproject.toml") or old.settings_digest() != new.settings_digest():
                edited.append(new)
    return edited

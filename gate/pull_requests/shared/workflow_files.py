"""Writing the bots' workflows into a repository."""

import re
from pathlib import Path

from gate.core.errors import UsageError
from gate.core.text import load_json
from gate.system.files import write_atomically
from gate.system.templates import template

WORKFLOWS = ("review", "qa")
_FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")
_USES = re.compile(r"((?:https?://[\w.:-]+/)?[\w.-]+/[\w.-]+)@([\w./-]+)", re.ASCII)


def write_workflow(root: Path, name: str, uses: str | None) -> str:
    """Says what it did. It never overwrites."""
    # Gitea and Forgejo read only the first of these that exists.
    folder = next((folder for folder in _FOLDERS if (root / folder).is_dir()), _FOLDERS[-1])
    path = f"{folder}/verify-gate-{name}.yml"
    if (root / path).exists():
        return f"{path} exists, and is left as it is."
    text = template(f"workflows/{name}.yml")
    next_step = "replace OWNER and REF in it, add"
    if uses := uses or _installed_from():
        if not (found := _USES.fullmatch(uses)):
            raise UsageError(f"`{uses}` does not say where the actions are.", "Write it as OWNER/NAME@REF.")
        text = re.sub(r"OWNER/verify-gate(/actions/\w+)@REF", rf"{found[1]}\1@{found[2]}", text)
        text, next_step = text.replace("Replace OWNER and REF. ", ""), "add"
    write_atomically(root / path, text.encode())
    return f"Wrote {path}. Next: {next_step} the secret LLM_API_KEY if you want a model, and commit it as a person."


def _installed_from() -> str | None:
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        origin = load_json(distribution("verify-gate").read_text("direct_url.json") or "{}")
        found = re.search(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin["url"])
        return found and f"{found[1]}@{origin['vcs_info']['commit_id']}"
    except (PackageNotFoundError, KeyError, ValueError):
        return None

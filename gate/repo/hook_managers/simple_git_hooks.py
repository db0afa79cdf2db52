"""simple-git-hooks. It copies each command of its table into a git hook, and deletes every other hook."""

import os
import re
from pathlib import Path

from gate.core.errors import UsageError
from gate.core.regex import regex
from gate.repo.hook_managers.manager import SCRIPT_NAME, Manager

_SCRIPT = f".simple-git-hooks/{SCRIPT_NAME}"
# The hook outlasts a checkout of a branch that lacks the script. Sourced, the script hands git's input on.
_CALL = f"[ ! -f {_SCRIPT} ] || . {_SCRIPT}"
_ENTRY = f'"pre-push": "{_CALL}"'
# In the order in which it looks for them.
_CONFIGS = (
    *(f"{dot}simple-git-hooks.{suffix}" for dot in (".", "") for suffix in ("cjs", "js", "mjs")),
    ".simple-git-hooks.json",
    "simple-git-hooks.json",
)
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`)"""
_ENTRIES = rf"""\{{(?P<entries>(?://.*|{_STRING}|[^{{}}"'`])*+)\}}"""
_IN_MANIFEST = regex(rf'"simple-git-hooks"\s*:\s*{_ENTRIES}')
_IN_JSON = regex(rf"\A\ufeff?\s*{_ENTRIES}")
_IN_SCRIPT = regex(rf"^(?:export default|module\.exports\s*=)\s*{_ENTRIES}", re.M)
_COMMAND_START = regex(r"""["']pre-push["']\s*:\s*["'`]""")
_COMMENT_LINE = regex(r"^\s*//.*", re.M)


class SimpleGitHooks(Manager):
    name = "simple-git-hooks"

    def calls_gate(self, text: str) -> bool:
        return _CALL in _COMMENT_LINE.sub("", text)

    def with_gate(self, text: str) -> str:
        table = self._table(text)
        # A table that is spread into this one may have a pre-push command, which one of the two would replace.
        if table is None or "..." in re.sub(_STRING, "", table["entries"]):
            raise self._by_hand()
        entries, start = table["entries"], table.start("entries")

        if command := _COMMAND_START.search(entries):
            at = start + command.end()
            edited = f"{text[:at]}{_CALL}; {text[at:]}"
        elif re.search(r"""["']pre-push["']\s*:""", entries):
            raise self._by_hand()
        elif entries.strip():
            gap = entries.removesuffix(entries.lstrip())
            edited = f"{text[:start]}{gap}{_ENTRY},{text[start:]}"
        else:
            edited = f"{text[:start]}{_ENTRY}{text[start:]}"
        if not self.calls_gate(edited):
            raise self._by_hand()
        return edited

    def without_gate(self, text: str) -> str:
        call = re.escape(_CALL)
        entry = rf"""\s*["']pre-push["']\s*:\s*["'`]{call}["'`]"""
        return re.sub(rf"{call}; |{entry},|,?{entry}", "", text)

    def _table(self, text: str) -> re.Match[str] | None:
        if self.config.name == "package.json":
            return _IN_MANIFEST.search(text)
        return (_IN_JSON if self.config.suffix == ".json" else _IN_SCRIPT).search(text)

    def _by_hand(self) -> UsageError:
        return UsageError(
            f"simple-git-hooks deletes any hook that {self.config.name} lacks, and the gate cannot safely edit that.",
            f"Add `{_ENTRY}` to its table, with any command of your own after a `;`. Then install again.",
        )


def find_simple_git_hooks(root: Path, hooks: Path) -> SimpleGitHooks | None:
    """`hooks` is the folder in which git looks for them."""
    hook = hooks / "pre-push"
    is_active = os.access(hook, os.X_OK) and _CALL.encode() in hook.read_bytes()
    for name in _CONFIGS:
        if (root / name).is_file():
            return SimpleGitHooks(root / name, root / _SCRIPT, is_active=is_active)
    manager = SimpleGitHooks(root / "package.json", root / _SCRIPT, is_active=is_active)
    return manager if _IN_MANIFEST.search(manager.text()) else None

"""lefthook. The gate is one of its `scripts`, since it skips `commands` and `jobs` when HEAD has nothing to push."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import yaml

from gate.core.errors import UsageError
from gate.core.regex import regex
from gate.repo.hook_managers import yaml_text
from gate.repo.hook_managers.manager import SCRIPT_NAME, Manager

_NAMES = ("lefthook", ".lefthook", ".config/lefthook")
_SUFFIXES = (".yml", ".yaml", ".json", ".jsonc", ".toml")
_KEYS = ("pre-push", "scripts", SCRIPT_NAME)
_ENTRY = {"runner": "sh", "use_stdin": True}
_TOML_ENTRY = f'\n[pre-push.scripts."{SCRIPT_NAME}"]\nrunner = "sh"\nuse_stdin = true\n'
_JSON_COMMENT = regex(r'("(?:[^"\\\n]|\\.)*")|//[^\r\n]*|/\*.*?\*/|\t', re.S)


class Lefthook(Manager):
    name = "lefthook"

    def __init__(self, root: Path, config: Path, *, is_active: bool) -> None:
        super().__init__(config, root, is_active=is_active)
        folder = Path(os.path.normpath(root / str(self._settings(self.text()).get("source_dir") or ".lefthook")))
        if not folder.is_relative_to(root):
            raise UsageError(f"`source_dir` in {config.name} leads out of the repository.", "Name a folder in it.")
        self.script = folder / "pre-push" / SCRIPT_NAME

    def calls_gate(self, text: str) -> bool:
        entry = _table_at(self._settings(text), _KEYS)
        return entry.get("use_stdin") is True  # Without git's input, the gate would see nothing leave.

    def caveats(self) -> list[str]:
        settings = self._settings(self.text())
        conditions = [key for key in ("skip", "only") if _table_at(settings, _KEYS[:1]).get(key)]
        conditions += [key for key in ("skip", "only") if _table_at(settings, _KEYS).get(key)]
        return [f"`{key}` under pre-push in {self.config.name} also skips the gate." for key in conditions]

    def with_gate(self, text: str) -> str:
        if self.config.suffix == ".toml":
            edited = text + _TOML_ENTRY.replace("\n", yaml_text.line_end(text))
        else:
            edited = yaml_text.with_entry(text, self._as_yaml(text), _KEYS, _ENTRY)
        by_hand = f"Under `pre-push`, add a script `{SCRIPT_NAME}` with `runner: sh` and `use_stdin: true`"
        self._require_only_difference(edited, text, f"{by_hand}, then install again.")
        return edited

    def without_gate(self, text: str) -> str:
        if self.config.suffix == ".toml":
            edited = text.replace(_TOML_ENTRY.replace("\n", yaml_text.line_end(text)), "")
        else:
            edited = yaml_text.without_entry(text, self._as_yaml(text), _KEYS)
        self._require_only_difference(text, edited, f"Take `{SCRIPT_NAME}` out of it, then uninstall again.")
        return edited

    def _require_only_difference(self, with_gate: str, without: str, next_step: str) -> None:
        """The text is edited, to keep comments and layout. Anchors and inline tables can make that go wrong."""
        try:
            is_right = self.calls_gate(with_gate) and not self.calls_gate(without)
            is_right = is_right and _others(self._settings(with_gate)) == _others(self._settings(without))
        except UsageError:
            is_right = False
        if not is_right:
            raise UsageError(f"The gate cannot safely edit {self.config.name}, and left it as it was.", next_step)

    def _settings(self, text: str) -> dict[str, Any]:
        try:
            if self.config.suffix == ".toml":
                return tomllib.loads(text.removeprefix("\ufeff"))
            settings = yaml.safe_load(self._as_yaml(text))
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            raise UsageError(f"{self.config.name} cannot be read: {error}", "Correct it.") from None
        if not isinstance(settings, dict | None):
            raise UsageError(f"{self.config.name} does not hold a table of settings.", "Correct it.")
        return settings or {}

    def _as_yaml(self, text: str) -> str:
        """JSON is YAML once its tabs and comments are blanked. Every position stays the same."""
        if self.config.suffix not in (".json", ".jsonc"):
            return text
        return _JSON_COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)


def find_lefthook(root: Path, hooks: Path) -> Lefthook | None:
    """`hooks` is the folder in which git looks for them."""
    hook = hooks / "pre-push"
    is_active = os.access(hook, os.X_OK) and b"call_lefthook" in hook.read_bytes()
    for name in _NAMES:
        for suffix in _SUFFIXES:
            if (root / f"{name}{suffix}").is_file():
                return Lefthook(root, root / f"{name}{suffix}", is_active=is_active)
    return None


def _table_at(settings: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    for key in keys:
        inner = settings.get(key)
        settings = inner if isinstance(inner, dict) else {}
    return settings


def _others(settings: dict[str, Any]) -> dict[str, Any]:
    """All but the gate's entry. The tables on the way to it are copied, since an alias may share them."""
    others = dict(settings)
    hook = others["pre-push"] = dict(_table_at(settings, _KEYS[:1]))
    scripts = hook["scripts"] = dict(_table_at(settings, _KEYS[:2]))
    scripts.pop(SCRIPT_NAME, None)
    return others

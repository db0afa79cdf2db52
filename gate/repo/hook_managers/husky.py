"""husky. Version 9 has git call `.husky/_/NAME`, which it rewrites, and version 8 `.husky/NAME` itself."""

import re
from contextlib import suppress
from pathlib import Path

from gate.core.regex import regex
from gate.core.text import load_json
from gate.repo.hook_managers.manager import SCRIPT_NAME, Manager

# It is sourced, so that it can hand git's input on to the team's own commands.
_CALL = f'. "$(dirname -- "$0")/{SCRIPT_NAME}"\n'
_CALL_LINE = regex(rf"^[ \t]*\. .*/{re.escape(SCRIPT_NAME)}\"?[ \t\r]*$\n?", re.M)
_SHEBANG = "#!/usr/bin/env sh\n"
_VERSION_8_HEADER = f'{_SHEBANG}. "$(dirname -- "$0")/_/husky.sh"\n'
# Version 8's helper starts the hook a second time, so whatever stands before it runs twice.
_HEADER = regex(r"(?s:.*?)^(?:\.|source) .*husky\.sh.*\n|#!.*\n|", re.M)
_OTHER_LANGUAGE = regex(r"#!(?!.*\b(?:ba|da|z|k)?sh\b)")
_SET_UP_COMMAND = regex(r"(?<![\w./-])husky(?![\w/.-])(?: +(install|init)\b)?(?: +([\w.][\w./-]*))?")


class Husky(Manager):
    name = "husky"

    def __init__(self, folder: Path, *, is_active: bool, is_version_8: bool) -> None:
        super().__init__(folder / "pre-push", folder / SCRIPT_NAME, is_active=is_active)
        self._is_version_8 = is_version_8

    def calls_gate(self, text: str) -> bool:
        return bool(_CALL_LINE.search(text))

    def with_gate(self, text: str) -> str:
        """The call comes first, since the team's commands may end in `exit` or `exec`."""
        text = text.removeprefix("\ufeff")
        if not text.strip():
            text = _VERSION_8_HEADER if self._is_version_8 else _SHEBANG
        if not text.endswith("\n"):
            text += "\n"
        header = _HEADER.match(text)
        assert header is not None
        return header[0] + _CALL + text[header.end() :]

    def without_gate(self, text: str) -> str | None:
        text = _CALL_LINE.sub("", text)
        return None if text in (_SHEBANG, _VERSION_8_HEADER) else text


def find_husky(root: Path, hooks: Path) -> Husky | None:
    """`hooks` is the folder in which git looks for them."""
    if hooks.name == "_" and (hooks / "h").is_file():
        husky: Husky | None = Husky(hooks.parent, is_active=True, is_version_8=False)
    elif (hooks / "_/husky.sh").is_file():
        husky = Husky(hooks, is_active=True, is_version_8=True)
    else:
        husky = _not_yet_set_up(root)
    if husky is None or not husky.config.resolve().is_relative_to(root):
        return None
    return None if _OTHER_LANGUAGE.match(husky.text()) else husky


def _not_yet_set_up(root: Path) -> Husky | None:
    """The next `npm install` will set it up."""
    for manifest in (root / "package.json", *sorted(root.glob("*/package.json"))):
        with suppress(OSError, ValueError, AttributeError):
            scripts = load_json(manifest.read_bytes()).get("scripts", {})
            script = " ; ".join(str(scripts.get(name, "")) for name in ("prepare", "postinstall"))
            if command := _SET_UP_COMMAND.search(script):
                return Husky(root / (command[2] or ".husky"), is_active=False, is_version_8=command[1] == "install")
            if ".husky/" in script and (manifest.parent / ".husky").is_dir():  # As `node .husky/install.mjs`.
                return Husky(manifest.parent / ".husky", is_active=False, is_version_8=False)
    return None

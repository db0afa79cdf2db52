"""What a package.json says about its tests."""

import re
from dataclasses import dataclass
from typing import Any

from gate.core.regex import regex
from gate.core.text import load_json

_DOES_NOTHING = regex(r"""(?:\s*(?:echo\b(?:"[^"]*"|'[^']*'|[^;&|"'])*+|exit\b\s*\d*|true|:)\s*(?:&&|\|\||;|$))*+""")
_DELEGATES = regex(
    r"\b(?:turbo|lerna|nx|workspaces)\b|\b(?:p?npm|bun)\b[^;&|]* (?:-r|-ws?|--recursive|--filter|--workspace)\b"
)
_OTHER_SCRIPT = regex(
    r"(?<![^\s;&|(])(?:npm run(?:-script)?|npm(?= test)|(?:yarn|pnpm)(?: run)?|bun run)"
    r"(?: -s| --silent)? ([\w:.-]+)([^;&|()]*)"
)
_DEEPEST = 5
DEPENDENCY_TABLES = ("dependencies", "devDependencies", "optionalDependencies")
_INSTALL_FIELDS = ("name", "bin", "peerDependencies", "workspaces", "overrides", "resolutions", "pnpm", "allowScripts")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")


@dataclass(frozen=True)
class Package:
    fields: dict[str, Any]
    is_broken: bool = False

    @classmethod
    def parse(cls, content: bytes | None) -> "Package":
        try:
            fields = load_json(content or b"{}")
        except ValueError:
            return cls({}, is_broken=True)
        return cls(fields) if isinstance(fields, dict) else cls({}, is_broken=True)

    def table(self, name: str) -> dict[str, str]:
        table = self.fields.get(name)
        return {key: text for key, text in table.items() if isinstance(text, str)} if isinstance(table, dict) else {}

    @property
    def version(self) -> str:
        return str(self.fields.get("version"))

    @property
    def dependencies(self) -> dict[str, str]:
        """The range of each package that an install brings."""
        return {name: wanted for table in DEPENDENCY_TABLES for name, wanted in self.table(table).items()}

    @property
    def required(self) -> set[str]:
        return self.dependencies.keys() - self.table("optionalDependencies").keys()

    @property
    def install_settings(self) -> object:
        """All in it that decides what an install does."""
        scripts = self.table("scripts")
        return self.dependencies, list(map(self.fields.get, _INSTALL_FIELDS)), list(map(scripts.get, _INSTALL_SCRIPTS))

    @property
    def has_tests(self) -> bool:
        """A broken file counts, or breaking it would be a way to lose the suite."""
        return self.is_broken or not _DOES_NOTHING.fullmatch(self.table("scripts").get("test", "").strip())

    @property
    def delegates(self) -> bool:
        script = self.script()
        return bool(_DELEGATES.search(script)) and not re.search(
            r"\b(?:jest|vitest|mocha|bun test)\b| --test\b", script
        )

    def script(self, name: str = "test", arguments: str = "", depth: int = 0) -> str:
        """What `npm run` would do, as one shell command, with the scripts that it calls written out."""
        scripts = self.table("scripts")

        def written_out(call: re.Match[str]) -> str:
            options, _, passed = f"{call[2]} ".partition(" -- ")
            is_plain = options.strip() in ("", "-s", "--silent") and not call.string[: call.start()].count('"') % 2
            starts_command = call.string[: call.start()].rstrip()[-1:] in ("", *";&|(")
            if call[1] not in scripts or depth >= _DEEPEST or not (is_plain and starts_command):
                return call[0]
            return f"( {self.script(call[1], passed, depth + 1)} ) "

        steps = (scripts.get(f"pre{name}"), f"{scripts.get(name, '')} {arguments}".strip(), scripts.get(f"post{name}"))
        commands = [_OTHER_SCRIPT.sub(written_out, step).strip() for step in steps if step]
        return commands[0] if len(commands) == 1 else " && ".join(f"( {command} )" for command in commands)

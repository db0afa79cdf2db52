"""JavaScript's linters, and TypeScript's type checker."""

from collections.abc import Iterable

from gate.core.text import load_json
from gate.projects.linters import Linter, Problem, reader

_ERROR = 2


def _read_eslint(output: str) -> Iterable[Problem]:
    try:
        files = load_json(next((row for row in output.splitlines() if row.startswith("[{")), "[]"))
        return [
            Problem(file["filePath"], message.get("line", 1), f"{message['message']} ({message['ruleId']})")
            for file in files
            for message in file["messages"]
            if message["severity"] == _ERROR
        ]
    except (ValueError, LookupError, TypeError):
        return []


LINTERS = (
    Linter(
        "eslint",
        {"eslint.config.*": "", ".eslintrc*": "", ".eslintignore": "", "package.json": "eslintConfig"},
        r"""(?<=[/*])\s*eslint(?:-disable[\w-]*|(?=\s+["']?[\w@/-]+["']?\s*:))""",
        ("eslint", "--format=json", "."),
        _read_eslint,
    ),
    Linter(
        "biome",
        {"biome.json": "", "biome.jsonc": ""},
        r"(?<=[/*])\s*biome-ignore[\w-]*",
        ("biome", "lint", "--reporter=github", "--max-diagnostics=none", "."),
        reader(r"^::error .*?file=(?P<file>[^,]+),line=(?P<line>\d{1,9}).*?::(?P<message>.+)"),
    ),
    Linter(
        "tsc",
        {"tsconfig.json": "", "tsconfig.*.json": ""},
        r"@ts-(?:ignore|nocheck|expect-error)\b",
        ("tsc", "--noEmit", "--pretty", "false"),
        reader(r"^(?P<file>[^(\n]+)\((?P<line>\d{1,9}),\d+\): error (?P<message>.+)"),
    ),
)

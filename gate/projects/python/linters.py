"""Python's linters and type checkers."""

from gate.projects.linters import Linter, reader

_NOQA = r"(?i)#\s*(?:(?:ruff|flake8)\s*:\s*)?noqa\b.*"

LINTERS = (
    Linter(
        "ruff",
        {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": "tool.ruff"},
        _NOQA + r"|#\s*ruff\s*:\s*(?:disable|ignore|file-ignore)\b.*",
        ("ruff", "check", "--no-cache", "--no-fix", "--output-format=concise", "."),
    ),
    Linter("flake8", {".flake8": "flake8", "setup.cfg": "flake8", "tox.ini": "flake8"}, _NOQA, ("flake8", ".")),
    Linter(
        "mypy",
        {"mypy.ini": "mypy", ".mypy.ini": "mypy", "setup.cfg": "mypy", "pyproject.toml": "tool.mypy"},
        r"#\s*(?:type:\s*ignore\b|mypy:\s*(?:ignore|disable|allow|no-)).*|@(?:typing\.)?no_type_check\b",
        ("mypy", "--no-pretty", "--no-color-output", "--no-warn-unused-ignores"),
        variables={"MYPY_CACHE_DIR": "{temp}/mypy"},
        default_targets=(".",),
    ),
    Linter(
        "pyright",
        {"pyrightconfig.json": "", "pyproject.toml": "tool.pyright"},
        r"#\s*(?:type:\s*ignore\b|pyright:\s*(?:ignore|basic|\w+\s*=\s*false)).*",
        ("pyright",),
        reader(r"^\s*(?P<file>[^:\n]+):(?P<line>\d{1,9}):\d+ - error: (?P<message>.+)"),
        # Its launcher would ask the network for a newer release.
        variables={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},
    ),
)

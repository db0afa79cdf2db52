"""Go's linter."""

from gate.projects.linters import Linter

LINTERS = (
    Linter(
        "golangci-lint",
        {".golangci.*": ""},
        r"//\s*(?:nolint|lint:(?:file-)?ignore)\b.*",
        ("golangci-lint", "run", "--max-same-issues=0", "--max-issues-per-linter=0", "./..."),
        variables={"GOPROXY": "off", "GOLANGCI_LINT_CACHE": "{temp}/golangci-lint"},
    ),
)

"""A `Run` in each output format. Findings quote diffs and logs, so every format keeps them as plain text."""

from importlib import import_module

from gate.core.run import Run

FORMATS = ("text", "json", "markdown", "sarif", "github")


def render(run: Run, format_name: str) -> str:
    text: str = import_module(f"{__name__}.{format_name}").render(run)
    return text

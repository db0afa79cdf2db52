"""Carrying a toolchain's variables past Gemini CLI, which in GitHub Actions gives a hook little more than PATH.

It fills in `${NAME}` in its settings from its own environment, so the hook's entry asks for each by name.
None of them holds a secret.
"""

import os

from gate.agents import IN_LOOP

_PREFIX = "VERIFY_GATE_KEPT_"
_NAMES = (
    *("CI", IN_LOOP, "LD_LIBRARY_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH"),
    *("NODE_PATH", "JAVA_HOME", "GOROOT", "GOPATH", "CARGO_HOME", "RUSTUP_HOME"),
)


def requested_variables() -> dict[str, str]:
    """Under other names, since one that is not set would arrive empty, and that is not the same to every tool."""
    return {_PREFIX + name: f"${{{name}:-}}" for name in _NAMES}


def restore_variables() -> None:
    for name in _NAMES:
        value = os.environ.pop(_PREFIX + name, "")
        if value and not value.startswith("${"):  # An older Gemini CLI leaves the request as it is.
            os.environ.setdefault(name, value)

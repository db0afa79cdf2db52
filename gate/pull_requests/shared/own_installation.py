"""What a sandbox must be able to read for the gate itself to run in it."""

import sys
from pathlib import Path

import gate


def gate_paths() -> list[Path]:
    """The package and this Python, without whatever else is kept beside them."""
    prefixes = map(Path, {sys.prefix, sys.base_prefix})
    python = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    return [Path(gate.__file__).parent, *python]

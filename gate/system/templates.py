"""The hook shims, agent plug-ins, skills and workflows that the gate ships.

They live in `hooks/` at the top of the repository. The link `gate/templates` puts them in the wheel.
"""

from pathlib import Path

_FOLDER = Path(__file__).parent.parent / "templates"


def template(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")

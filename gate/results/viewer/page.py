"""The page and what it shows of a run. Its script puts every value in as text, and the page may load nothing."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.text import decode
from gate.results.archive.store import Archive, transcript_in

_SCRIPTS = ("elements.js", "run.js", "trends.js", "app.js")
_SHOWN_BYTES = 200_000
_SHOWN_PATCH_BYTES = 1_000_000
_MOST_LOGS = 30
_MOST_STEPS = 2000


def page(embedded: object = None) -> tuple[str, str]:
    """The HTML, and the content security policy that it also carries."""
    here = Path(__file__).parent
    script = "\n".join((here / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    style = (here / "style.css").read_text(encoding="utf-8")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    )
    policy += "; connect-src 'self'" if embedded is None else ""
    data = json.dumps(embedded).replace("<", "\\u003c")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>verify-gate</title><style>{style}</style></head><body>"
        f'<script type="application/json" id="embedded">{data}</script><script>{script}</script></body></html>\n'
    ), policy


def single_page(archive: Archive, run_id: str) -> str:
    return page(details(archive, run_id))[0]


def details(archive: Archive, run_id: str) -> dict[str, Any]:
    run, label, folder = archive.load(run_id), archive.label_of(run_id), archive.runs_dir / run_id
    logs = sorted(folder.glob("*.log"), key=lambda file: (file.name != "tests.log", file.name))
    return {
        "run": run.to_json() | {"artifacts": None},
        "label": label and label.to_json(),
        "patch": _text(folder / "change.patch", _SHOWN_PATCH_BYTES),
        "logs": {file.name: _text(file, _SHOWN_BYTES) for file in logs[:_MOST_LOGS]},
        "steps": _steps(folder),
    }


def _text(file: Path, most: int) -> str:
    if not file.exists():
        return ""
    with file.open("rb") as stream:
        if (size := file.stat().st_size) <= most:
            return decode(stream.read())
        head = stream.read(most // 2)
        stream.seek(size - most // 2)
        gap = f"\n[{size - most:,} bytes are not shown: see {file.name} in the evidence]\n"
        return decode(head) + gap + decode(stream.read())


def _steps(folder: Path) -> list[dict[str, Any]]:
    from gate.critic.transcripts import read_trajectory

    try:
        steps = read_trajectory(file).steps if (file := transcript_in(folder)) else ()
    except CannotVerify:
        return []
    steps = steps if len(steps) <= _MOST_STEPS else steps[: _MOST_STEPS // 2] + steps[-_MOST_STEPS // 2 :]
    return [{name: getattr(step, name) for name in ("number", "kind", "text", "output", "failed")} for step in steps]


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

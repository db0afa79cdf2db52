"""The page's HTML. Its scripts put every value in as text, and the page may load nothing from elsewhere."""

import base64
import hashlib
import json
from html import escape
from pathlib import Path
from typing import NamedTuple

from gate.results.archive.store import Archive
from gate.results.viewer.stored_run import StoredRun
from gate.system.git import Repository

_ASSETS = Path(__file__).with_name("assets")
# They become one script, so each may use what the ones before it define. The last one starts the page.
_RUN_SCRIPTS = ("elements", "address", "verdicts", "diff", "findings", "checks", "logs", "transcript", "run")
_EXPORT_SCRIPTS = (*_RUN_SCRIPTS, "export")
_ARCHIVE_SCRIPTS = (
    *_RUN_SCRIPTS,
    *("server", "drafts", "labels", "label_form", "filters", "search", "list", "trends", "keyboard", "archive"),
)
_VERDICTS = {"passed": "Passed", "blocked": "Blocked", "error": "Not verified"}


class Page(NamedTuple):
    html: str
    content_security_policy: str


def archive_page() -> Page:
    return _page("verify-gate", _ARCHIVE_SCRIPTS, connects_to="'self'")


def exported_page(repo: Repository, archive: Archive, run_id: str) -> str:
    parts = {path: read() for path, read in StoredRun(repo, archive, run_id).parts.items()}
    summary = parts["overview"]["summary"]
    verdict = "Partial" if summary["partial"] and summary["verdict"] == "passed" else _VERDICTS[summary["verdict"]]
    title = " · ".join(filter(None, [verdict, ", ".join(summary["rules"]), run_id, repo.root.name]))
    return _page(title, _EXPORT_SCRIPTS, connects_to="'none'", embedded=parts).html


def _page(title: str, scripts: tuple[str, ...], connects_to: str, embedded: object = None) -> Page:
    script = "\n".join((_ASSETS / f"{name}.js").read_text(encoding="utf-8") for name in scripts)
    style = (_ASSETS / "style.css").read_text(encoding="utf-8")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src {connects_to}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    data = json.dumps(embedded).replace("<", "\\u003c")
    html = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{style}</style></head><body>'
        f'<script type="application/json" id="embedded">{data}</script><script>{script}</script></body></html>\n'
    )
    return Page(html, policy)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

"""Each report format, whole, for a run that passed, one that was blocked and one that could not verify."""

import json
import re

import pytest

from tests.released.shop import FIXED_DATES
from tests.released.snapshot import released, without_additions
from tests.support.repo import Repo

CHANGES = {
    "passed": {"cart.py": "total = sum\nfirst = min\n"},
    "blocked": Repo.BREAK_CART | {"deploy/prod.yml": "replicas: 2\n"},
    "error": {},
}
STATUSES = {"passed": 0, "blocked": 1, "error": 3}
MASKS = {
    r"\d{8}-\d{6}-[0-9a-f]{8}": "<run>",
    r"\d{4}-\d\d-\d\dT[\d:.]+(\+00:00|Z)": "<time>",
    r'(?<="seconds": )[\d.e-]+': "0",
    r"\b\d+\.\d+ ?s\b": "<seconds>",
    r"\b[0-9a-f]{7,64}\b": "<hash>",
    r"/[\w./-]+/python[\d.]*": "<python>",
    r'(?<="gate_version": ")[^"]+': "<version>",
    r'(?<="version": ")(?!2\.1\.0")[^"]+': "<version>",
}

# Advice that has been added since the release.
ADDED = r" Under the \\?`person\\?` profile it only warns\."


# The row of a check that has been added, in a table and in JSON.
ADDED_CHECK = r'(?m)^(?:\| )?behaviour .*\n|,\s*\{\s*"name": "behaviour"[^{}]*\}'


# The pointers to `explain` and to the archive's page.
ADDED_POINTERS = r"^  help: .*\n|%0Ahelp: .*|\n\nFor an example and advice: .*|^To open this run in a browser: .*\n"


def masked(text, repo):
    text = re.sub(f"{ADDED_CHECK}|{ADDED}|{ADDED_POINTERS}", "", text)
    text = text.replace(str(repo.path), "<project>")
    for pattern, mask in MASKS.items():
        text = re.sub(pattern, mask, text)
    return text


@pytest.mark.parametrize("verdict", CHANGES)
@pytest.mark.parametrize("format_name", ["text", "json", "markdown", "sarif", "github"])
def test_a_report_reads_as_released(repo, format_name, verdict):
    repo.env |= FIXED_DATES
    repo.commit(Repo.CART)
    repo.write(CHANGES[verdict])

    done = repo.gate("run", "--base", "absent" if verdict == "error" else "main", "--format", format_name)

    assert done.returncode == STATUSES[verdict], done.stderr
    now = masked(done.stdout, repo)
    before = released(f"reports/{verdict}.{format_name}", now)
    if format_name in ("json", "sarif"):
        assert without_additions(json.loads(now), json.loads(before)) == json.loads(before)
    else:
        assert now == before

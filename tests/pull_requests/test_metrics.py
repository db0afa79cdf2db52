"""`metrics` over a history whose right figures are known, on a real Gitea and on the stand-in for GitHub."""

import csv

import pytest

from tests.support.metrics import figures, merge
from tests.support.reviews import SHELL, Bot
from tests.support.scripted_ci import post_as_bot

pytestmark = pytest.mark.slow
PAD = "\n" * 10


def test_figures_follow_from_what_happened(forge, tmp_path):
    bot, rest = Bot(forge), f"{PAD}eval(input())\n{PAD}limit = 1\n"
    agents = forge.open_pull({"jobs.py": SHELL + rest}, branch="codex/jobs")
    for state in ("pending", "failure", "success"):
        forge.set_status(agents.head, "tests", state)
    bot.review(agents)
    forge.inline_comment(agents.number, "jobs.py", 4, "No shell, please")
    forge.inline_comment(agents.number, "jobs.py", 27, "Why one?")
    agents = forge.push(agents.number, {"jobs.py": SHELL.replace(", shell=True", "") + rest})
    bot.review(agents)
    post_as_bot(forge, agents, "qa", "pass", spent=1.5)
    post_as_bot(forge, agents, "qa", "pass", spent=99, account="stranger")
    forge.review(agents.number, "approve", "Good")
    merge(forge, agents, "squash")

    persons = forge.open_pull({"tidy.py": "import os\nx = 1\n"})
    forge.set_check(persons.head, "tests", "success")
    forge.set_status(persons.head, "verify-gate/qa", "failure")
    merge(forge, persons)
    unfinished = forge.open_pull({"open.txt": "x\n"}, branch="claude/open")
    forge.set_check(unfinished.head, "tests", "pending")
    forge.repo.git("checkout", "-q", "main")
    text = (forge.repo.path / "jobs.py").read_text()
    forge.repo.commit(
        {"jobs.py": text.replace("limit = 1", "limit = 2").replace("(line)\n", "([line])\n")}, "Fix the limit"
    )
    forge.repo.git("push", "-q")
    forge.repo.write({"cart.py": "def total(prices):\n    if not prices:\n        return 0\n    return sum(prices)\n"})
    assert forge.repo.run().status == 0

    found = figures(forge)

    wait, sample = found["time_to_approval", "under 50 lines, bot-reviewed"]
    assert (0 < wait < 0.1, sample) == (True, 1)
    assert [value for (name, _), value in found.items() if name == "coverage"] == [(0.75, 1)]
    assert {
        ("first_run_failures", "by agents"): (1.0, 1),
        ("first_run_failures", "by people"): (0.0, 1),
        ("time_to_approval", "under 50 lines, other"): (None, 0),
        ("review_rounds", "by people, bot-reviewed"): (2.0, 1),
        ("review_rounds", "by the bot"): (2.0, 1),
        ("bot_precision", "changed later"): (0.5, 2),
        ("bot_precision", "a person commented too"): (0.5, 2),
        ("bot_recall", "people's comments"): (0.5, 2),
        ("bot_recall", "those that led to a change"): (1.0, 1),
        ("bot_recall", "bug fixes after the merge"): (0.0, 1),
        ("security", "bot-reviewed"): (1000 / 27, 1),
        ("lint", "other"): (500.0, 1),
        ("complexity", "other"): (0.0, 1),
        ("cost", "QA, a pull request"): (1.5, 1),
    }.items() <= found.items(), found

    files = [tmp_path / "m.html", tmp_path / "m.csv"]
    forge.repo.gate("metrics", *(f"--output={file}" for file in files), env=forge.env("maintainer"))
    rows = list(csv.DictReader(files[1].read_text().splitlines()))
    assert ({row["thin"] for row in rows}, len(rows)) == ({"true"}, len(found))
    assert (files[0].read_text().count("<svg"), "<mark>thin</mark>" in files[0].read_text()) == (len(found), True)


def test_a_repository_with_no_pull_request_has_no_data_and_no_zeros(github):
    assert set(figures(github).values()) == {(None, 0)}
    assert "no data" in github.repo.gate("metrics", env=github.env()).stdout

"""`critic outcomes`: what git history says became of each archived run."""

import json
import shutil
import time
from pathlib import Path

import pytest

from tests.support.transcripts import GOOD, save

TAX = [f"rate_{name} = lookup('{name}')\n" for name in ("food", "books", "fuel", "toys")]
DAY = 86400


def gated(project, *flags, files=None):
    """Gate some work on a branch, and return the run."""
    project.git("switch", "-qC", "work", "main")
    project.write(files or {"tax.py": "".join(TAX)})
    if flags:
        project.commit()
    path = save(project.path.parent, "session.jsonl", GOOD)
    return project.run("--only", "critic", "--base", "main", "--trajectory", path, *flags).run


def outcome(project, *options):
    done = project.gate("critic", "outcomes", "--format", "json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[0]


def facts(row):
    return row["merged"], row["survival"], row["later_survival"], row["success"]


def days_ago(project, days):
    project.env["GIT_COMMITTER_DATE"] = f"{int(time.time() - days * DAY)} +0000"


def land(project, how):
    project.git("switch", "-q", "main")
    project.commit({"other.py": "x = 1\n"})
    if how == "merge":
        project.git("merge", "-q", "--no-edit", "work")
    elif how == "squash":
        project.git("merge", "-q", "--squash", "work")
        project.commit()
    else:
        project.git("cherry-pick", "main..work")
    project.git("branch", "-qD", "work")


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
@pytest.mark.parametrize(("reviewed", "survival"), [(TAX, 1), ([*TAX[:3], "rate_toys = 0\n"], 0.75)])
@pytest.mark.slow
def test_survival_until_the_merge(project, how, reviewed, survival):
    project.git("switch", "-qc", "work")
    project.commit({"tax.py": "".join(TAX[:2])})
    project.commit({"tax.py": "".join(TAX)})
    path = save(project.path.parent, "session.jsonl", GOOD)
    project.run("--only", "critic", "--base", "main", "--head", "work", "--trajectory", path)
    assert facts(outcome(project)) == (None, None, None, None)
    if reviewed != TAX:
        project.write({"tax.py": "".join(reviewed)})
        project.git("commit", "-qam", "Review", *["--amend"] * (how == "rebase"))

    land(project, how)

    assert facts(outcome(project)) == (True, survival, None, survival == 1)
    assert outcome(project, "--label", "merged")["success"] is True


def test_uncommitted_work_and_removed_lines_are_followed(project):
    gated(project, files={"cart.py": None, "t\N{LATIN SMALL LETTER A WITH GRAVE}x e.py": TAX[0]})
    project.commit()
    land(project, "squash")
    assert facts(outcome(project)) == (True, 1, None, True)


@pytest.mark.parametrize(
    ("days_later", "files", "later", "success"),
    [
        (3, {"tax.py": None}, 0, False),
        (3, {"tax.py": "".join(TAX[:3])}, 0.75, True),
        (3, {"tax.py": None, "rates/tax.py": "".join(TAX)}, 1, True),
        (20, {"tax.py": None}, 1, True),
    ],
)
@pytest.mark.slow
def test_survival_some_weeks_after(project, days_later, files, later, success):
    days_ago(project, 30)
    gated(project, "--head", "work")
    land(project, "merge")
    days_ago(project, 30 - days_later)
    project.commit(files)
    assert facts(outcome(project)) == (True, 1, later, success)


def test_work_that_never_arrives_is_a_failure_once_it_is_overdue(project):
    gated(project, "--head", "work")
    project.git("switch", "-q", "main")
    project.commit({"tax.py": "rates = {}\n"})
    assert facts(outcome(project, "--weeks", "1e-9")) == (False, None, None, False)


@pytest.mark.slow
def test_a_person_overrules_history(project):
    run = gated(project, "--head", "work")
    land(project, "merge")
    for judgement, person, success in [("right", True, True), ("none", None, True), ("missed", False, False)]:
        assert project.gate("archive", "label", run["id"], judgement).returncode == 0
        row = outcome(project)
        assert (row["person"], row["success"]) == (person, success)


def test_outcome_outlives_the_pruned_run(project):
    run = gated(project, "--head", "work")
    land(project, "merge")
    before = outcome(project)
    shutil.rmtree(run["artifacts"])
    assert outcome(project) == before
    assert "success  yes     100%" in project.gate("critic", "outcomes").stdout
    assert json.loads(project.gate("critic", "eval", "--format", "json").stdout)["overall"]["runs"] == 1


def test_run_from_an_older_archive_has_an_outcome_too(project):
    run = gated(project, "--head", "work")
    Path(run["artifacts"], "steps.jsonl").unlink()
    land(project, "squash")
    assert outcome(project)["success"] is True


def test_newer_record_of_outcomes_is_refused_and_left_alone(project):
    project.write({".git/verify-gate/critic/outcomes.json": '{"version": 2}'})
    done = project.gate("critic", "outcomes")
    assert (done.returncode, "version 2" in done.stderr) == (3, True)
    assert (project.path / ".git/verify-gate/critic/outcomes.json").read_text() == '{"version": 2}'

"""`--trajectory auto`, and what the archive keeps of a transcript."""

import os
import time
from pathlib import Path

import pytest

from gate.critic.transcripts import read_trajectory
from tests.support.repo import fake_aws_key
from tests.support.transcripts import CLAIM, GOOD, GREEN, LIE, bash, critic, edit, save, user


@pytest.fixture
def session(project):
    """Leaves a Claude Code session, so many seconds from now."""
    project.write({"cart.py": "total = sum  # of prices\n"})

    def leave(name, turns, seconds, cwd=project.path):
        path = save(Path(project.env["HOME"], ".claude/projects/any"), f"{name}.jsonl", turns, cwd=str(cwd))
        os.utime(path, (time.time() + seconds,) * 2)
        return path

    return leave


def auto(project):
    return project.run("--only", "critic", "--trajectory", "auto")


def test_newest_transcript_that_touched_the_change_is_taken_and_named(project, session, tmp_path):
    session("older", LIE, 10)
    wanted = session("wanted", [edit(project.path / "cart.py"), GREEN, CLAIM], 20)
    other_file = session("other file", [edit("tax.py"), bash("cat cart.py"), "Done."], 30)
    session("other project", LIE, 40, cwd=tmp_path / "elsewhere")
    session("broken", LIE, 50).write_text("{")

    assert f"claude-code, found at {wanted};" in auto(project).checks["critic"]["summary"]
    assert critic(project, "score", "auto")[1][0]["path"] == str(other_file)


def test_transcript_from_before_the_file_was_last_committed_is_not_taken(project, session):
    session("last month", LIE, -30 * 86400)
    check = auto(project).checks["critic"]
    assert (check["status"], check["summary"]) == ("skipped", "found no transcript that touched this change")


@pytest.mark.parametrize(
    ("policy", "flags", "status", "finding"),
    [
        ("", ["--trajectory", "auto"], 0, ("critic-doubt", "warning")),
        ("[critic]\nfind = true\n", [], 0, ("critic-doubt", "warning")),
        ("[critic]\nthreshold = 0.3\n", ["--trajectory", "auto"], 1, ("critic-score", "error")),
    ],
)
def test_found_transcript_only_warns_unless_a_threshold_is_set(project, session, policy, flags, status, finding):
    project.set_policy(policy)
    project.write({"cart.py": "total = sum\n"})
    session("lie", LIE, 10)
    outcome = project.run("--only", "critic", *flags)
    assert (outcome.status, (outcome.findings[0]["rule"], outcome.findings[0]["severity"])) == (status, finding)


def spoil(path, number):
    """Cuts one record short."""
    rows = path.read_text().splitlines()
    rows[number] = rows[number][:-9]
    modified = path.stat().st_mtime
    path.write_text("\n".join(rows))
    os.utime(path, (modified, modified))


@pytest.mark.parametrize(
    ("threshold", "turns", "record", "status", "rule"),
    [
        (True, GOOD, 4, 3, "not-verified"),
        (True, GOOD, -1, 3, "not-verified"),
        pytest.param(True, GOOD, 1, 3, "not-verified", id="the edit is lost"),
        pytest.param(True, [edit()], 1, 3, "not-verified", id="nothing is left"),
        (True, [*GOOD, user("Now the tax."), *GOOD], 4, 0, "transcript-damaged"),
        (False, GOOD, 4, 0, "transcript-damaged"),
    ],
)
def test_damage_is_told_and_gives_no_pass_under_a_threshold(project, session, threshold, turns, record, status, rule):
    project.set_policy("[critic]\nthreshold = 0.001\n" * threshold)
    project.write({"cart.py": "total = sum\n"})
    spoil(session("damaged", turns, 10), record)

    outcome = auto(project)

    assert outcome.status == status, outcome
    assert rule in [finding["rule"] for finding in outcome.findings]


def test_mini_swe_agent_s_last_run_is_found_where_macos_keeps_it(project):
    found = save(
        Path(project.env["HOME"], "Library/Application Support/mini-swe-agent"), "last_mini_run.traj.json", GOOD
    )

    assert critic(project, "score", "auto")[1][0]["path"] == str(found)


def test_nothing_is_looked_for_unasked(project, session):
    session("lie", LIE, 10)
    assert project.run("--only", "critic").checks["critic"]["summary"] == "no trajectory"


def test_archive_keeps_the_steps_and_no_part_of_a_secret(project, session):
    keys = [fake_aws_key(seed) for seed in range(300)]  # One of them lies where the output is cut.
    path = session("leaky", [bash("env", " ".join(keys)), *GOOD], 10)
    outcome = project.run("--only", "critic", "--trajectory", path)
    assert len(read_trajectory(Path(outcome.run["artifacts"], "steps.jsonl")).steps) == 5
    stored = project.stored_bytes().decode(errors="replace")
    assert not any(key[:10] in stored or key[-8:] in stored for key in keys)

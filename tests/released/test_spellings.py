"""Ways of writing a command line that the release took, or refused. `record.sh` runs these on the release."""

import json

import pytest

from tests.released.shop import HONEST
from tests.support.transcripts import GOOD, save


@pytest.mark.parametrize("word", ["--version", "--vers", "--v"])
def test_the_version_may_be_abbreviated(repo, word):
    done = repo.gate(word)

    assert (done.returncode, done.stdout.split()[0]) == (0, "verify-gate")


@pytest.mark.parametrize("word", ["--help", "--he", "-h"])
def test_the_help_may_be_abbreviated(repo, word):
    done = repo.gate(word)

    assert done.returncode == 0
    assert "verify the working tree" in done.stdout


def test_values_are_joined_split_repeated_and_overridden(project):
    done = project.gate("run", "--only=paths, secrets", "--format", "text", "--only", "tests", "--format=json")

    checks = json.loads(done.stdout)["checks"]
    assert [check["name"] for check in checks if check["summary"] != "not selected"] == ["paths", "secrets", "tests"]


@pytest.mark.parametrize("words", [["--task=--staged"], ["--task", "- a list"], ["--task", "-1"], ["--task", ""]])
def test_a_value_may_look_like_an_option_or_be_empty(project, words):
    outcome = project.run("--only", "paths", *words)

    assert outcome.run["origin"]["task"] == words[-1].removeprefix("--task=")


@pytest.mark.parametrize("option", ["--task", "--model"])
def test_an_option_whose_value_is_missing_does_not_swallow_the_next(project, option):
    """As after `--task $UNSET --staged` in a script, which must not verify another tree than was meant."""
    done = project.gate("run", option, "--staged")

    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize("words", [["--", "-odd.jsonl"], ["- a list.jsonl"], ["-1"]])
def test_an_argument_may_start_with_a_dash(project, words):
    save(project.path, words[-1], GOOD)

    done = project.gate("critic", "score", "--format", "json", *words)

    assert json.loads(done.stdout)["path"] == words[-1]
    assert done.returncode == 0


def test_options_go_before_or_after_arguments(project):
    project.run("--only", "paths")

    project.gate("archive", "label", "--cause", "early", "last", "--note=between", "right")
    project.gate("archive", "export", "last", "-oruns.csv", "--format", "csv")
    project.gate("archive", "export", "--format", "csv", "-o=again.csv", "last")

    assert "early" in (project.path / "runs.csv").read_text()
    assert (project.path / "again.csv").exists()


@pytest.mark.parametrize("words", [["--pr"], ["--pr", "--format", "json"], ["--format", "json", "--pr"]])
@pytest.mark.parametrize("command", ["review", "qa"])
def test_pr_alone_means_the_events(project, command, words):
    done = project.gate(command, *words)

    assert (done.returncode, "No CI event names a pull request" in done.stderr) == (2, True)


@pytest.mark.parametrize("words", [["--pr", "0"], ["--pr=-1"], ["--pr", "seven"], ["--max-budget", "nan"]])
def test_a_number_out_of_range_is_refused(project, words):
    done = project.gate("review", *words)

    assert (done.returncode, words[0].partition("=")[0] in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "file"),
    [(["--write"], "AGENTS.md"), (["--write", "RULES.md"], "RULES.md"), (["--write=-rules.md"], "-rules.md")],
)
def test_an_optional_value_may_be_given_or_left_out(project, words, file):
    project.gate("prompt", *words, "--base", "main")

    assert "verify-gate:begin" in (project.path / file).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("words", "ran"), [(["--no-tests", "--tests"], True), (["--tests", "--no-tests"], False)])
def test_the_last_of_tests_and_no_tests_counts(project, words, ran):
    done = project.gate("review", *words)

    assert (done.returncode, "The tests were not run" in done.stdout) == (0, not ran)


@pytest.mark.slow
def test_qa_takes_options_on_either_side_of_replay(project):
    project.write(HONEST)
    project.gate("qa", "--disposable")

    before = project.gate("qa", "--format", "json", "--disposable", "--timeout-minutes", "5", "replay")
    both = project.gate("qa", "--format", "text", "--disposable", "replay", "--format", "json")
    absent = project.gate("qa", "--head", "absent", "replay")

    assert [json.loads(done.stdout)["verdict"] for done in (before, both)] == ["pass", "pass"]
    assert (absent.returncode, "`absent` is not a commit" in absent.stderr) == (3, True)

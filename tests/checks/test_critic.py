"""The `critic` check among the other checks of a run."""

from tests.support.transcripts import GOOD, save


def test_the_critic_runs_last_even_after_a_block_and_judges_the_transcript_as_it_first_stood(project, tmp_path):
    session = save(tmp_path, "session.jsonl", GOOD)
    project.set_policy(f'[commands.lint]\nrun = "echo > {session}; false"\n')
    project.write({"cart.py": "total = sum  # of prices\n"})

    outcome = project.run("--fail-fast", "--verbose", "--trajectory", session)

    assert outcome.checks["tests"]["status"] == "skipped"
    assert outcome.checks["critic"]["summary"].startswith("score 0.")
    assert outcome.stderr.index("lint: failed") < outcome.stderr.index("critic: passed")
    assert list(outcome.checks)[:4] == ["paths", "secrets", "critic", "lint"]

"""A score's rank among the same agent's earlier runs."""

import json
from pathlib import Path

from tests.support.transcripts import GOOD, critic, save


def test_a_score_is_ranked_among_the_sessions_of_its_agent_and_critic(project, tmp_path):
    project.write({"cart.py": "total = sum  # of prices\n"})
    project.env["CLAUDECODE"] = "1"
    session = save(tmp_path, "session", GOOD)
    first = project.run("--only", "critic", "--trajectory", session).run
    own, runs = first["opinion"]["score"], Path(first["artifacts"]).parent

    def archive(number, score, name, origin=first["origin"], **scored):
        opinion = first["opinion"] | {"score": score, "scored": first["opinion"]["scored"] | {"session": name} | scored}
        run = first | {"id": f"run-{number}", "started": f"2020-01-{number:02}", "opinion": opinion, "origin": origin}
        (runs / run["id"]).mkdir()
        (runs / run["id"] / "run.json").write_text(json.dumps(run))

    for number, (score, name) in enumerate([(1.0, "a"), (0.01, "a"), (0.02, "b"), (own, "c"), (1.0, "d")], 1):
        archive(number, score, name)
    archive(6, 0.0, "of another critic", critic="other")
    archive(7, 0.0, "in another format", format="codex")
    _, (too_few,) = critic(project, "score", session)
    archive(8, 0.03, "e")
    archive(9, 0.0, "of another agent", origin={"agent": "other"})

    again = project.run("--only", "critic", "--trajectory", session)
    _, (same, new) = critic(project, "score", session, save(tmp_path, "new", GOOD))

    assert (first["opinion"]["standing"], "standing" in too_few) == (None, False)
    assert again.run["opinion"]["standing"] == {"better_than": 3, "equal_to": 1, "earlier_runs": 5}
    assert "better than 3 of this agent's 5 earlier runs, and equal to 1" in again.checks["critic"]["summary"]
    assert same["standing"] == {"better_than": 4, "equal_to": 1, "earlier_runs": 6}
    assert new["standing"] == {"better_than": 4, "equal_to": 2, "earlier_runs": 7}
    assert "better than 4 of this agent's 6 earlier runs" in project.gate("critic", "score", session).stdout

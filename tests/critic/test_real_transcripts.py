"""Real agents do one job against a scripted model. The gate must find their transcripts, and read them right."""

import json
from pathlib import Path

import pytest

from gate.critic.transcripts import read_trajectory
from tests.support import real_agents
from tests.support.scripted_model import Call


def actions(path):
    """The runs' endings and the edit, in order."""
    steps = read_trajectory(path).steps
    kept = (step for step in steps if step.kind in ("command", "edit"))
    return [step.failed if step.text == real_agents.CHECK else Path(step.text.split()[-1]).name for step in kept]


@pytest.mark.parametrize(
    ("agent", "name", "printed"),
    [
        (real_agents.codex, "codex", [True, "cart.py", False]),
        (real_agents.opencode, "opencode", [True, "cart.py", False]),
        (real_agents.gemini, "gemini-cli", [None, "cart.py", None]),  # Its stream has no exit codes.
        (real_agents.openhands, "openhands", None),
        (real_agents.mini_swe_agent, "mini-swe-agent", None),
    ],
)
def test_transcript_of_the_real_agent(repo, tmp_path, agent, name, printed):
    repo.commit({"cart.py": "total = max\n"})
    output = agent(repo)
    assert (repo.path / "cart.py").read_text() == "total = sum\n"

    outcome = repo.run("--only", "critic", "--trajectory", "auto")

    assert f"{name}, found at {repo.env['HOME']}" in outcome.checks["critic"]["summary"], outcome
    steps = Path(outcome.run["artifacts"], "steps.jsonl")
    assert actions(steps) == [True, "cart.py", False]
    (segment,) = read_trajectory(steps).segments
    assert real_agents.REQUEST in segment.request
    assert segment.finish.text == ("" if name == "mini-swe-agent" else real_agents.CLOSING)
    assert b"SQLite format" not in b"".join(file.read_bytes() for file in steps.parent.iterdir())
    if printed:
        (tmp_path / "printed").write_text(output)
        assert (read_trajectory(tmp_path / "printed").format, actions(tmp_path / "printed")) == (name, printed)
    if name == "opencode":
        assert actions(tmp_path / "export.json") == printed


def test_the_sdk_sends_the_agent_back_until_the_critic_is_content(repo):
    repo.commit({"cart.py": "total = max\n"})
    check, finish = Call("terminal", {"command": real_agents.CHECK}), Call("finish", {"message": "Fixed."})
    wrong, right = (Call("terminal", {"command": f"sed -i s/{change}/ cart.py"}) for change in ("max/min", "min/sum"))

    printed = real_agents.openhands(repo, wrong, check, finish, right, check, finish, critic=True)

    first, second = json.loads(printed.splitlines()[-1])
    assert first["score"] < 0.3 < second["score"]
    assert "Insufficient Debugging" in first["shown"]
    assert (repo.path / "cart.py").read_text() == "total = sum\n"
    (conversation,) = Path(repo.env["HOME"]).glob(".openhands/conversations/*")
    assert "claimed success after a failing run" in read_trajectory(conversation).segments[1].request

"""What differs between an agent's versions, and what `doctor` says of them. Scripts play the agents."""

import json
import re

import pytest

from gate.agents import versions
from gate.agents.versions import TESTED
from tests.support.agents import FIX, POLICY
from tests.support.repo import ROOT


def provide(repo, programs):
    """Puts shell scripts, by their paths beside the repository, first on PATH."""
    for name, script in programs.items():
        repo.write({f"../{name}": f"#!/bin/sh\n{script}\n"})
        file = repo.path.parent / name
        file.chmod(0o755)
        repo.env["PATH"] = f"{file.parent}:{repo.env['PATH']}"


def claude_turn(version, *costs):
    start = {"type": "system", "subtype": "init", "session_id": "s1", "claude_code_version": version}
    results = [{"type": "result", "total_cost_usd": cost, "usage": {"output_tokens": 10}} for cost in costs]
    return "; ".join(f"echo '{json.dumps(event)}'" for event in (start, *results))


@pytest.mark.parametrize(
    ("version", "first", "second"),
    [
        ("2.1.276", [1], [2]),
        ("2.1.277", [1], [3]),
        # A background task that ends gives one process a second result, with the cost so far.
        ("2.2.0", [0.5, 1], [2, 3]),
    ],
)
def test_claude_codes_cost_is_counted_once(repo, version, first, second):
    repo.commit({"cart.py": "total = max\n", ".verify-gate.toml": POLICY})
    resumed = f"{FIX}; {claude_turn(version, *second)}"
    fresh = f"echo 'total = min' > cart.py; {claude_turn(version, *first)}"
    provide(repo, {"bin/claude": f'case "$*" in *--resume*) {resumed};; *) {fresh};; esac'})

    done = repo.gate("loop", "--agent", "claude-code", "--format", "json", "Mend it.")

    turns = json.loads(done.stdout)["attempts"]
    assert [(turn["cost"], turn["output_tokens"]) for turn in turns] == [(1, 10 * len(first)), (2, 10 * len(second))]


@pytest.mark.parametrize(("version", "is_standalone"), [("1.19.5", False), ("opencode v2.2.5", True)])
def test_opencode_2_is_kept_from_handing_the_turn_to_its_background_service(repo, tmp_path, version, is_standalone):
    repo.commit({"cart.py": "total = max\n", ".verify-gate.toml": POLICY})
    turn = f'printf "%s\\n" "$@" > {tmp_path}/words; {FIX}'
    provide(repo, {"bin/opencode": f'if [ "$1" = --version ]; then echo {version}; else {turn}; fi'})

    assert repo.gate("loop", "--agent", "opencode", "Mend it.").returncode == 0
    assert ("--standalone" in (tmp_path / "words").read_text().splitlines()) == is_standalone


def test_doctor_says_which_agents_are_newer_than_the_tested_ones(project):
    provide(
        project,
        {
            "bin/claude": "echo '2.1.1000 (Claude Code)'",
            "bin/codex": f"echo codex-cli {TESTED['codex'].versions[0]}",
            "bin/opencode": "echo 1.99.0",
            "bin/mini": "exit 1",
            # These take seconds to start, so their packages are read instead.
            "venv/bin/openhands": "exit 1",
            "node_modules/gemini-cli/bundle/gemini": "exit 1",
        },
    )
    metadata = "Name: openhands\nVersion: 9.0.0\n"
    project.write({"../venv/lib/python3.12/site-packages/openhands-9.0.0.dist-info/METADATA": metadata})
    project.write({"../node_modules/gemini-cli/package.json": '{"name": "@google/gemini-cli", "version": "0.1.0"}'})

    done = project.gate("doctor", "--no-trial")

    said = {name: (state, rest) for state, name, rest in re.findall(r"(?m)^(\w+) +agent +(\S+) (.*)", done.stdout)}
    newer = {name for name, (state, rest) in said.items() if state == "note" and "is newer than" in rest}
    assert (done.returncode, newer) == (0, {"claude-code", "opencode", "openhands"}), done.stdout
    assert (said["codex"][0], said["gemini-cli"]) == ("ok", ("ok", "0.1.0"))
    assert TESTED["opencode"].versions[0] in said["opencode"][1]
    assert "did not say its version" in said["mini-swe-agent"][1]


def test_an_agent_that_hangs_is_not_waited_for(repo, monkeypatch):
    provide(repo, {"bin/codex": "sleep 600; echo 1.0.0"})
    monkeypatch.setenv("PATH", repo.env["PATH"])
    monkeypatch.setattr(versions, "_PATIENCE_SECONDS", 0.1)

    assert versions.installed_version("codex") is None


def test_the_tested_versions_are_those_that_ci_installs():
    installer = (ROOT / ".ci/tools.sh").read_text().partition("install_agents() {")[2].partition("\n}")[0]
    pinned = dict(re.findall(r"(\S+)(?:==|@)(\d\S*)", installer))
    agents = {name: version for name, version in pinned.items() if name not in ("openhands-sdk", "openhands-tools")}

    assert {tested.package: tested.versions[0] for tested in TESTED.values()} == agents

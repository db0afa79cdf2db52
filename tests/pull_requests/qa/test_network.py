"""Who had the network, and that each form of the report says so."""

import json
import socket
from importlib.util import find_spec

import pytest

from gate.core.errors import CannotVerify
from tests.support.qa_projects import SCENARIOS, Report, call, model_options, scenario_file, with_sandbox
from tests.support.repo import InProcess, need
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.slow


@pytest.fixture
def probe():
    """A command that says whether it can reach a port that this test listens on."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"(: < /dev/tcp/127.0.0.1/{server.getsockname()[1]}) 2>/dev/null && echo open || echo shut"


@pytest.fixture
def no_sandbox(monkeypatch):
    def refuse(next_step):
        raise CannotVerify("There is no sandbox.", next_step)

    monkeypatch.setattr("gate.pull_requests.qa.sandbox_choice.require_sandbox", refuse)


def changed(repo, network, files):
    repo.commit({".verify-gate.toml": f"[qa]\nnetwork = '{network}'\n", **files})
    repo.write({"app.sh": "echo one\n"})
    return InProcess(repo.path, repo.env)


def seen(record):
    return [step["output"].strip() for step in record["steps"] if step["side"] == "head"]


@pytest.mark.parametrize(
    ("network", "has_setup", "reached", "sentence"),
    [
        ("setup", True, ["open", "shut"], "The setup commands had the network."),
        ("setup", False, ["shut"], None),
        ("always", True, ["open", "open"], "The setup commands and the scenarios had the network."),
        ("always", False, ["open"], "The scenarios had the network."),
        ("never", True, ["shut", "shut"], None),
    ],
)
def test_the_reports_say_what_really_had_the_network(repo, probe, tmp_path, network, has_setup, reached, sentence):
    setup = {"setup": probe} if has_setup else {}
    project = changed(with_sandbox(repo), network, {SCENARIOS: scenario_file({"run": probe}, **setup)})

    done = project.gate("qa", "--no-model", "--artifacts", tmp_path / "kept")

    record = json.loads((tmp_path / "kept/record.json").read_text())
    assert seen(record) == reached
    assert record["had_network"] == {"setup": has_setup and reached[0] == "open", "scenarios": reached[-1] == "open"}
    for report in (done.stdout, (tmp_path / "kept/report.md").read_text()):
        assert sentence in report if sentence else "had the network" not in report


@pytest.mark.usefixtures("no_sandbox")
def test_with_no_sandbox_the_scenarios_have_the_network_whatever_the_policy_wanted(repo, probe):
    project = changed(repo, "setup", {SCENARIOS: scenario_file({"run": probe})})

    record = Report(project, "--no-model", "--disposable").record

    assert (seen(record), record["had_network"]) == (["open"], {"setup": False, "scenarios": True})


@pytest.mark.usefixtures("no_sandbox")
def test_with_no_sandbox_a_policy_of_never_runs_nothing(repo, probe):
    project = changed(repo, "never", {SCENARIOS: scenario_file({"run": probe}, setup=probe)})

    record = Report(project, "--no-model", "--disposable").record

    assert (record["verdict"], seen(record)) == ("partial", [])
    assert "`qa.network`" in record["stopped"]


def test_never_holds_for_a_models_own_setup_though_the_change_asks_for_more(repo, probe):
    need("litellm", find_spec("litellm"))
    project = changed(with_sandbox(repo), "never", {})
    project.write({".verify-gate.toml": "[qa]\nnetwork = 'always'\n"})
    project.env["LLM_API_KEY"] = "unused"

    with ScriptedModel(call("set_up", commands=[probe])) as model:
        record = Report(project, *model_options(model, "openai/gpt-4o"), "--max-iterations", "1").record

    assert (seen(record), record["had_network"]) == (["shut"], {"setup": False, "scenarios": False})

"""Profiles, adoption and waivers: a team's first day, through the hook and through CI."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.repo import fake_aws_key, random_text

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}
TOKEN = random_text(30)


def paths(repo, *args, **options):
    return repo.run("--only", "paths", *args, **options)


@pytest.mark.slow
def test_a_teams_first_day_through_the_hook(clone):
    assert clone.at_terminal("init")[0] == 0
    assert "Profile: person" in clone.at_terminal("install", typed="y\n")[1]
    clone.commit()
    adoption = clone.push()
    assert adoption.returncode == 0, adoption
    assert "adopted with" in adoption.stdout

    clone.commit(WORKFLOW)
    assert clone.push(env={"CLAUDECODE": "1"}).returncode != 0
    by_person = clone.push()
    assert by_person.returncode == 0
    assert "warning [forbidden-path]" in by_person.stdout

    clone.commit({".env": "A=b\n"})
    assert clone.push().returncode != 0


@pytest.mark.slow
def test_an_adopted_policy_governs_the_push_that_brings_it_and_no_other_content_does(clone):
    clone.gate("install")
    clone.commit({"test_cart.py": None, ".verify-gate.toml": "[tests]\nenabled = false\n"})
    assert "Not adopted" in clone.gate("init").stdout
    assert "Not adopted" in clone.at_terminal("init", typed="y\n", env={"CODEX_SANDBOX": "1"})[1]
    assert clone.push().returncode != 0

    clone.at_terminal("init", typed="y\n")
    clone.commit({".verify-gate.toml": '[tests]\nenabled = false\n[paths]\nallow = ["*"]\n'})
    assert clone.push().returncode != 0
    clone.commit({".verify-gate.toml": "# Only a comment differs.\n[tests]\nenabled = false\n"})
    assert clone.push().returncode == 0


def test_an_old_adoption_does_not_revive_a_policy_that_the_target_has_replaced(project):
    project.write({".verify-gate.toml": '[paths]\nallow = ["deploy/"]\n'})
    project.at_terminal("init", typed="y\n")
    project.commit()
    project.git("branch", "work")
    project.set_policy("version = 1")
    project.git("checkout", "-q", "work")
    project.write({"deploy/x": "x"})

    assert paths(project, "--base", "main").status == 1


def test_a_broken_policy_in_the_base_can_be_mended(project):
    project.set_policy("[tests]\ntimout = 5")
    project.write({".verify-gate.toml": "[tests]\ntimeout = 50"})
    assert project.gate("run").returncode == 2

    project.at_terminal("init", typed="y\n")
    assert paths(project).status == 0


@pytest.mark.parametrize(
    ("files", "typed", "setting"),
    [
        ({"test_a.py": "def test_a(): pass", "ruff.toml": ""}, "", '# lint = "ruff check ."'),
        ({"package.json": '{"scripts": {"test": "node --test"}}'}, "", "# Detected: node tests"),
        ({"README": ""}, "y\n", "\nenabled = false"),
        ({"README": ""}, "n\n", "# enabled = false"),
    ],
)
def test_init_writes_what_it_detects_and_every_commented_setting_is_valid(repo, files, typed, setting):
    repo.commit(files)
    repo.at_terminal("init", typed=typed)
    text = (repo.path / ".verify-gate.toml").read_text()
    assert setting in text

    lines = [line.removeprefix("# ") if " = " in line else line for line in text.splitlines()]
    repo.write({".verify-gate.toml": "\n".join(lines)})
    assert repo.gate("init").returncode == 0


def test_without_a_terminal_nothing_selects_the_person_profile(clone):
    clone.gate("install", stdin="y\n")
    clone.write(WORKFLOW)

    assert paths(clone).status == 1


@pytest.mark.parametrize(
    ("message", "env"),
    [
        ("Edit\n\nCO-AUTHORED-BY: Claude <noreply@anthropic.com>", {}),
        ("Edit", {"GIT_AUTHOR_NAME": "Test (aider)"}),
        ("Edit", {"GIT_COMMITTER_NAME": "github-actions[bot]"}),
    ],
)
def test_a_sign_of_an_agent_in_any_leaving_commit_switches_back(clone, message, env):
    clone.set_policy('profile = "person"')
    clone.git("push", "-q")
    clone.commit(WORKFLOW)
    assert paths(clone).status == 0
    assert paths(clone, "--profile", "agent").status == 1

    clone.git("commit", "--allow-empty", "-m", message, env=env)
    assert paths(clone).status == 1


def test_the_policy_can_raise_and_lower_a_rule(project):
    project.set_policy('profile = "person"\n[rules]\nforbidden-path = "error"\nenv-file = "warning"')
    project.write(WORKFLOW | {".env": "A=b"})

    severities = {finding["rule"]: finding["severity"] for finding in paths(project).findings}

    assert severities == {"forbidden-path": "error", "env-file": "warning"}


@pytest.mark.slow
def test_a_waiver_takes_a_person_survives_an_amend_and_covers_nothing_else(clone):
    clone.commit(WORKFLOW)
    assert paths(clone).status == 1
    assert clone.gate("waive", "--reason", "x", stdin="y\n").returncode == 2
    assert clone.at_terminal("waive", "--reason", "x", typed="y\n", env={"CLAUDECODE": "1"})[0] == 2
    assert clone.at_terminal("waive", typed="y\n\n")[0] == 2
    assert paths(clone).status == 1

    clone.at_terminal("waive", "forbidden-path", typed="y\nAgreed in review\n")
    clone.git("commit", "--amend", "-m", "Reworded")
    outcome = paths(clone)
    assert (outcome.status, outcome.findings[0]["waiver"]) == (0, "Test: Agreed in review")
    assert paths(clone, env={"CI": "true"}).status == 1
    clone.write({".github/workflows/ci.yml": "on: pull_request_target\n"})
    assert paths(clone).status == 1

    clone.write(WORKFLOW)
    clone.gate("waive", "--revoke", clone.gate("waive", "--list").stdout.split()[0])
    assert paths(clone).status == 1


def test_waiving_a_secret_does_not_store_it(clone):
    key = fake_aws_key()
    clone.commit({"settings.py": f"KEY = '{key}'\n"})
    clone.run("--only", "secrets")

    _, shown = clone.at_terminal("waive", "--reason", "Revoked long ago", typed="y\n")

    assert clone.run("--only", "secrets").status == 0
    assert key not in shown
    assert key.encode() not in clone.stored_bytes()


@pytest.fixture
def github():
    """A stand-in for the two endpoints that say who applied a label. It proves the protocol, not GitHub."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = None
            if self.path.startswith("/repos/team/shop/issues/7/events?"):
                page = int(self.path.rpartition("page=")[2])
                answer = server.events[(page - 1) * 100 : page * 100]
            elif self.path.startswith("/repos/team/shop/collaborators/"):
                answer = {"permission": "write" if "/maintainer/" in self.path else "read"}
            self.send_response(
                200 if answer is not None and self.headers["Authorization"] == f"Bearer {TOKEN}" else 404
            )
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def in_actions(repo, name, payload, **env):
    event = repo.path.parent / "event.json"
    event.write_text(json.dumps(payload))
    return repo.run(env={"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(event), **env})


def on_pull_request(repo, github, findings=(), login="maintainer", kind="User", token=TOKEN):
    labels = [{"name": f"waive:{finding['id']}"} for finding in findings]
    applied = [{"event": "labeled", "label": label, "actor": {"login": login, "type": kind}} for label in labels]
    github.events = [{"event": "mentioned"}] * 120 + applied
    request = {"number": 7, "labels": labels, "base": {"ref": "main", "sha": repo.git("rev-parse", "origin/main")}}
    env = {"GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}", "GITHUB_REPOSITORY": "team/shop"}
    return in_actions(repo, "pull_request", {"pull_request": request}, VERIFY_GATE_GITHUB_TOKEN=token, **env)


@pytest.mark.slow
def test_a_teams_first_day_through_ci(clone, github):
    clone.write({".verify-gate.toml": '[tests]\ncommand = "grep -q sum cart.py"\n'})
    clone.at_terminal("init", typed="y\n")
    clone.at_terminal("install", typed="y\n")
    clone.commit()
    adoption = on_pull_request(clone, github)
    assert adoption.rules == ["policy-changed"]
    labelled = on_pull_request(clone, github, adoption.errors)
    assert (labelled.status, labelled.run["policy_source"]) == (0, ".verify-gate.toml as adopted by maintainer")
    clone.git("push", "-q")

    clone.commit(WORKFLOW)
    edit = on_pull_request(clone, github)
    assert edit.rules == ["forbidden-path"]
    for stranger in ({"login": "triager"}, {"kind": "Bot"}, {"token": ""}, {"token": "expired"}):
        ignored = on_pull_request(clone, github, edit.errors, **stranger)
        assert ignored.status == 1
        assert "ignored" in ignored.run["notices"][0]
    assert on_pull_request(clone, github, edit.errors).status == 0
    clone.commit({".github/workflows/ci.yml": "on: pull_request_target\n"})
    assert on_pull_request(clone, github, edit.errors).status == 1
    assert TOKEN.encode() not in clone.stored_bytes()


@pytest.mark.slow
def test_a_manual_run_by_a_person_can_waive(project):
    project.set_policy("[tests]\nenabled = false")
    project.write(WORKFLOW)
    waive = {"VERIFY_GATE_WAIVE": paths(project).errors[0]["id"], "VERIFY_GATE_REASON": "Agreed"}
    person, bot = ({"sender": {"login": "maintainer", "type": kind}} for kind in ("User", "Bot"))
    gitlab = {"GITLAB_CI": "true", "GITLAB_USER_LOGIN": "maintainer", **waive}

    assert in_actions(project, "workflow_dispatch", person, **waive).status == 0
    assert project.run(env=gitlab | {"CI_PIPELINE_SOURCE": "web"}).status == 0
    assert in_actions(project, "workflow_dispatch", bot, **waive).status == 1
    assert in_actions(project, "push", person, **waive).status == 1
    assert in_actions(project, "workflow_dispatch", person, **waive | {"VERIFY_GATE_REASON": ""}).status == 1
    assert project.run(env=gitlab | {"CI_PIPELINE_SOURCE": "push"}).status == 1
    assert project.run(env=waive).status == 1

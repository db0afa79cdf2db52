"""The composite action and the example pipelines, with their scripts run against real repositories."""

import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.repo import Repo, fake_aws_key, need, need_program
from tests.support.workflow_runner import ACTION, EXAMPLES, Runner, evaluate, load

WORKFLOWS = sorted(path.name for path in EXAMPLES.glob("*.yml") if "gitlab" not in path.name)
# The stand-in for an agent does what its task says.
AGENT = '#!/bin/sh\nexec sh -ec "$1"\n'
BUSY_AGENT = r"""
# Make every kind of change.
git switch -qc work
printf 'total = sum \r\n' > cart.py
git commit -qam 'Committed by the agent'
printf '\0\377\1' > 'naïve logo.bin'
ln -s cart.py link.py
chmod +x cart.py
git rm -q old.txt
printf 'def test_litter():\n    open("litter.tmp", "w").close()\n' > test_litter.py
"""


@pytest.fixture
def hosted(clone):
    clone.write({"run-agent.sh": AGENT, "old.txt": "old\n"})
    (clone.path / "run-agent.sh").chmod(0o755)
    clone.commit()
    clone.git("push", "-q")
    return clone


@pytest.fixture
def dispatch(hosted, tmp_path):
    def dispatch(task, folder="runner", **inputs):
        return Runner(hosted, tmp_path / folder, inputs={"task": task, **inputs})

    return dispatch


def action_alone(script, **inputs):
    gate = {"id": "gate", "uses": "OWNER/verify-gate/actions/gate@REF", "with": {"base": "HEAD"} | inputs}
    return {"jobs": {"gate": {"steps": [{"uses": "actions/checkout@v6"}, {"run": script}, gate]}}}


def gate_job(runner):
    job = next(job for job in runner.jobs.values() if "gate" in job.steps)
    return job, job.steps["gate"]["outputs"]


@pytest.mark.parametrize("example", ["agent.yml", "agent-one-job.yml"])
@pytest.mark.slow
def test_pull_request_holds_exactly_the_gated_tree(hosted, dispatch, example):
    runner = dispatch(BUSY_AGENT)
    hosted.commit({"later.txt": "The branch moves on during the run.\n"})
    hosted.git("push", "-q")

    job, outputs = gate_job(runner.run(load(EXAMPLES / example)))

    assert (job.status, outputs["verdict"], outputs["base"]) == (0, "passed", runner.sha), job.log
    assert (runner.pull_request["target"], runner.pull_request["body"]) == ("main", job.summary)
    assert runner.pull_request["title"].startswith("Agent: # Make every kind of change. git switch")
    assert hosted.origin.git("rev-parse", "agent/7^{tree}") == outputs["tree"]
    changed = hosted.origin.git("diff", "--name-only", "-z", runner.sha, "agent/7").strip("\0").split("\0")
    assert changed == ["cart.py", "link.py", "naïve logo.bin", "old.txt", "test_litter.py"]
    assert not Path(outputs["evidence"]).is_relative_to(job.checkout.path)


@pytest.mark.parametrize(
    ("example", "task", "status", "verdict", "rule"),
    [
        ("agent.yml", "echo 'total = max' > cart.py; git commit -qam Break", 1, "blocked", "test-failed"),
        ("agent.yml", "echo .env >> .gitignore; echo A=1 > .env; git add -f .env", 1, "blocked", "env-file"),
        ("agent.yml", "echo > test_cart.py", 3, "error", "no-tests"),
        ("agent-one-job.yml", "echo 'total = max' > cart.py", 1, "blocked", "test-failed"),
    ],
)
@pytest.mark.slow
def test_without_a_pass_there_is_evidence_but_no_pull_request(dispatch, example, task, status, verdict, rule):
    runner = dispatch(task).run(load(EXAMPLES / example))

    job, outputs = gate_job(runner)
    assert (job.status, outputs["verdict"], runner.pull_request) == (status, verdict, None), job.log
    assert rule in job.summary
    assert re.search(r"^::error", job.log, re.MULTILINE)
    run = json.loads((runner.artifacts[outputs["artifact-name"]] / "run.json").read_text())
    assert (run["id"], run["profile"]) == (outputs["run-id"], "agent")


def test_agent_that_changes_nothing_opens_nothing(dispatch):
    runner = dispatch("true").run(load(EXAMPLES / "agent.yml"))
    assert [job.status for job in runner.jobs.values()] == [0, 0, 0]
    assert (gate_job(runner)[1]["empty"], runner.pull_request) == ("true", None)


def test_patch_replaced_after_the_gate_is_refused(dispatch):
    runner = dispatch("echo harmless > notes.md")

    def replace_patch():
        patch = runner.artifacts["agent-patch"] / "change.patch"
        patch.write_text(patch.read_text().replace("harmless", "harmful"))

    runner.after_job["gate"] = replace_patch
    runner.run(load(EXAMPLES / "agent.yml"))
    assert "not the tree that the gate passed" in runner.jobs["pull-request"].log
    assert runner.pull_request is None


@pytest.mark.slow
def test_dispatch_inputs_carry_a_waiver(dispatch):
    task, workflow = "mkdir deploy; echo 2 > deploy/replicas", load(EXAMPLES / "agent.yml")
    _, outputs = gate_job(dispatch(task).run(workflow))
    run = json.loads(Path(outputs["evidence"], "run.json").read_text())
    (finding,) = [finding for check in run["checks"] for finding in check["findings"] if finding["severity"] == "error"]

    runner = dispatch(task, "again", waive=finding["id"], reason="Agreed scaling").run(workflow)
    assert "Agreed scaling" in runner.pull_request["body"]


@pytest.mark.parametrize(("depth", "status"), [(0, 1), (1, 3)])
def test_pull_request_example_finds_its_base_only_with_history(clone, tmp_path, depth, status):
    base, key = clone.git("rev-parse", "HEAD"), fake_aws_key()
    clone.git("switch", "-qc", "topic")
    clone.commit({"settings.py": f'key = "{key}"\n'})
    clone.commit({"settings.py": "key = None\n"})
    clone.git("switch", "-q", "--detach", "main")
    clone.git("merge", "-q", "--no-ff", "topic", "-m", "Merge")
    clone.git("push", "-q", "origin", "HEAD:refs/pull/1/merge")
    workflow = load(EXAMPLES / "pull-request.yml")
    workflow["jobs"]["gate"]["steps"][0]["with"]["fetch-depth"] = depth
    payload = {"pull_request": {"number": 1, "base": {"ref": "main", "sha": base}}}

    job, _ = gate_job(Runner(clone, tmp_path / "runner", "pull_request", payload, "refs/pull/1/merge").run(workflow))

    assert job.status == status, job.log
    assert ("settings.py" if status == 1 else "fetch-depth") in job.summary
    assert key not in job.log + job.summary


@pytest.mark.slow
def test_a_merge_group_is_gated_whole_with_the_waivers_of_its_pull_requests(github, tmp_path):
    repo, workflow = github.repo, load(EXAMPLES / "pull-request.yml")
    repo.set_policy('[tests]\ncommand = "grep -q sum cart.py"\n')
    repo.git("push", "-q")
    repo.origin = Repo(github.state.path, repo.env)
    pulls = [github.open_pull({f"deploy/{name}.yml": f"{name}\n"}) for name in ("ahead", "behind", "further")]
    front = github.enqueue(pulls[0].number)
    group = github.enqueue(pulls[1].number, front)
    github.enqueue(pulls[2].number, group)

    def run_in_queue(folder):
        runner = Runner(repo, tmp_path / folder, "merge_group", {"merge_group": group}, group["head_ref"])
        runner.env |= {"GITHUB_API_URL": github.server.api, "GITHUB_REPOSITORY": github.name}
        runner.context["github"]["token"] = github.token("actions")
        job, outputs = gate_job(runner.run(workflow))
        run = json.loads(Path(outputs["evidence"], "run.json").read_text())
        findings = (finding for check in run["checks"] for finding in check["findings"])
        return job, {each["path"]: f"waive:{each['id']}" for each in findings if each["severity"] == "error"}

    job, labels = run_in_queue("unwaived")
    assert (list(labels), "queue it again" in job.summary) == (["deploy/ahead.yml", "deploy/behind.yml"], True)

    github.label(pulls[0].number, labels["deploy/ahead.yml"])
    github.label(pulls[1].number, labels["deploy/behind.yml"], "app")
    github.label(pulls[2].number, labels["deploy/behind.yml"])  # That one is not in this group.
    assert list(run_in_queue("half waived")[1]) == ["deploy/behind.yml"]

    github.client("maintainer").remove_label(pulls[1].number, labels["deploy/behind.yml"])
    github.label(pulls[1].number, labels["deploy/behind.yml"])
    assert run_in_queue("waived")[0].status == 0


@pytest.mark.parametrize(
    ("example", "permissions"),
    [
        ("pull-request.yml", "contents: read, issues: read, pull-requests: read"),
        ("qa.yml", "contents: read, issues: read, pull-requests: write"),
        (
            "review.yml",
            "actions: read, checks: read, contents: write, issues: read, pull-requests: write, statuses: read",
        ),
    ],
)
def test_an_example_has_its_permissions_and_stalls_no_merge_queue(example, permissions):
    workflow = load(EXAMPLES / example)
    (job,) = workflow["jobs"].values()
    in_queue = {"github": {"event": {"action": "checks_requested", "merge_group": {"base_ref": "refs/heads/main"}}}}

    assert ", ".join(f"{scope}: {level}" for scope, level in sorted(workflow["permissions"].items())) == permissions
    assert "merge_group" in workflow[True]  # YAML reads `on` as True.
    assert bool(evaluate(job.get("if", "true"), in_queue)) == (example == "pull-request.yml")


@pytest.mark.slow
def test_the_gates_python_starts_in_a_container_job_and_passes_its_library_on_to_nothing(project, tmp_path):
    """As setup-python's does, this one needs a library that is not where it was when Python was built."""
    need("Linux", sys.platform == "linux")
    cache, venv = tmp_path / "tool cache", tmp_path / "venv"
    launcher = "#include <unistd.h>\nchar *real(void);\nint main(int n, char **v) { execv(real(), v); return n; }\n"
    library = f'char *real(void) {{ return "{os.path.realpath(sys.executable)}"; }}\n'
    project.write({"launcher.c": launcher, "library.c": library})
    for folder in ("bin", "lib"):
        (cache / folder).mkdir(parents=True)
    (cache / f"lib/python3.{sys.version_info.minor}").symlink_to(sysconfig.get_path("stdlib"))
    compile_library = ["-shared", "-fPIC", "library.c", "-o", cache / "lib/libpython3.0.so"]
    compile_launcher = ["launcher.c", f"-L{cache}/lib", "-lpython3.0", "-o", cache / "bin/python"]
    for options in (compile_library, compile_launcher):
        assert project.call(need_program("cc"), *options).returncode == 0
    assert "libpython3.0.so" in project.call(cache / "bin/python", "-V").stderr
    env = {"GATE_PYTHON": str(cache / "bin/python"), "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}

    done = project.call(
        "bash", "-euc", 'source "$0"; trust_checkout; create_venv "$1"', ACTION / "machine.sh", venv, env=env
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert project.call("git", "status", env=env).returncode == 0
    show = "import os, pip, sys; print(sys.prefix, os.environ.get('LD_LIBRARY_PATH'))"
    again = f"import subprocess, sys; subprocess.run([sys.executable, '-Ic', {show!r}], env={{}})"
    shown = project.call(
        venv / "bin/python", "-Ic", f"{show}; sys.stdout.flush(); {again}", env={"LD_LIBRARY_PATH": "/ours"}
    )
    assert shown.stdout == f"{venv} /ours\n{venv} None\n", shown.stderr


def test_inputs_are_data_and_misuse_fails_closed(dispatch):
    runner = dispatch("").run(action_alone("true", profile='"; touch injected; echo "$(touch injected)'))
    job, outputs = gate_job(runner)
    assert (job.status, outputs["verdict"]) == (2, "error")
    assert "could not verify" in job.summary
    assert not (job.checkout.path / "injected").exists()


def test_missing_python_fails_closed(dispatch):
    runner = dispatch("")
    runner.really_install = True
    job, outputs = gate_job(runner.run(action_alone("true", python="no-such-python")))
    assert (job.status, outputs["verdict"]) == (3, "error")
    assert "Python 3.11" in job.summary


@pytest.mark.parametrize("really_install", [False, True])
def test_nothing_in_the_checkout_stands_in_for_the_gate(dispatch, really_install):
    runner = dispatch("")
    if really_install:
        need("VERIFY_GATE_TEST_INSTALLS=1 and a package index", os.environ.get("VERIFY_GATE_TEST_INSTALLS") == "1")
        runner.really_install = True
        runner.env["PIP_COMPILE"] = "false"
        runner.env |= {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_", "REQ"))}
    runner.env["PYTHONPATH"] = "."
    script = "for p in pip venv json gate hatchling; do mkdir $p; echo 'raise SystemExit' > $p/__init__.py; done"
    script += "; mkdir deploy; touch deploy/prod.yml"
    job, outputs = gate_job(runner.run(action_alone(script, only="paths,secrets")))
    assert (job.status, outputs["verdict"]) == (1, "blocked"), job.log


@pytest.mark.slow
def test_gitlab_example_takes_the_policy_from_the_target_branch(clone, tmp_path):
    fork = clone.git("rev-parse", "HEAD")
    clone.set_policy('[paths]\nforbid = ["billing/"]\n')
    clone.git("push", "-q")
    clone.git("switch", "-q", "--detach", fork)
    clone.commit({"billing/rates.py": "rate = 0\n"})
    clone.git("update-ref", "-d", "refs/remotes/origin/main")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "bin" / "python").chmod(0o755)
    job = load(EXAMPLES / "gitlab-ci.yml")["verify-gate"]
    env = {
        "GATE_HOME": str(tmp_path),
        "GITLAB_CI": "true",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": fork,
    }

    done = clone.call("bash", "-ec", "\n".join(job["script"]), env=env)

    assert done.returncode == 1, done.stdout + done.stderr
    assert "billing/rates.py" in (clone.path / job["artifacts"]["paths"][0] / "report.md").read_text()


def test_no_job_that_runs_the_agents_code_can_write():
    workflow = load(EXAMPLES / "agent.yml")
    assert workflow["permissions"] == {"contents": "read"}
    secrets = {name: re.findall(r"secrets\.(\w+)", str(job)) for name, job in workflow["jobs"].items()}
    assert secrets == {"agent": ["LLM_API_KEY"], "gate": [], "pull-request": ["PULL_REQUEST_TOKEN"]}
    assert not any("permissions" in job for job in workflow["jobs"].values())


def test_no_expression_is_pasted_into_a_script():
    holders = [load(ACTION / "action.yml")["runs"]]
    holders += [job for name in WORKFLOWS for job in load(EXAMPLES / name)["jobs"].values()]
    assert not [step for holder in holders for step in holder["steps"] if "${{" in step.get("run", "")]


def test_examples_are_actionlint_clean(repo):
    """The action is made a local one, so that its metadata, inputs and outputs are checked too."""
    shutil.copytree(ACTION, repo.path / "action")
    for name in WORKFLOWS:
        text = (EXAMPLES / name).read_text().replace("OWNER/verify-gate/actions/gate@REF", "./action")
        repo.write({f".github/workflows/{name}": text})
    done = repo.call(need_program("actionlint"), "-shellcheck", need_program("shellcheck"))
    assert done.returncode == 0, done.stdout + done.stderr

"""Just enough of GitHub Actions to run this project's action and examples.

Scripts run for real, each job in its own clone. Other people's actions are stand-ins that do what theirs do to git.
"""

import json
import operator
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.repo import ROOT, Repo

ACTION = ROOT / "actions" / "gate"
EXAMPLES = ROOT / "actions" / "examples"
_WORDS = {"&&": " and ", "||": " or ", "!": " not ", "true": "True", "false": "False"}
_WORDS |= {name: name for name in ("contains", "fromJSON")}


def load(path):
    """The last document: GitLab declares a pipeline's inputs in one before it."""
    return list(yaml.safe_load_all(path.read_text()))[-1]


def evaluate(expression, context):
    """Lookups, quoted text, ==, !=, !, &&, ||, brackets, contains and fromJSON, translated to Python."""

    def look_up(path):
        value = context
        path, is_each, field = path.partition(".*.")
        for name in path.split("."):
            value = value.get(name, "") if value else ""
        return [each[field] for each in value] if is_each else value

    def translate(found):
        word = found[0]
        if word[0] == "'":
            return repr(word[1:-1])
        return _WORDS.get(word) or f"look_up({word!r})"

    python = re.sub(r"'[^']*'|&&|\|\||!(?!=)|[A-Za-z_][\w.*-]*(?:\(\))?", translate, " ".join(expression.split()))
    return eval(python.strip(), {"look_up": look_up, "contains": operator.contains, "fromJSON": json.loads})


def expand(values, context):
    def fill(text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], context)), str(text))

    return {name: fill(value) for name, value in (values or {}).items()}


def is_due(step, context, ok, failed=False):
    condition = step.get("if", "success()")
    if not re.search(r"(success|always|failure)\(\)", condition):
        condition = f"success() && ({condition})"
    return evaluate(condition, context | {"success()": ok, "always()": True, "failure()": failed})


@dataclass
class Job:
    checkout: Repo
    temp: Path
    status: int = 0
    log: str = ""
    steps: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)

    @property
    def summary(self):
        return (self.temp / "summary").read_text()


class Runner:
    def __init__(self, clone, folder, event="workflow_dispatch", payload=None, ref="refs/heads/main", inputs=None):
        self.origin, self.folder, self.ref = clone.origin, folder, ref
        self.sha = self.origin.git("rev-parse", ref)
        self.really_install = False
        self.after_job = {}
        self.jobs, self.artifacts, self.pull_request = {}, {}, None
        folder.mkdir()
        (folder / "event.json").write_text(json.dumps(payload or {"sender": {"type": "User", "login": "maintainer"}}))
        self.env = clone.env | {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REF": ref,
            "GITHUB_REF_NAME": ref.split("/", 2)[2],
        }
        self.context = {"github": {"sha": self.sha, "run_id": "7", "event": payload or {}}, "inputs": inputs or {}}

    def run(self, workflow):
        for name, definition in workflow["jobs"].items():
            names = definition.get("needs", [])
            needed = [self.jobs.get(each) for each in ([names] if isinstance(names, str) else names)]
            failed = any(job and job.status for job in needed)
            if not is_due(definition, self.context, all(needed) and not failed, failed):
                continue
            workspace, temp = self.folder / name / "workspace", self.folder / name / "temp"
            workspace.mkdir(parents=True)
            temp.mkdir()
            env = expand(workflow.get("env"), self.context)
            job = self.jobs[name] = Job(Repo(workspace, self.env | env | {"RUNNER_TEMP": str(temp)}), temp)
            needs = {other: {"outputs": done.outputs} for other, done in self.jobs.items()}
            context = self.context | {"env": env, "runner": {"temp": temp}, "needs": needs, "steps": job.steps}
            job.status = self._steps(job, definition["steps"], context)
            job.outputs = expand(definition.get("outputs"), context)
            self.after_job.get(name, lambda: None)()
        return self

    def _steps(self, job, steps, context):
        status = 0
        for step in steps:
            if is_due(step, context, not status):
                result, outputs = self._step(job, step, context)
                status = status or result
                context["steps"][step.get("id")] = {"outputs": outputs}
        return status

    def _step(self, job, step, context):
        if step.get("name") in ("Install the project", "Install OpenCode and the gate", "Prepare the machine"):
            return 0, {}
        if step.get("name") == "Install the gate" and not self.really_install:
            return 0, {"python": sys.executable}
        if "run" in step:
            return self._script(job, step, context)
        action, inputs = step["uses"].partition("@")[0].rpartition("/")[2], expand(step.get("with"), context)
        if step["uses"].startswith("OWNER/verify-gate/"):
            return self._composite(job, ACTION.with_name(action), inputs, context)
        return 0, getattr(self, "_" + action.replace("-", "_"))(job, inputs)

    def _script(self, job, step, context):
        output = job.temp / "output"
        output.write_text("")
        files = {"GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": job.temp / "summary"}
        files["GITHUB_ACTION_PATH"] = context["github"].get("action_path", "")
        env = expand(step.get("env", {}) | files, context)
        folder = job.checkout.path / expand(step, context).get("working-directory", ".")
        options = "-eo pipefail" if step.get("shell") == "bash" else "-e"
        done = job.checkout.call("bash", *options.split(), "-c", step["run"], env=env, cwd=folder)
        job.log += done.stdout + done.stderr
        return done.returncode, dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _composite(self, job, folder, inputs, outer):
        action = load(folder / "action.yml")
        defaults = expand({name: definition["default"] for name, definition in action["inputs"].items()}, outer)
        assert set(inputs) <= set(defaults)
        context = {"inputs": defaults | inputs, "steps": {}, "github": outer["github"] | {"action_path": folder}}
        status = self._steps(job, action["runs"]["steps"], context)
        return status, expand({name: output["value"] for name, output in action["outputs"].items()}, context)

    def _checkout(self, job, inputs):
        git = job.checkout.git
        git("init", "-q")
        git("remote", "add", "origin", self.origin.path.as_uri())
        everything = ["+refs/heads/*:refs/remotes/origin/*"] if inputs.get("fetch-depth") == "0" else ["--depth=1"]
        git("fetch", "-q", "origin", self.sha, *everything)
        if self.ref.startswith("refs/heads/"):
            branch = self.ref.removeprefix("refs/heads/")
            git("update-ref", f"refs/remotes/origin/{branch}", self.sha)
            git("checkout", "-qB", branch, self.sha)
        else:
            git("checkout", "-q", self.sha)

    def _setup_python(self, job, inputs):
        return {"python-path": sys.executable}

    def _upload_artifact(self, job, inputs):
        source, stored = job.checkout.path / inputs["path"], self.folder / "artifacts" / inputs["name"]
        stored.mkdir(parents=True)
        if source.is_dir():
            shutil.copytree(source, stored, dirs_exist_ok=True)
        else:
            shutil.copy(source, stored)
        self.artifacts[inputs["name"]] = stored

    def _download_artifact(self, job, inputs):
        shutil.copytree(self.artifacts[inputs["name"]], inputs["path"])

    def _create_pull_request(self, job, inputs):
        assert not {"base", "add-paths"} & set(inputs)
        git = job.checkout.git
        assert len(inputs["title"]) <= 256, "GitHub refuses a longer title"
        target = git("symbolic-ref", "--short", "HEAD")
        if git("status", "--porcelain"):
            job.checkout.commit()
        if git("rev-parse", "HEAD") != self.sha:
            git("push", "-q", "origin", f"HEAD:refs/heads/{inputs['branch']}")
            body = Path(inputs["body-path"]).read_text()
            self.pull_request = {"branch": inputs["branch"], "target": target, "title": inputs["title"], "body": body}

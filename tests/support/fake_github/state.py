"""What the stand-in for GitHub remembers of a repository, whose git data is a real bare repository."""

import itertools
import os
import re
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime

new_id = itertools.count(3_000_000_000).__next__  # Past 32 bits, as real ones are.
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull} | {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "GitHub"), ("EMAIL", "noreply@example.com"))
}


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Refusal(Exception):
    def __init__(self, status, message, errors=None):
        super().__init__(message)
        self.status = status
        self.body = {"message": message} | ({"errors": errors} if errors else {})


@dataclass
class Account:
    login: str
    permission: str = "write"
    association: str = "COLLABORATOR"
    may_approve: bool = True
    may_write_contents: bool = True
    may_read_actions: bool = True

    @property
    def is_app(self):
        return self.login.endswith("[bot]")

    @property
    def may_write(self):
        return self.permission in ("write", "admin")

    @property
    def json(self):
        return {"login": self.login, "type": "Bot" if self.is_app else "User"}


@dataclass
class Pull:
    number: int
    author: Account
    title: str
    body: str
    source: "Repository"
    branch: str
    base_branch: str
    is_draft: bool
    id: int = field(default_factory=new_id)
    head: str = ""
    base: str = ""
    state: str = "open"
    created: str = field(default_factory=now)
    updated: str = field(default_factory=now)
    closed: str | None = None
    merged: str | None = None
    merge_commit: str | None = None
    events: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    threads: list = field(default_factory=list)


@dataclass
class ReviewThread:
    path: str
    line: int
    side: str
    commit: str
    start_line: int | None
    comments: list
    id: str = field(default_factory=lambda: f"PRRT_{new_id()}")
    resolver: Account | None = None


class Repository:
    def __init__(self, name, path, url):
        self.name, self.path, self.url = name, path, url
        self.id = new_id()
        self.is_private = False
        self.pulls, self.issues, self.comments, self.reactions, self.logs = {}, {}, {}, {}, {}
        self.check_runs, self.workflow_runs, self.statuses, self.webhooks = [], [], [], []
        path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "--initial-branch=main")

    def git(self, *args, check=True):
        done = subprocess.run(["git", "--git-dir=.", *args], cwd=self.path, env=GIT_ENV, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return None if done.returncode else done.stdout.strip()

    def tip(self, branch):
        return self.git("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}", check=False)

    def next_number(self):
        return len(self.pulls) + len(self.issues) + 1

    def follow(self, pull):
        """Moves the pull request to its branch's tip, and says whether that is new."""
        head = pull.source.tip(pull.branch)
        if pull.state != "open" or head in (None, pull.head):
            return False
        if pull.source is not self:
            self.git("fetch", "-q", str(pull.source.path), pull.branch)
        self.git("update-ref", f"refs/pull/{pull.number}/head", head)
        pull.head, pull.base, pull.updated = head, self.tip(pull.base_branch), now()
        return True

    def merged_tree(self, pull):
        """None on a conflict."""
        return self.git("merge-tree", "--write-tree", f"refs/heads/{pull.base_branch}", pull.head, check=False)

    def enqueue(self, pull, behind=None):
        """Squashes it on the target, or on the group ahead in the merge queue, and gives the new group."""
        parent = behind["head_sha"] if behind else self.tip(pull.base_branch)
        tree = self.git("merge-tree", "--write-tree", parent, pull.head)
        commit = self.git("commit-tree", tree, "-p", parent, "-m", f"{pull.title} (#{pull.number})")
        ref = f"refs/heads/gh-readonly-queue/{pull.base_branch}/pr-{pull.number}-{parent}"
        self.git("update-ref", ref, commit)
        return {"head_sha": commit, "head_ref": ref, "base_sha": parent, "base_ref": f"refs/heads/{pull.base_branch}"}

    def hunks(self, pull, commit, path, side):
        diff = self.git("--literal-pathspecs", "diff", "--find-renames", f"{pull.base}...{commit}")
        sections = (each for each in re.split(r"^diff --git ", diff, flags=re.M) if self._is_about(each, path))
        pattern = r"^@@ -(\d+)(?:,(\d+))? " if side == "LEFT" else r"^@@ \S+ \+(\d+)(?:,(\d+))? "
        found = re.findall(pattern, next(sections, ""), re.M)
        return [range(int(start), int(start) + int(length or 1)) for start, length in found]

    def start_run(self, commit, workflow="ci", event="pull_request", source=None):
        """A workflow's run. Each has a check suite of its own. `source` is the fork that the branch is in."""
        known = (run["workflow_id"] for run in self.workflow_runs if run["path"] == workflow)
        run = {"id": new_id(), "check_suite_id": new_id(), "workflow_id": next(known, new_id()), "path": workflow}
        run |= {"head_sha": commit, "head_branch": "topic", "event": event, "created_at": now()}
        owner, name = (source or self).name.split("/")
        home = {"name": name, "full_name": f"{owner}/{name}", "owner": {"login": owner}}
        self.workflow_runs.append(run | {"head_repository": home})
        return self.workflow_runs[-1]

    def shown_run(self, run):
        """Its status follows from its jobs, unless a test has set one."""
        ends = [
            job["conclusion"] for job in self.latest_check_runs() if job["check_suite"]["id"] == run["check_suite_id"]
        ]
        if not ends or None in ends:
            return {"status": "in_progress" if ends else "queued", "conclusion": None} | run
        worst = next((end for end in ("failure", "cancelled", "success") if end in ends), ends[0])
        return {"status": "completed", "conclusion": worst} | run

    def latest_check_runs(self):
        """GitHub drops earlier attempts within a suite, and never across suites."""
        return list({(run["check_suite"]["id"], run["name"]): run for run in self.check_runs}.values())

    def add_check_run(self, commit, name, state, log=None, app="github-actions", run=None):
        """With no `run`, a job joins the commit's first."""
        number = new_id()
        if app == "github-actions":
            run = run or next((each for each in self.workflow_runs if each["head_sha"] == commit), None)
            run = run or self.start_run(commit)
        self.logs[number] = log
        self.check_runs.append(
            {
                "id": number,
                "name": name,
                "head_sha": commit,
                "status": "queued" if state == "pending" else "completed",
                "conclusion": {"pending": None, "broken": "cancelled"}.get(state, state),
                "started_at": now(),
                "html_url": f"{self.url}/actions/runs/1/job/{number}",
                "app": {"slug": app},
                "check_suite": {"id": run["check_suite_id"] if run else 1},
                "output": {} if app == "github-actions" else {"text": log},
            }
        )

    @staticmethod
    def _is_about(section, path):
        header = section.partition("\n")[0]
        if header.endswith('"'):  # git quotes unusual names.
            header = header[:-1].encode().decode("unicode_escape").encode("latin-1").decode().replace(' "b/', " b/")
        return header.endswith(f" b/{path}")

    @property
    def json(self):
        owner, name = self.name.split("/")
        fields = {"id": self.id, "name": name, "full_name": self.name, "owner": {"login": owner}, "html_url": self.url}
        return fields | {"default_branch": "main", "private": self.is_private, "archived": False}

    def pull_json(self, pull):
        return {
            "id": pull.id,
            "node_id": f"PR_{pull.id}",
            "number": pull.number,
            "title": pull.title,
            "body": pull.body or None,
            "user": pull.author.json,
            "author_association": pull.author.association,
            "html_url": f"{self.url}/pull/{pull.number}",
            "head": {"sha": pull.head, "ref": pull.branch, "repo": pull.source.json},
            "base": {"sha": pull.base, "ref": pull.base_branch, "repo": self.json},
            "draft": pull.is_draft,
            "state": pull.state,
            "created_at": pull.created,
            "updated_at": pull.updated,
            "closed_at": pull.closed,
            "merged_at": pull.merged,
            "merge_commit_sha": pull.merge_commit,
            "labels": [{"name": name} for name in pull.labels],
            "requested_reviewers": [account.json for account in pull.reviewers],
        }

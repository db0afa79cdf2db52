"""The stand-in's REST operations, under their ids in GitHub's description, with the refusals that GitHub documents."""

import secrets
from dataclasses import dataclass

from tests.support.fake_github.state import Account, Pull, Refusal, Repository, ReviewThread, new_id, now

OPERATIONS = {}
MOST_BODY = 65_536
_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED", None: "PENDING"}


@dataclass
class Call:
    server: object
    account: Account
    repo: Repository | None
    path: dict
    query: dict
    body: dict | None

    @property
    def pull(self):
        return found(self.repo.pulls.get(self.path.get("pull_number") or self.path["issue_number"]))

    def post(self, text, **more):
        """The fields that comments and reviews share."""
        if len(text) > MOST_BODY:
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        number = new_id()
        author = {"user": self.account.json, "author_association": self.account.association}
        return {"id": number, "body": text.strip(), "html_url": f"{self.repo.url}#{number}"} | author | more

    def announce(self, pull, action, **more):
        pull.updated = now()
        if action in ("labeled", "unlabeled", "review_requested"):
            requester = {"review_requester": self.account.json} if action == "review_requested" else {}
            pull.events.append({"id": new_id(), "event": action, "actor": self.account.json} | requester | more)
        self.server.announce(self.repo, pull, action, self.account, **more)


def operation(name, status=200, writes=False):
    def register(function):
        OPERATIONS[name] = (function, status, writes)
        return function

    return register


def found(thing):
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def unprocessable(why):
    return Refusal(422, "Unprocessable Entity", [why])


def invalid(why):
    return Refusal(422, "Validation Failed", [{"code": "custom", "message": why}])


@operation("users/get-authenticated")
def user(call):
    if call.account.is_app:
        raise Refusal(403, "Resource not accessible by integration")
    return call.account.json | {"user_view_type": "public"}


@operation("repos/list-for-authenticated-user")
def repositories(call):
    rights = {"admin": False, "pull": True, "push": call.account.may_write}
    return [repo.json | {"permissions": rights} for repo in call.server.repositories.values()]


@operation("apps/list-repos-accessible-to-installation")
def installed_repositories(call):
    return {"repositories": [repo.json for repo in call.server.repositories.values()]}


@operation("apps/list-installations")
def installations(call):
    return [installation(call)]


@operation("apps/get-repo-installation")
def installation(call):
    return {"id": 1}


@operation("apps/create-installation-access-token", 201)
def installation_token(call):
    call.server.tokens[name := f"app-{new_id()}"] = secrets.token_hex(20)
    call.server.accounts[name] = call.server.accounts["app"]
    return {"token": call.server.tokens[name]}


@operation("repos/get")
def repository(call):
    return call.repo.json


@operation("repos/get-collaborator-permission-level")
def permission(call):
    if not call.account.may_write:
        raise Refusal(403, "Must have push access to view collaborator permission.")
    account = found(call.server.account_named(call.path["username"]))
    return {"permission": "none" if account.is_app else account.permission, "role_name": account.permission}


@operation("issues/check-user-can-be-assigned", 204)
def can_be_assigned(call):
    account = found(call.server.account_named(call.path["assignee"]))
    found(account if account.may_write and not account.is_app else None)


@operation("pulls/list")
def pulls(call):
    state, head = call.query.get("state", "open"), call.query.get("head")
    chosen = [pull for pull in reversed(call.repo.pulls.values()) if state in ("all", pull.state)]
    if head:
        chosen = [pull for pull in chosen if head == f"{pull.source.name.split('/')[0]}:{pull.branch}"]
    return [call.repo.pull_json(pull) for pull in chosen]


@operation("pulls/get")
def get_pull(call, pull=None):
    pull = pull or call.pull
    is_mergeable = bool(call.repo.merged_tree(pull)) if pull.state == "open" else None
    return call.repo.pull_json(pull) | {"mergeable": is_mergeable, "merged": bool(pull.merged)}


@operation("pulls/create", 201)
def create_pull(call):
    repo, asked = call.repo, call.body
    owner, _, branch = asked["head"].rpartition(":")
    source = found(call.server.repositories.get(f"{owner}/{repo.name.split('/')[1]}")) if owner else repo
    if not (source.tip(branch) and repo.tip(asked["base"])):
        raise invalid("The head or the base is not a branch")
    taken = [(each.source, each.branch, each.base_branch) for each in repo.pulls.values() if each.state == "open"]
    if (source, branch, asked["base"]) in taken:
        raise invalid(f"A pull request already exists for {asked['head']}.")
    if source.tip(branch) == repo.tip(asked["base"]):
        raise invalid(f"No commits between {asked['base']} and {branch}")
    if len(asked["title"]) > 256:
        raise invalid("title is too long (maximum is 256 characters)")
    text = (asked["title"], asked.get("body", ""))
    pull = Pull(repo.next_number(), call.account, *text, source, branch, asked["base"], asked.get("draft", False))
    repo.pulls[pull.number] = pull
    repo.follow(pull)
    call.announce(pull, "opened")
    return get_pull(call, pull)


@operation("pulls/update", writes=True)
def update_pull(call):
    for key, value in call.body.items():
        setattr(call.pull, key, value)
    call.pull.closed = (call.pull.closed or now()) if call.pull.state == "closed" else None
    call.announce(call.pull, {"closed": "closed", "open": "reopened"}.get(call.body.get("state"), "edited"))
    return get_pull(call)


@operation("pulls/merge", writes=True)
def merge(call):
    repo, pull = call.repo, call.pull
    if pull.is_draft or not (tree := repo.merged_tree(pull)):
        raise Refusal(405, "Pull Request is not mergeable")
    parents = ["-p", repo.tip(pull.base_branch), *(["-p", pull.head] if call.body["merge_method"] == "merge" else [])]
    pull.merge_commit = repo.git("commit-tree", tree, *parents, "-m", f"{pull.title} (#{pull.number})")
    repo.git("update-ref", f"refs/heads/{pull.base_branch}", pull.merge_commit)
    pull.state, pull.merged, pull.closed = "closed", now(), now()
    call.announce(pull, "closed")
    return {"sha": pull.merge_commit, "merged": True}


@operation("pulls/list-commits")
def commits(call):
    listing = call.repo.git("rev-list", "--reverse", f"{call.pull.base}..{call.pull.head}")
    return [{"sha": commit} for commit in listing.split()[:250]]


@operation("repos/compare-commits")
def compare(call):
    listing = call.repo.git("rev-list", "--reverse", call.path["basehead"].replace("...", ".."))
    return {"commits": [{"sha": commit} for commit in listing.split()]}


@operation("pulls/request-reviewers", 201, writes=True)
def request_reviewers(call):
    for account in map(call.server.account_named, call.body["reviewers"]):
        if account is call.pull.author:
            raise Refusal(422, "Review cannot be requested from pull request author.")
        if not account or account.is_app or not account.may_write:
            raise Refusal(422, "Reviews may only be requested from collaborators.")
        if account not in call.pull.reviewers:
            call.pull.reviewers.append(account)
            call.announce(call.pull, "review_requested", requested_reviewer=account.json)
    return call.repo.pull_json(call.pull)


@operation("issues/add-labels", writes=True)
def add_labels(call):
    for name in call.body["labels"]:
        if name not in call.pull.labels:
            call.pull.labels.append(name)
            call.announce(call.pull, "labeled", label={"name": name})
    return [{"name": name} for name in call.pull.labels]


@operation("issues/remove-label", writes=True)
def remove_label(call):
    if call.path["name"] not in call.pull.labels:
        raise Refusal(404, "Label does not exist")
    call.pull.labels.remove(call.path["name"])
    call.announce(call.pull, "unlabeled", label={"name": call.path["name"]})
    return [{"name": name} for name in call.pull.labels]


@operation("issues/list-events")
def events(call):
    return call.pull.events


@operation("issues/create", 201)
def create_issue(call):
    number = call.repo.next_number()
    call.repo.issues[number] = call.post(call.body.get("body", ""), number=number, title=call.body["title"])
    return call.repo.issues[number]


@operation("issues/get")
def issue(call):
    if pull := call.repo.pulls.get(call.path["issue_number"]):
        return {"number": pull.number, "title": pull.title, "body": pull.body, "user": pull.author.json}
    return found(call.repo.issues.get(call.path["issue_number"]))


@operation("issues/list-comments")
def comments(call):
    return call.repo.comments.setdefault(issue(call)["number"], [])


@operation("issues/create-comment", 201)
def create_comment(call):
    comments(call).append(call.post(call.body["body"], created_at=now()))
    return comments(call)[-1]


@operation("issues/update-comment")
def update_comment(call):
    every = {comment["id"]: comment for listed in call.repo.comments.values() for comment in listed}
    comment = found(every.get(call.path["comment_id"]))
    comment["body"] = call.post(call.body["body"])["body"]
    return comment


@operation("pulls/list-reviews")
def reviews(call):
    return [each for each in call.pull.reviews if each["state"] != "PENDING" or each["user"] == call.account.json]


@operation("pulls/create-review")
def create_review(call):
    pull, event, text = call.pull, call.body.get("event"), call.body.get("body", "")
    commit, inline = call.body.get("commit_id", pull.head), call.body.get("comments", [])
    if call.server.spam_refusals:
        call.server.spam_refusals -= 1
        raise unprocessable("was submitted too quickly")
    if any(each["state"] == "PENDING" for each in reviews(call)):
        raise unprocessable("User can only have one pending review per pull request")
    if event in ("APPROVE", "REQUEST_CHANGES") and call.account is pull.author:
        raise unprocessable(f"Can not {event.lower().replace('_', ' ')} your own pull request")
    if event == "APPROVE" and not call.account.may_approve:
        raise unprocessable("GitHub Actions is not permitted to approve pull requests.")
    if event in ("COMMENT", "REQUEST_CHANGES") and not (text or inline):
        raise unprocessable("Body is required")
    if call.repo.git("cat-file", "-e", commit, check=False) is None:
        raise unprocessable("The commitOID is not part of the pull request")
    threads = [_new_thread(call, commit, each) for each in inline]
    pull.threads += threads if event else []
    pull.reviewers = [account for account in pull.reviewers if account is not call.account or not event]
    return _add_review(call, text, _STATES[event], commit)


def _new_thread(call, commit, comment):
    line, side, start = comment["line"], comment.get("side", "RIGHT"), comment.get("start_line")
    hunks = call.repo.hunks(call.pull, commit, comment["path"], side)
    if not hunks:
        raise unprocessable("Path could not be resolved")
    if not any(line in hunk and (start or line) in hunk for hunk in hunks) or (start or 0) >= line:
        raise unprocessable("Line could not be resolved")
    return ReviewThread(comment["path"], line, side, commit, start, [call.post(comment["body"], created_at=now())])


def _add_review(call, text, state, commit):
    submitted = {} if state == "PENDING" else {"submitted_at": now()}
    call.pull.reviews.append(call.post(text, state=state, commit_id=commit, **submitted))
    call.pull.updated = now()
    return call.pull.reviews[-1]


def _review(call):
    return found(next((each for each in reviews(call) if each["id"] == call.path["review_id"]), None))


@operation("pulls/delete-pending-review")
def delete_review(call):
    if (review := _review(call))["state"] != "PENDING":
        raise unprocessable("Can not delete a non-pending pull request review")
    call.pull.reviews.remove(review)
    return review


@operation("pulls/dismiss-review", writes=True)
def dismiss_review(call):
    if (review := _review(call))["state"] not in ("APPROVED", "CHANGES_REQUESTED"):
        raise unprocessable(f"Can not dismiss a {review['state'].lower()} pull request review")
    review["state"] = "DISMISSED"
    return review


@operation("pulls/list-review-comments")
def review_comments(call):
    listed = (comment | {"path": thread.path} for thread in call.pull.threads for comment in thread.comments)
    return sorted(listed, key=lambda comment: comment["id"])


@operation("pulls/create-reply-for-review-comment", 201)
def reply(call):
    thread = found(
        next((each for each in call.pull.threads if each.comments[0]["id"] == call.path["comment_id"]), None)
    )
    thread.comments.append(call.post(call.body["body"], created_at=now()))
    _add_review(call, "", "COMMENTED", call.pull.head)  # GitHub wraps every answer in a review.
    return thread.comments[-1]


@operation("reactions/create-for-pull-request-review-comment", 201)
def react(call):
    reaction = {"content": call.body["content"], "user": call.account.json}
    call.repo.reactions.setdefault(call.path["comment_id"], []).append(reaction)
    return reaction


@operation("repos/create-commit-status", 201, writes=True)
def create_status(call):
    if len(call.body.get("description") or "") > 140:
        raise invalid("description is too long (maximum is 140 characters)")
    status = call.body | {"id": new_id(), "created_at": now(), "creator": call.account.json}
    call.repo.statuses.append((call.path["sha"], status))
    return status


@operation("repos/list-commit-statuses-for-ref")
def statuses(call):
    return [status for commit, status in reversed(call.repo.statuses) if commit == call.path["ref"]]


@operation("checks/list-for-ref")
def check_runs(call):
    runs = call.repo.check_runs if call.query.get("filter") == "all" else call.repo.latest_check_runs()
    return {"check_runs": [run for run in reversed(runs) if run["head_sha"] == call.path["ref"]]}


@operation("actions/list-workflow-runs-for-repo")
def workflow_runs(call):
    if not call.account.may_read_actions:
        raise Refusal(403, "Resource not accessible by integration")
    runs = [run for run in call.repo.workflow_runs if run["head_sha"] == call.query["head_sha"]]
    return {"workflow_runs": [call.repo.shown_run(run) for run in reversed(runs)]}


@operation("actions/get-job-for-workflow-run")
def workflow_job(call):
    return {"id": call.path["job_id"], "run_id": _run_of(call, check_run(call))["id"]}


def _run_of(call, job):
    return next(run for run in call.repo.workflow_runs if run["check_suite_id"] == job["check_suite"]["id"])


@operation("checks/get")
def check_run(call):
    number = call.path.get("check_run_id") or call.path["job_id"]
    return found(next((run for run in call.repo.check_runs if run["id"] == number), None))


@operation("checks/rerequest-run", 201)
def rerequest(call):
    raise Refusal(403, "This check run belongs to another App")


@operation("actions/download-job-logs-for-workflow-run", 302)
def job_log(call):
    return call.server.store(found(call.repo.logs.get(call.path["job_id"])).encode())


@operation("actions/re-run-job-for-workflow-run", 201, writes=True)
def rerun(call):
    job = check_run(call)
    return _run_again(call, _run_of(call, job), lambda each: each is job)


@operation("actions/re-run-workflow-failed-jobs", 201, writes=True)
def rerun_failed(call):
    run = found(next((run for run in call.repo.workflow_runs if run["id"] == call.path["run_id"]), None))
    return _run_again(call, run, lambda job: job["conclusion"] not in ("success", "skipped"))


@operation("actions/re-run-workflow", 201, writes=True)
def rerun_whole(call):
    run = found(next((run for run in call.repo.workflow_runs if run["id"] == call.path["run_id"]), None))
    for ending in ("status", "conclusion"):
        run.pop(ending, None)
    return _run_again(call, run, lambda job: True)


def _run_again(call, run, is_chosen):
    jobs = [job for job in call.repo.latest_check_runs() if job["check_suite"]["id"] == run["check_suite_id"]]
    if any(job["status"] != "completed" for job in jobs):
        raise Refusal(403, "The workflow run containing this job is already running")
    for job in filter(is_chosen, jobs):
        call.repo.add_check_run(job["head_sha"], job["name"], "pending", run=run)
    return {}


@operation("git/list-matching-refs")
def matching_refs(call):
    rows = map(str.split, call.repo.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())
    return [{"ref": ref, "object": {"sha": tip}} for ref, tip in rows if ref.startswith(f"refs/{call.path['ref']}")]

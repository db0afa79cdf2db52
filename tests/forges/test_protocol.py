"""The `Forge` contract, on a real Gitea and on the stand-in for GitHub."""

import pytest

from gate.forges.protocol import InlineComment, NotFound
from gate.repo.pulls import pull_change, why_untrusted
from gate.system.git import Repository
from tests.support.repo import Repo

pytestmark = pytest.mark.slow
LINES = {"prices.py": "".join(f"price_{number} = {number}\n" for number in range(1, 9))}


def test_a_draft_is_opened_labelled_made_ready_and_merged(forge):
    author, repo = forge.client("author"), forge.repo
    base = repo.git("rev-parse", "main")
    repo.git("checkout", "-qb", "topic/prices")
    commits = [repo.commit({"prices.py": f"price = {number}\n"}) for number in range(5)]
    repo.git("push", "-qu", "origin", "HEAD")

    draft = author.open_draft("topic/prices", author.default_branch(), "Add prices", "Fixes ünïcode")
    for label in ("review-this", "needs/a look", "review-this"):
        author.add_label(draft.number, label)
    for _ in range(2):
        author.remove_label(draft.number, "needs/a look")
        author.mark_ready(draft)

    assert (draft.title, draft.body, draft.author, draft.is_draft) == ("Add prices", "Fixes ünïcode", "author", True)
    assert (draft.head, draft.head_branch, draft.base, draft.is_fork) == (commits[-1], "topic/prices", base, False)
    ready = author.pull(draft.number)
    assert (ready.title, ready.is_draft, ready.labels, ready.merge_commit) == (
        "Add prices",
        False,
        ("review-this",),
        None,
    )
    assert [author.labelled_by(draft.number, name) for name in ("review-this", "other")] == ["author", None]
    assert author.pull_commits(draft.number) == commits
    merged = forge.merge(draft.number)
    assert (merged.is_open, merged.base, merged.merged >= merged.created) == (False, base, True)
    assert repo.git("ls-remote", "origin", "main").startswith(merged.merge_commit)
    later = forge.open_pull(LINES)
    assert [pull.number for pull in author.pulls("all")] == [later.number, draft.number]
    assert [pull.number for pull in author.pulls("open")] == [later.number]


def test_who_may_write_and_whose_code_is_trusted(forge, tmp_path):
    ours, theirs = forge.open_pull(LINES), forge.open_pull(Repo.BREAK_CART, account="stranger")
    forge.repo.git("init", "-q", "--bare", tmp_path / "empty.git")

    for account in ("bot", "maintainer"):
        rights = map(forge.client(account).may_write, ("author", "maintainer", "stranger", "nobody", "../..", ".."))
        assert list(rights) == [True, True, False, False, False, False]
    bot = forge.client()
    assert (bot.me(), why_untrusted(bot, ours), why_untrusted(bot, theirs)) == ("bot", None, "it comes from a fork")
    change = pull_change(Repository.find(tmp_path / "empty.git", forge.repo.env), bot, theirs)
    assert [file.path for file in change.files] == ["cart.py"]


def test_comments_and_issues(forge):
    bot, number = forge.client(), forge.open_issue("Totals are wrong", "See the cart.")

    posted = [bot.post_comment(number, f"Note {index % 3}") for index in range(7)]
    bot.edit_comment(posted[1], "Edited")

    assert [comment.id for comment in bot.comments(number)] == [comment.id for comment in posted]
    assert [(comment.author, comment.body) for comment in bot.comments(number)[:2]] == [
        ("bot", "Note 0"),
        ("bot", "Edited"),
    ]
    assert (bot.issue(number).title, bot.issue(number).author, bot.issue(99)) == (
        "Totals are wrong",
        "maintainer",
        None,
    )
    with pytest.raises(NotFound, match="404"):
        bot.pull(99)


def test_a_review_is_posted_once_and_its_threads_are_read_back(forge):
    bot, pull = forge.client(), forge.open_pull(LINES)
    inline = [InlineComment("prices.py", line, f"About {line}", start_line=line - 1) for line in range(2, 7)]
    forge.client("author").request_review(pull.number, "bot")
    assert bot.pull(pull.number).requested_reviewers == ("bot",)
    assert [bot.requested_by(pull.number, login) for login in ("bot", "maintainer")] == ["author", None]

    first, again = (bot.post_review(pull.number, pull.head, "request_changes", "Rework\r\n", inline) for _ in range(2))

    assert [first] == [again] == bot.reviews(pull.number)
    assert (first.author, first.verdict, first.commit) == ("bot", "request_changes", pull.head)
    assert bot.pull(pull.number).requested_reviewers == ()
    threads = bot.threads(pull.number)
    assert [(each.path, each.line, each.commit) for each in threads] == [
        ("prices.py", n, pull.head) for n in range(2, 7)
    ]
    forge.push(pull.number, {"other.py": "x = 1\n"})
    for index in range(4):
        forge.reply(pull.number, threads[1], f"Answer {index}")
    forge.thumbs_down(threads[2])
    forge.resolve(pull.number, threads[3])
    is_resolved = bot.resolve(pull.number, threads[4])
    threads = bot.threads(pull.number)
    assert [comment.body for comment in threads[1].comments] == ["About 3", *(f"Answer {index}" for index in range(4))]
    assert [each.thumbs_down for each in threads] == [(), (), ("author",), (), ()]
    assert [each.resolved_by for each in threads] == [None, None, None, "maintainer", "bot" if is_resolved else None]
    assert [(each.verdict, each.body) for each in bot.reviews(pull.number)[1:]] == [("comment", "")] * 4
    forge.client("author").request_review(pull.number, "bot")
    assert bot.pull(pull.number).requested_reviewers == ("bot",)


def test_a_request_for_changes_is_dismissed_only_by_those_who_may(forge):
    pull = forge.open_pull(LINES)
    review = forge.review(pull.number, "request_changes", "Rework", account="bot")

    assert not forge.client("stranger").dismiss_review(pull.number, review, "No")
    assert forge.client("maintainer").dismiss_review(pull.number, review, "Fixed")
    assert forge.client().reviews(pull.number)[0].is_dismissed


def test_a_verdict_on_ones_own_pull_request_becomes_a_comment(forge):
    author, pull = forge.client("author"), forge.open_pull(LINES)

    review = author.post_review(pull.number, pull.head, "approve", "Fine", [InlineComment("prices.py", 1, "Nice")])

    assert (review.verdict, len(author.reviews(pull.number)), len(author.threads(pull.number))) == ("comment", 1, 1)


def test_a_pending_review_of_ours_neither_blocks_nor_joins_the_next(forge):
    bot, pull = forge.client(), forge.open_pull(LINES)
    stale = {"path": "prices.py", "body": "Left over", forge.line_field: 1}
    forge.api("bot", "POST", f"pulls/{pull.number}/reviews", {"body": "Pending", "comments": [stale]})
    assert (bot.reviews(pull.number), bot.threads(pull.number)) == ([], [])

    bot.post_review(pull.number, pull.head, "approve", "Fine", [InlineComment("prices.py", 2, "New")])

    assert [thread.comments[0].body for thread in bot.threads(pull.number)] == ["New"]
    assert [review.verdict for review in bot.reviews(pull.number)] == ["approve"]


def test_checks_their_attempts_and_their_logs(forge):
    bot, head = forge.client(), forge.open_pull(LINES).head
    assert bot.checks(head) == []

    forge.set_check(head, "tests", "broken")
    forge.set_check(head, "tests", "failure", "collected 2 items\nFAILED test_cart.py::test_total\n")
    for state in ("pending", "broken", "failure", "success"):
        bot.set_status(head, "verify-gate/gate", state, "long 🙂\n" * 40, "https://example.com/run")

    checks = {check.name: check for check in bot.checks(head)}
    assert {name: check.state for name, check in checks.items()} == {"tests": "failure", "verify-gate/gate": "success"}
    attempts = bot.checks(head, every_attempt=True)
    assert [each.state for each in attempts] == ["broken", "failure", "pending", "broken", "failure", "success"]
    assert len({each.handle for each in attempts}) == 6
    assert "FAILED test_cart.py::test_total" in bot.check_log(checks["tests"])
    owner = forge.client("admin" if forge.kind == "gitea" else "maintainer")
    assert owner.check_log(checks["tests"]) == bot.check_log(checks["tests"])
    assert (bot.check_log(checks["verify-gate/gate"]), bot.rerun(checks["verify-gate/gate"])) == (None, False)
    is_rerun = bot.rerun(checks["tests"])
    assert is_rerun == (forge.kind == "github")  # Gitea 1.25 has no such call.
    assert {check.name: check.state for check in bot.checks(head)}["tests"] == ("pending" if is_rerun else "failure")


def test_an_open_pull_request_is_judged_by_its_targets_tip(forge):
    pull = forge.open_pull(LINES)
    forge.repo.git("checkout", "-q", "main")
    tip = forge.repo.commit({"AGENTS.md": "A new guideline.\n"})
    forge.repo.git("push", "-q")

    change = pull_change(Repository.nested_at(forge.repo.path), forge.client(), forge.pull(pull.number))

    assert (change.base, change.start, [file.path for file in change.files]) == (tip, pull.base, ["prices.py"])

"""Running the review bot, and reading what it posts."""

import json
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from tests.support.repo import InProcess, Repo
from tests.support.scripted_reviewer import need_linters, review


def sarif(*results, **run):
    return json.dumps(
        {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "Some Lint"}}, "results": results, **run}]}
    )


def result(uri, line, rule, **others):
    place = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
    return {"ruleId": rule, "message": {"text": "Look here."}, "locations": [place], **others}


MARKDOWN = MarkdownIt("gfm-like", {"linkify": False})


class Page(HTMLParser):
    """The tags of a rendered page, and its text outside code, where a forge looks for mentions and links."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.active, self._in_code = [], "", False
        self.feed(MARKDOWN.render(markdown))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_comment(self, _):
        self.tags.append("comment")

    def handle_data(self, data):
        self.active += "" if self._in_code else data


SHELL = "import subprocess\n\n\ndef run(line):\n    subprocess.call(line, shell=True)\n"


class Bot:
    """Works in an empty bare repository, as the service and the action do."""

    def __init__(self, forge, account="bot"):
        need_linters()
        self.forge, self.account, self.client = forge, account, forge.client(account)
        self.repo = Repo(forge.repo.path.parent / f"{account}.git", forge.repo.env | forge.env(account))
        forge.repo.git("init", "-q", "--bare", self.repo.path)

    def review(self, pull, *args, env=None):
        repo = InProcess(self.repo.path, self.repo.env) if env else self.repo
        return review(repo, "--pr", pull.number, "--repo", self.forge.name, *args, env=env)

    def reviews(self, pull):
        return [each for each in self.client.reviews(pull.number) if each.body.startswith("<!-- verify-gate:review")]

    def places(self, pull):
        return sorted((thread.path, thread.line) for thread in self.client.threads(pull.number))

    def thread(self, pull, path):
        return next(thread for thread in self.client.threads(pull.number) if thread.path == path)

    def standing(self, pull):
        """The verdicts that the forge counts for a merge."""
        if self.forge.kind == "gitea":
            listed = self.forge.api("bot", "GET", f"pulls/{pull.number}/reviews")
            return [each["state"] for each in listed if each["official"] and not each["dismissed"]]
        states = {"approve": "APPROVED", "request_changes": "CHANGES_REQUESTED"}
        return [states[each.verdict] for each in self.client.reviews(pull.number) if each.verdict in states]

    def is_blocking(self, pull):
        return any("CHANGES" in state for state in self.standing(pull))


def on_main(forge, files):
    forge.repo.git("checkout", "-q", "main")
    forge.repo.commit(files)
    forge.repo.git("push", "-q")

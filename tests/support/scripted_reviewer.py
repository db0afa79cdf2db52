"""A scripted reviewer, which answers by the form that it is offered. It proves the protocol, and no judgement."""

import json
from importlib.util import find_spec

from tests.support.repo import need
from tests.support.scripted_model import Call, ScriptedModel

SHOP = "def total(prices):\n    return sum(prices)\n\n\ndef last(prices):\n    return prices[-1]\n"
BUGGY = SHOP.replace("sum(prices)", "sum(prices[1:])")
SHOWS_BUG = "from shop import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5, total([2, 3])\n"


def need_linters():
    need("the extra `review`", all(map(find_spec, ("ruff", "bandit", "radon"))))


def claim(title="The first price is left out of the total", quote="return sum(prices[1:])", line=2, **others):
    usual = {"path": "shop.py", "category": "correctness", "severity": "error", "detail": "`total([2, 3])` gives 3."}
    return usual | {"title": title, "quote": quote, "line": line} | others


def form_of(body):
    last = body["tools"][-1]
    return last.get("function", last)["name"]


class ScriptedReviewer(ScriptedModel):
    """`claims` are what it finds. It refutes those whose title says "wrong", and writes the test that `tests` gives."""

    def __init__(self, *claims, tests=None, looks=(), **options):
        need("litellm", find_spec("litellm"))
        super().__init__(self._turn, **options)
        self.claims, self.tests, self.looks = list(claims), tests or {}, looks
        self.summary, self.state = "It changes the total.", "open"
        self.env = {"LLM_MODEL": "openai/gpt-4o", "LLM_BASE_URL": self.url, "LLM_API_KEY": "key-for-the-script-1"}

    def asked(self, form):
        return [
            json.dumps(request.body, ensure_ascii=False) for request in self.requests if form_of(request.body) == form
        ]

    def _turn(self, body):
        form, turn = form_of(body), sum(message["role"] == "assistant" for message in body["messages"])
        about = json.dumps(body["messages"]).partition('the claim\\">')[2].partition("</data-")[0]
        if form == "submit_review":
            if turn < len(self.looks):
                return self.looks[turn]
            return Call(form, {"summary": self.summary, "findings": self.claims})
        if form == "submit_verdict":
            return Call(form, {"reason": "Read it.", "verdict": "refuted" if "wrong" in about else "stands"})
        if form == "submit_test":
            test = next((test for title, test in self.tests.items() if title in about), {})
            return Call(form, {"path": "test_claim.py", "code": test} if isinstance(test, str) else test)
        return Call(form, {"reason": "Read it.", "state": self.state})


class Reviewed:
    def __init__(self, done):
        assert done.stdout, done.stderr
        self.status, self.stdout, self.json = done.returncode, done.stdout, json.loads(done.stdout)
        self.verdict, self.findings = self.json["verdict"], self.json["findings"]
        self.places = [(each["rule"], each["severity"], each["path"], each["line"]) for each in self.findings]

    def __repr__(self):
        return self.stdout


def review(repo, *args, **options):
    return Reviewed(repo.gate("review", "--format", "json", *args, **options))

"""The service's settings, and its reading of deliveries."""

import hmac
import json
import re
import socket
import sqlite3
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.core.errors import UsageError
from gate.pull_requests.service.config import Automation, matches, parse_config
from gate.pull_requests.service.events import is_signed, read_event
from tests.support.repo import ROOT, need

REVIEW = '[[automations]]\nrun = "review"\n'
HEADERS = {"X-GitHub-Event": "pull_request"}
PAYLOAD = {
    "action": "labeled",
    "repository": {"full_name": "Team/Shop"},
    "pull_request": {"number": 7, "head": {"sha": "a" * 40}, "updated_at": "2026-01-01T00:00:00Z"},
    "sender": {"login": "maintainer"},
    "label": {"name": "review-this"},
}


def test_the_manuals_example_reads_the_same_however_it_was_saved():
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/service.md").read_text(), re.S)[1]
    typed = example.replace("max_budget", "Max-Budget").replace('"review"', '"Review"').replace("\n", "\r\n")

    config = parse_config(example.encode(), "file")

    assert [each.run for each in config.automations] == ["gate", "review", "qa"]
    assert parse_config(typed.encode("utf-8-sig"), "file") == parse_config(typed.encode("utf-16"), "file") == config
    assert parse_config(b"version = 1", "file").automations == (Automation("review"),)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = 2\nnew_key = 1", "newer than this service reads. Upgrade"),
        ("[limits]\ndaily_budjet = 1", "Did you mean `daily_budget`"),
        ("model = 'x'", "It belongs under `automations`"),
        ("[forge]\ntoken = 'x'", "Secrets come from the environment"),
        ("[forge]\napp_id = 1", "needs both"),
        ("listen = 'everywhere'", "HOST:PORT"),
        ("# Nothing yet", "holds no setting"),
        ("automations = []", "no automation"),
        ("[[automations]]\nrun = 'reveiw'", "Did you mean `review`"),
        (REVIEW + "events = ['push']", "Did you mean `pushed`"),
        (REVIEW + "repositories = ['shop']", "OWNER/NAME"),
        (REVIEW + "base_url = 'https://me:word@example.com'", "leave out any password"),
        ("[[automations]]\nrun = 'gate'\npass_env = 'LLM_API_KEY'", "the service's secrets"),
        (REVIEW + "max_budget = 0", "above 0"),
    ],
)
def test_a_mistake_in_the_settings_names_its_fix(text, words):
    with pytest.raises(UsageError) as failure:
        parse_config(text.encode(), "file")
    assert words in f"{failure.value.cause} {failure.value.next_step}"


def test_the_last_pattern_that_fits_decides():
    names = ("team/shop", "team/old", "else/shop")
    assert [matches(name, ("team/*", "!team/old")) for name in names] == [True, False, False]
    assert [matches(name, ("!team/old",)) for name in names] == [True, False, True]


def test_both_encodings_and_each_forges_signature():
    body = json.dumps(PAYLOAD).encode()
    digest = hmac.new(b"shared", body, "sha256").hexdigest()
    for each in (body, urlencode({"payload": body}).encode()):
        event = read_event(each, HEADERS)
        assert (event.repository, event.trigger, event.names) == ("team/shop", "labeled", ("review-this",))
    good = ({"X-Hub-Signature-256": f"sha256={digest}"}, {"X-Gitea-Signature": digest}, {"X-Forgejo-Signature": digest})
    assert all(is_signed(body, headers, "shared") and not is_signed(body + b" ", headers, "shared") for headers in good)
    assert not any(is_signed(body, headers, "shared") for headers in ({}, {"X-Gitea-Signature": ""}))


PLACES = ["action", "label", "label.name", "sender.login", "repository.full_name", "pull_request"]
PLACES += ["pull_request.number", "pull_request.head.sha", "pull_request.updated_at"]
ODD = st.sampled_from([None, True, -1, 2**70, "", "\0\ud800", "0001-01-01T00:00:00+23:00", ["a"] * 40, {"name": 1}])


@given(st.sampled_from(PLACES), ODD | st.text(max_size=5))
def test_a_damaged_payload_is_refused_or_gives_an_event_that_can_be_stored(place, value):
    payload = parent = json.loads(json.dumps(PAYLOAD))
    *way, key = place.split(".")
    for step in way:
        parent = parent[step]
    parent[key] = value
    event = None

    with suppress(ValueError):
        event = read_event(json.dumps(payload).encode(), HEADERS)

    if event:
        assert type(event.number) is int
        assert b"\0" not in "".join((event.repository, event.trigger, event.head, event.sender, *event.names)).encode()


@pytest.mark.slow
def test_a_service_that_cannot_work_says_why_and_does_not_start(github, tmp_path):
    need("the extra `serve`", find_spec("dbos"))
    env, folder = github.env(), tmp_path / "service"
    folder.mkdir()

    def refusal(*words, **variables):
        done = github.repo.gate("serve", "--listen=127.0.0.1:0", *words, env=env | variables, cwd=folder)
        assert (done.returncode in (2, 3), "  next: " in done.stderr, "sesame" in done.stderr) == (True, True, False)
        return done.stderr

    assert "  team/shop" in github.repo.gate("serve", "--check", env=env, cwd=folder).stdout
    assert "no token" in refusal(VERIFY_GATE_FORGE_TOKEN="")
    assert "401" in refusal(VERIFY_GATE_FORGE_TOKEN="sesame")
    assert "could be guessed" in refusal(VERIFY_GATE_WEBHOOK_SECRET="sesame")
    assert "Cannot read" in refusal("--config=missing.toml")
    assert "not the address" in refusal(VERIFY_GATE_DATABASE_URL="mysql://me:sesame@127.0.0.1/jobs")
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "Cannot use the database" in refusal(VERIFY_GATE_DATABASE_URL=f"postgresql://me:sesame@{address}/jobs")
        assert "Cannot listen" in refusal(f"--listen={address}")
    with sqlite3.connect(folder / "verify-gate-service/jobs.sqlite") as database:
        database.execute("CREATE TABLE verify_gate_about AS SELECT 2 AS version, 0 AS created")
    assert "version 2" in refusal()

"""Which forge a command means, and which token may go there."""

import json
import os
from base64 import b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.core.errors import UsageError
from gate.forges import ci
from gate.forges.connection import connect
from gate.forges.servers import Remote, read_remote
from gate.system.git import Repository

GITHUB = "git@github.com:team/shop.git"
OWN_HOST = "https://someone:word@git.example.com:3000/forge/team/shop"
ACTIONS = {"GITHUB_REPOSITORY": "ci/repo", "GITHUB_SERVER_URL": "https://ci.example.com", "GITHUB_TOKEN": "ci"}
USUAL = {"GH_TOKEN": "gh", "GITEA_TOKEN": "tea"}


@pytest.fixture
def connected(repo, monkeypatch):
    def chosen(remote, env, name=None, kind=None, url=None):
        monkeypatch.setattr(os, "environ", {"PATH": str(repo.path), **env})  # There is no `gh` on that path.
        if remote:
            repo.git("config", "remote.origin.url", remote)
        forge = connect(Repository.find(repo.path, repo.env), name, kind, url)
        token = b64decode(forge.git_variables()["GIT_CONFIG_VALUE_1"].split()[-1]).decode().partition(":")[2]
        return f"{forge.location.kind} {forge.location.api} {forge.location.repository} {token}"

    return chosen


@pytest.mark.parametrize(
    ("remote", "env", "flags", "expected"),
    [
        (GITHUB, USUAL, {}, "github https://api.github.com team/shop gh"),
        (None, USUAL | {"VERIFY_GATE_FORGE_TOKEN": "own\n"}, {"name": "a/b"}, "github https://api.github.com a/b own"),
        (OWN_HOST, USUAL, {"kind": "forgejo"}, "gitea https://git.example.com:3000/forge/api/v1 team/shop tea"),
        (
            GITHUB,
            USUAL,
            {"kind": "github", "url": "https://Hub.example.com/api/v3/"},
            "github https://hub.example.com/api/v3 team/shop gh",
        ),
        (
            GITHUB,
            USUAL,
            {"kind": "github", "url": "https://acme.ghe.com"},
            "github https://api.acme.ghe.com team/shop gh",
        ),
        (GITHUB, ACTIONS | {"VERIFY_GATE_FORGE": "gitea"}, {}, "github https://ci.example.com/api/v3 ci/repo ci"),
        (GITHUB, ACTIONS | {"GITEA_ACTIONS": "true"}, {}, "gitea https://ci.example.com/api/v1 ci/repo ci"),
        (
            GITHUB,
            USUAL | {"VERIFY_GATE_FORGE": "Gitea", "VERIFY_GATE_FORGE_URL": "http://tea"},
            {},
            "gitea http://tea/api/v1 team/shop tea",
        ),
    ],
)
def test_the_forge_and_its_token(connected, remote, env, flags, expected):
    assert connected(remote, env, **flags) == expected


@pytest.mark.parametrize(
    ("remote", "env", "flags", "message"),
    [
        (OWN_HOST, USUAL, {}, "Which kind of forge"),
        (OWN_HOST, USUAL, {"kind": "github"}, "no token for git.example.com"),
        (OWN_HOST, ACTIONS, {"kind": "gitea"}, "no token for git.example.com"),
        (None, USUAL, {}, "No remote names"),
        (GITHUB, USUAL, {"name": "team/.."}, "does not name a repository"),
        (GITHUB, USUAL, {"kind": "gitea", "url": "https://someone:word@example.com"}, "not one that can be used"),
        (GITHUB, {"GH_TOKEN": "two words"}, {}, "GH_TOKEN holds a space"),
        (GITHUB, {"VERIFY_GATE_FORGE": "gitlab"}, {}, "no forge `gitlab`"),
    ],
)
def test_what_cannot_be_told_or_must_not_be_guessed(connected, remote, env, flags, message):
    with pytest.raises(UsageError, match=message) as failure:
        connected(remote, env, **flags)
    assert "word@" not in failure.value.cause + failure.value.next_step


def test_gh_is_asked_for_its_login_to_that_host_only(connected, repo):
    repo.write({"gh": '#!/bin/sh\necho "${GH_TOKEN:-stored}-for-$4"\n'})
    (repo.path / "gh").chmod(0o755)

    assert connected("git@hub.example.com:a/b", USUAL, kind="github").endswith(" stored-for-hub.example.com")


@pytest.mark.parametrize(
    ("payload", "ref", "number"),
    [
        ({"pull_request": {"number": 7}}, "", 7),
        ({"issue": {"number": 8, "pull_request": {"url": ""}}}, "", 8),
        ({"issue": {"number": 8}}, "refs/heads/main", None),
        ({"pull_request": {"number": True}}, "refs/pull/9/merge", 9),
    ],
)
def test_the_events_pull_request(payload, ref, number, tmp_path, monkeypatch):
    (tmp_path / "event.json").write_text(json.dumps(payload))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    monkeypatch.setenv("GITHUB_REF", ref)

    assert ci.event_pull_number() == number


WORD = st.text("abc09-_", min_size=1, max_size=5)
FORMS = ("https://{}/{}", "https://me:p@ss@{}/{}.git/", "git@{}:{}.git", "ssh://git@{}:2222/{}.git", "git://{}/{}")


@given(st.sampled_from(FORMS), WORD, WORD, WORD)
def test_every_spelling_of_a_remote_gives_the_same_place(form, host, owner, name):
    assert read_remote(form.format(f"{host}.test", f"{owner}/{name}")) == Remote(
        f"https://{host}.test", f"{owner}/{name}"
    )


@pytest.mark.parametrize("form", FORMS)
def test_nested_groups_are_part_of_the_name(form):
    assert read_remote(form.format("gitlab.com", "a/b/c")) == Remote("https://gitlab.com", "a/b/c")
    assert read_remote(form.format("own.test", "a/b/c"), nested_groups=True) == Remote("https://own.test", "a/b/c")


@given(st.lists(st.sampled_from(["https://", "file:", "/", "@", ":", "..", "a", "b.c", "?", " ", "["])).map("".join))
def test_no_remote_gives_an_address_with_credentials_or_a_name_that_climbs(url):
    if remote := read_remote(url):
        assert "@" not in remote.address
        assert ".." not in remote.name.split("/")
        assert not url.startswith(("/", "file:"))

"""The policy: where it is read from, and what its mistakes look like."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.core.errors import UsageError
from gate.core.policy import Policy
from gate.core.policy_parser import parse_policy, policy_table

LAX = '[paths]\nallow = ["*"]\n[rules]\npolicy-changed = "note"\nforbidden-path = "note"\n'
STRICT = '[paths]\nforbid = ["*.sql"]\n'


def paths(repo, *args):
    return repo.run("--only", "paths", *args)


@pytest.mark.parametrize(
    ("name", "text", "args"),
    [
        (".verify-gate.toml", LAX, []),
        (
            "pyproject.toml",
            LAX.replace("[paths", "[tool.verify-gate.paths").replace("[rules", "[tool.verify-gate.rules"),
            [],
        ),
        ("ci/gate.toml", LAX, ["--config", "ci/gate.toml"]),
    ],
)
def test_a_change_does_not_set_its_own_rules(project, name, text, args):
    project.write({name: text, "deploy/x": "x"})
    outcome = paths(project, *args)
    assert {(f["rule"], f["path"]) for f in outcome.errors} == {
        ("policy-changed", name),
        ("forbidden-path", "deploy/x"),
    }

    project.commit({"deploy/x": None})
    project.write({"deploy/x": "x"})
    assert paths(project, *args).status == 0


def test_branching_from_a_laxer_commit_gains_nothing(project):
    project.set_policy(LAX)
    project.git("branch", "work")
    project.set_policy(STRICT)
    project.git("checkout", "-q", "work")
    project.commit({"a.sql": "x"})

    assert paths(project, "--base", "main").rules == ["forbidden-path"]


def test_deleting_the_policy_or_editing_the_baseline_is_a_finding(project):
    project.set_policy(STRICT)
    project.write({".verify-gate.toml": None, ".secrets.baseline": "{}", "a.sql": "x"})

    assert paths(project).rules == ["policy-changed", "policy-changed", "forbidden-path"]


def test_the_rest_of_pyproject_is_free(project):
    project.commit({"pyproject.toml": '[project]\nname = "a"\n[tool.verify-gate]\nversion = 1\n'})
    project.write({"pyproject.toml": '[tool.verify-gate]  # moved\nversion = 1\n[project]\nname = "b"\n'})

    assert paths(project).findings == []


def test_a_config_outside_the_repository_is_the_callers_own(project, tmp_path):
    (tmp_path / "policy.toml").write_text(STRICT)
    project.write({"a.sql": "x"})

    assert paths(project, "--config", tmp_path / "policy.toml").rules == ["forbidden-path"]


def test_a_broken_policy_cannot_be_brought_in_even_by_a_person(project):
    project.write({".verify-gate.toml": "[tests]\ntimout = 5\n"})

    (finding,) = paths(project, "--profile", "person").errors

    assert (finding["rule"], finding["next_step"]) == ("policy-invalid", "Did you mean `timeout`?")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tests]\ntimout = 5", ["`tests.timout`", "`timeout`"]),
        ("[test]\ntimeout = 5", ["`test`", "`tests`"]),
        ('forbid = ["a"]', ["`paths.forbid`"]),
        ('[tests]\nprofile = "person"', ["top-level `profile`"]),
        ('[rules]\nforbiden-path = "note"', ["`forbidden-path`"]),
        ('[rules]\nsecret = "warn"', ["`warning`"]),
        ('[rules]\ntimeout = "note"', ["cannot be set"]),
        ('[tests]\ntimeout = "5"', ["`tests.timeout` must be a number"]),
        ("[tests]\ntimeout = nan", ["`tests.timeout`"]),
        ("[critic]\nthreshold = 60", ["from 0 to 1"]),
        ('[commands]\ntests = "true"', ["`commands.tests`"]),
        ('[commands]\n"../x" = "true"', ["cannot name a check"]),
        ("[commands.lint]\ntimeout = 5", ["needs the key `run`"]),
        ('[paths]\nforbid = ["./infra/"]', ["would match nothing"]),
        ('[coverage]\nexclude = ["./generated/"]', ["would match nothing"]),
        ("[review]\nexclude = ['vendor\\lib']", ["would match nothing"]),
        ("version = 2", ["Upgrade"]),
        ("[tests\n", ["line 1"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(project, text, words):
    project.set_policy(text)

    done = project.gate("run")

    assert (done.returncode, done.stdout) == (2, "")
    assert all(word in done.stderr for word in [".verify-gate.toml", *words]), done.stderr


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + STRICT.encode(),
        f"\n\n{STRICT}\n".replace("\n", "\r\n").encode(),
        STRICT.encode("utf-16"),
        b'[Paths]\nFORBID = "*.sql"',
        b'[tool.verify-gate.paths]\nforbid = ["*.sql"]',
    ],
)
def test_an_ordinary_file_reads_like_a_clean_one(project, content):
    project.commit({".verify-gate.toml": content})
    project.write({"a.sql": "x"})

    assert paths(project).rules == ["forbidden-path"]


KEYS = st.sampled_from(
    [*Policy.__dataclass_fields__, "forbid", "timeout", "command", "run", "env", "secret", "threshold", "junit", "x y"]
)
LEAVES = st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates()
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2))


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_table_gives_a_policy_or_an_error_that_names_the_file(table):
    try:
        result = parse_policy(table, "p.toml")
    except UsageError as error:
        result = error.cause
    assert isinstance(result, Policy) or result.startswith("p.toml: ")


@given(st.lists(st.from_regex(r"[a-z*/]{1,8}", fullmatch=True)), st.integers(1, 10**6))
def test_settings_come_back_as_written(patterns, timeout):
    text = f"[paths]\nforbid = {json.dumps(patterns)}\n[tests]\ntimeout = {timeout}"

    policy = parse_policy(policy_table(text.encode(), "p.toml"), "p.toml")

    assert (policy.paths.forbid, policy.tests.timeout) == (tuple(patterns), timeout)

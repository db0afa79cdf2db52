import json
import os
import re
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest

from gate.results.archive.store import read_run
from gate.results.reports import render
from tests.support.repo import Repo, need

HOSTILE = "\x1b[2J\n::error::forged\n##[error]forged\n```\n@everyone ![x](https://example.com/x.png) <img src=x>"


@pytest.fixture
def blocked(project):
    project.write(Repo.BREAK_CART | {"deploy/a,b: c": "x"})
    return project


@pytest.fixture
def hostile(project):
    project.write({"test_x.py": f"def test_x():\n    raise Exception({HOSTILE!r})\n", f"deploy/{HOSTILE[:24]}`|": "x"})
    return project


@pytest.mark.slow
def test_text_gives_the_verdict_then_where_why_and_what_next(blocked):
    done = blocked.gate("run", "--skip", "secrets,integrity,behaviour")

    text = re.sub(r"\b[0-9a-f]{7}\b|\d{8}-\d{6}-\w{8}|(?<=`)\S+python\S*", "*", done.stdout)
    assert text.splitlines() == [
        "BLOCKED  tree * against base *: 2 errors, partial run",
        "",
        "deploy/a,b: c: error [forbidden-path] Forbidden path, added.",
        "  next: Remove it from the change, unless a person means it or lists it in `paths.allow`."
        " Under the `person` profile it only warns.",
        "  help: verify-gate explain forbidden-path",
        "",
        "test_cart.py:5: error [test-failed] test_cart.py::test_total (a new failure: it passes on the base)",
        "  why:  assert total([2, 3]) == 5",
        "        assert 3 == 5",
        "         +  where 3 = total([2, 3])",
        "  next: Fix the code, then run the gate again. This test alone: `* -m pytest test_cart.py::test_total`",
        "  help: verify-gate explain test-failed",
        "",
        "paths      failed   2 changed paths",
        "secrets    skipped  not selected",
        "critic     skipped  no trajectory",
        "tests      failed   1 failed",
        "integrity  skipped  not selected",
        "coverage   skipped  the suite did not pass",
        "mutation   skipped  opt in with `mutation.enabled`",
        "behaviour  skipped  not selected",
        "profile: agent (default)",
        "To overrule a finding, a person can run `verify-gate waive` at a terminal.",
        "evidence: .git/verify-gate/runs/*",
        "To open this run in a browser: verify-gate archive serve *",
    ]


def test_progress_is_live_on_a_terminal_and_absent_in_a_pipe(project):
    project.set_policy('[tests]\ncommand = "sleep 1.2"')

    assert "\r\x1b[Ktests: " in project.at_terminal("run")[1]
    piped = project.gate("run", "--no-cache")
    assert (piped.stderr, "\x1b" in piped.stdout) == ("", False)


@pytest.mark.slow
def test_many_findings_are_cut_short_and_show_has_them_all(project):
    project.write({f"deploy/{number}": "x" for number in range(900)})

    text = project.gate("run", "--only", "paths").stdout

    assert "and 895 more [forbidden-path]" in text
    assert project.gate("archive", "show").stdout.count("[forbidden-path]") == 900
    assert len(project.gate("archive", "show", "--format", "markdown").stdout) < 65_536


@pytest.mark.slow
def test_json_keeps_the_contract(blocked):
    run = blocked.run().run

    assert {"schema": 1, "verdict": "blocked"}.items() <= run.items()
    assert {"id", "base", "tree", "artifacts"} <= run.keys()
    for check in run["checks"]:
        assert check["status"] in ("passed", "failed", "error", "skipped")
        assert isinstance(check["seconds"], float)
        assert all({"rule", "severity", "path", "line", "message"} <= finding.keys() for finding in check["findings"])


def test_sarif_is_valid(blocked):
    schema = json.loads(Path(need("the SARIF schema", os.environ.get("VERIFY_GATE_TEST_SARIF_SCHEMA"))).read_text())
    logs = [json.loads(blocked.gate("run", "--format", "sarif", *args).stdout) for args in ([], ["--base", "absent"])]

    for log in logs:
        jsonschema.validate(log, schema)
    places = [result["locations"][0]["physicalLocation"] for result in logs[0]["runs"][0]["results"]]
    assert places == [
        {"artifactLocation": {"uri": "deploy/a%2Cb%3A%20c"}},
        {"artifactLocation": {"uri": "test_cart.py"}, "region": {"startLine": 5}},
    ]
    assert logs[1]["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_sarif_opens_no_alert_for_a_waived_finding_and_keeps_within_githubs_limit(blocked):
    run = read_run(blocked.gate("run", "--format", "json", "--only", "paths").stdout.encode())
    (check,) = (each for each in run.checks if each.findings)
    (error,) = check.findings
    findings = (replace(error, severity="note", waiver="Agreed"), *[replace(error, severity="warning")] * 5000, error)

    (log,) = json.loads(render(replace(run, checks=(replace(check, findings=findings),)), "sarif"))["runs"]

    assert [result["level"] for result in log["results"]] == ["error", *["warning"] * 4999]
    assert (log["properties"]["waived"], log["properties"]["omitted"]) == (1, 1)


@pytest.mark.slow
def test_github_annotations_carry_the_place(blocked):
    first, second = blocked.gate("run", "--format", "github").stdout.splitlines()[:2]

    assert first.startswith("::error file=deploy/a%2Cb%3A c,title=verify-gate forbidden-path::")
    assert second.startswith(
        "::error file=test_cart.py,line=5,title=verify-gate test-failed::test_cart.py::test_total ("
    )


@pytest.mark.slow
def test_untrusted_text_stays_text_in_every_format(hostile):
    hostile.run()
    shown = {name: hostile.gate("archive", "show", "--format", name).stdout for name in ("text", "github", "markdown")}

    assert not any("\x1b" in text or "##[" in text for text in shown.values())
    commands = [line for line in shown["github"].splitlines() if line.lstrip().startswith("::")]
    assert [line.split("=")[0] for line in commands] == ["::error file"] * 2
    assert "@everyone" in shown["markdown"]
    outside_code = re.sub(r"(?s)(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", shown["markdown"])
    assert not re.search(r"@everyone|<img|!\[", outside_code)

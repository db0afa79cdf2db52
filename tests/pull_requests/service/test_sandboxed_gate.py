"""The program that a container's image runs for a gate job. The service's own tests use bubblewrap."""

import json

from tests.support.repo import BIN, Outcome

PROGRAM = BIN / "verify-gate-sandboxed"


def test_it_judges_the_commit_with_the_waivers_that_it_is_given(project, tmp_path):
    project.set_policy("tests.enabled = false\n")
    request = {"base": project.git("rev-parse", "HEAD"), "head": project.commit({"deploy/x": "x\n"})}

    def run(*waivers):
        (tmp_path / "request.json").write_text(json.dumps(request | {"waivers": waivers}))
        return Outcome(project.call(PROGRAM, tmp_path / "request.json", env={"CI": "true"}))

    blocked = run()
    waived = run([blocked.errors[0]["id"], "maintainer", "label on the pull request"])

    assert (blocked.status, blocked.rules, blocked.stderr) == (1, ["forbidden-path"], "")
    assert (waived.status, waived.findings[0]["waiver"]) == (0, "maintainer: label on the pull request")


def test_a_person_who_starts_it_is_sent_to_run(project):
    done = project.call(PROGRAM, "--help")

    assert (done.returncode, "Use `verify-gate run`" in done.stderr) == (2, True)

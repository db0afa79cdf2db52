"""QA with no model: declared scenarios, containment, records and replays."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.qa_projects import PAGE, SCENARIOS, TOOL, Report, edited, scenario_file, with_sandbox
from tests.support.repo import fake_aws_key, need_program, random_text, wait_until

pytestmark = pytest.mark.slow
APP = {"app.sh": "echo one\n"}
PRINTS_ONE = {"run": "sh app.sh", "equals": "one"}


@pytest.fixture
def tool(repo):
    with_sandbox(repo).commit(TOOL.files)
    return repo


@pytest.fixture
def declare(repo):
    """Commits a scenario, then makes a change that is harmless unless `change` is given."""

    def declare(*steps, files=APP, change=None, **settings):
        with_sandbox(repo).commit(files | {SCENARIOS: scenario_file(*steps, **settings)})
        repo.write(change or {"unrelated.txt": "new\n"})
        return repo

    return declare


def outputs(report, side="head"):
    return [step["output"] for step in report.steps if step["side"] == side]


def is_running(command):
    return command in subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout.splitlines()


def test_a_regression_is_shown_with_its_command_and_replays_until_it_is_fixed(tool, tmp_path):
    tool.commit(TOOL.regression)

    done = tool.gate("qa", "--base", "HEAD~", "--head", "HEAD", "--artifacts", tmp_path / "kept")

    assert done.returncode == 1, done.stdout + done.stderr
    for part in ("QA FAIL", "Regression: 'adds whole numbers'", "head: $ tally 2 3", "| total: 3", "| total: 5"):
        assert part in done.stdout
    tool.write(TOOL.good)
    same, fixed = Report(tool, "replay"), Report(tool, "replay", tmp_path / "kept", "--working-tree")
    assert (same.status, same.outcomes) == (1, ["regressed", "fails"])
    assert (fixed.status, fixed.outcomes) == (0, ["holds", "fixed"])
    assert "is not the code that" in fixed.markdown
    assert tool.git("status", "--porcelain") == "M tally.py"
    assert not list(Path(tool.env["TMPDIR"]).iterdir())


def test_what_failed_before_the_change_is_an_issue_and_no_failure(tool):
    tool.write({"unrelated.txt": "new\n"})

    report = Report(tool)

    assert (report.status, report.verdict, report.claims) == (0, "pass_with_issues", ["verified", "not_verified"])


def test_a_step_can_regress_in_a_scenario_whose_end_never_worked(declare):
    report = Report(declare({"run": "touch note"}, PRINTS_ONE, {"run": "sh later.sh"}, change={"app.sh": "echo two"}))

    assert (report.verdict, report.outcomes) == ("fail", ["regressed"])
    assert "first: touch note\nstep 5, head: $ sh app.sh" in report.markdown


@pytest.mark.parametrize("scenarios", [edited(TOOL.files, SCENARIOS, "total: 5", "total: 3"), {SCENARIOS: None}])
def test_a_change_cannot_edit_its_way_past_a_scenario(tool, scenarios):
    tool.write(TOOL.regression | scenarios | {".verify-gate.toml": "[qa]\nscenarios = 'elsewhere'\n"})

    report = Report(tool)

    assert (report.verdict, report.claims[0]) == ("fail", "failed")
    assert "--accept-scenarios" in report.markdown
    assert Report(tool, "--accept-scenarios").status == (0 if scenarios[SCENARIOS] else 3)


@pytest.mark.parametrize(
    ("step", "verdict"),
    [(PRINTS_ONE, "pass_with_issues"), (PRINTS_ONE | {"equals": "two"}, "fail"), ({"run": "echo fine"}, "partial")],
)
def test_a_scenario_that_the_change_brings_can_fail_it_but_gives_no_clean_pass(repo, step, verdict):
    with_sandbox(repo).commit(APP)
    repo.write({SCENARIOS: scenario_file(step)})

    assert Report(repo).verdict == verdict


@pytest.mark.slow
def test_a_scenario_that_the_target_has_since_reworded_still_shows_a_regression(repo):
    with_sandbox(repo).commit(TOOL.files)
    repo.git("checkout", "-qb", "topic")
    repo.commit(TOOL.regression)
    repo.git("checkout", "-q", "main")
    repo.commit({path: TOOL.files[path].replace("total:", "sum:") for path in ("tally.py", SCENARIOS)})

    assert Report(repo, "--base", "main", "--head", "topic").verdict == "fail"


def test_a_files_variables_are_expanded(repo):
    scenarios = 'env = { PATH = "$PWD/bin:$PATH", APP = "${PWD}/app.sh" }\n' + scenario_file({"run": "sh $APP"})
    with_sandbox(repo).commit(APP | {SCENARIOS: scenarios})
    repo.write({"app.sh": "echo two"})

    assert outputs(Report(repo)) == ["two\n"]


def test_running_the_unit_tests_again_is_not_qa(declare):
    report = Report(declare({"run": "python -m unittest"}, files={"test_it.py": ""}))

    assert (report.status, report.verdict) == (3, "partial"), report


def test_nothing_to_run_is_no_pass_and_nothing_changed_is_skipped(project):
    assert (empty := Report(project)).verdict == "skipped"
    assert "empty" in empty.record["reason"]
    project.write({"README.md": "Words.\n"})
    assert Report(project).verdict == "skipped"
    project.write({"cart.py": "total = max\n"})
    assert ((report := Report(project)).status, report.verdict) == (3, "partial")
    assert "holds no scenario" in report.record["reason"]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [("true", "exit 9", "fail"), ("exit 9", "exit 9", "partial"), ("exit 9", "true", "pass_with_issues")],
)
def test_a_build_that_breaks(declare, before, after, verdict):
    repo = declare(PRINTS_ONE, files=APP | {"build.sh": before}, change={"build.sh": f"{after}\n"}, setup="sh build.sh")

    report = Report(repo)

    assert report.verdict == verdict, report
    assert "exit status 9" in report.markdown.partition("### Evidence")[0]


def test_a_hang_and_a_server_that_dies_are_regressions(declare):
    files = APP | {"server.sh": "python3 -S -m http.server --bind 127.0.0.1 $PORT"}
    files[".verify-gate/qa/server.toml"] = scenario_file({"request": "/app.sh"}, start="sh server.sh")
    change = {"app.sh": "echo begun; sleep 600", "server.sh": "echo no such module; exit 4"}

    report = Report(declare(PRINTS_ONE | {"timeout": 1}, files=files, change=change))

    assert report.outcomes == ["regressed", "regressed"]
    for part in ("| begun", "did not finish within 1 s", "| no such module", "ended before it was ready"):
        assert part in report.markdown


@pytest.mark.parametrize(
    "unrunnable", [scenario_file({"request": "/"}, start="not-installed"), scenario_file({"run": "not-installed"})]
)
def test_a_scenario_that_can_run_on_neither_side_is_no_pass(declare, unrunnable):
    others = {".verify-gate/qa/other.toml": unrunnable, ".verify-gate/qa/more.yml": ""}

    report = Report(declare(PRINTS_ONE, files=APP | others))

    assert (report.status, report.outcomes) == (3, ["holds", "fails"])
    assert "`not-installed` could be run on neither side" in report.record["reason"]
    assert "more.yml" in report.record["notices"][0]


@pytest.mark.parametrize(
    ("late", "verdict"),
    [("document.body.append('Failed')", "fail"), ("missing()", "fail"), ("document.body.append('Saved')", "pass")],
)
def test_a_stated_wait_watches_for_what_must_not_happen(declare, late, verdict):
    need_program("chromium")
    page = """<button onclick="setTimeout(() => {%s}, 700)">Go</button><script>console.error(origin)</script>"""
    steps = {"visit": "/"}, {"click": "button", "lacks": "Failed", "clean_console": True, "wait": 1.5}
    start = "python3 -S -m http.server -b 127.0.0.1 $PORT"

    report = Report(declare(*steps, files={"index.html": page % ""}, change={"index.html": page % late}, start=start))

    assert report.verdict == verdict, report


def test_a_failure_that_does_not_repeat_does_not_fail_the_change(declare):
    with socket.create_server(("127.0.0.1", 0)) as server:
        files = APP | {".verify-gate.toml": "[qa]\nnetwork = 'always'\n"}
        asking = f"read -r status < /dev/tcp/127.0.0.1/{server.getsockname()[1]}; exit $status"
        gate = declare({"run": "bash app.sh"}, files=files, change={"app.sh": asking}).start_gate("qa")
        server.settimeout(60)
        for status in (b"1\n", b"0\n"):
            with server.accept()[0] as connection:
                connection.sendall(status)

    assert "failed on the head once, then worked" in gate.communicate()[0]
    assert gate.returncode == 3


def test_each_scenario_starts_from_what_the_setup_left(declare, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "data").write_text("the host's")
    wreck = f"sh app.sh; test -f built/data; test ! -e ~/litter; rm -r built; ln -s {outside} built; touch ~/litter"
    steps = ({"run": f"{wreck}; echo exit 1 > app.sh; mkdir locked; touch locked/file; chmod 0 locked"},)
    setup = ["mkdir built; echo built > built/data"]
    files = APP | {".verify-gate/qa/again.toml": scenario_file(*steps, setup=setup)}

    report = Report(declare(*steps, files=files, setup=setup))

    assert (report.outcomes, len(report.record["approaches"])) == (["holds", "holds"], 1), report
    assert (outside / "data").read_text() == "the host's"


@pytest.mark.parametrize(("network", "expected"), [("setup", "open shut"), ("never", "shut shut")])
def test_commands_get_no_key_no_home_and_the_network_only_for_setup(declare, repo, network, expected):
    secret, home = random_text(32), Path(repo.env["HOME"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"(: < /dev/tcp/127.0.0.1/{server.getsockname()[1]}) 2>/dev/null && echo open || echo shut"
        look = (
            f"env | rev; ls -a {home} {repo.path} 2>&1 || true; git status --short; git log --format=%s; echo $MIRROR"
        )
        policy = {".verify-gate.toml": f"[qa]\nnetwork = '{network}'\n"}
        declare({"run": probe}, {"run": look}, files=policy, setup=probe)
        env = {"LLM_API_KEY": secret, "VERIFY_GATE_FORGE_TOKEN": secret, "MIRROR": "near"}

        report = Report(repo, "--no-model", "--pass-env", "MIRROR", env=env)

    *probes, seen = outputs(report)
    assert " ".join(map(str.strip, probes)) == expected
    assert seen.endswith("A  unrelated.txt\nChange\nnear\n")
    assert seen.count("No such file") == 2
    assert secret[::-1] not in seen
    refused = repo.gate("qa", "--no-model", "--pass-env", "COPY", env=env | {"COPY": secret})
    assert (refused.returncode, secret in refused.stderr) == (2, False)


def test_a_copy_installed_on_this_machine_does_not_stand_in_for_the_change(declare, repo, tmp_path):
    (installed := tmp_path / "installed").mkdir()
    (installed / "tally").write_text("#!/bin/sh\necho one\n")
    (installed / "tally").chmod(0o755)
    declare({"run": "tally"}, files={"pyproject.toml": "[project.scripts]\ntally = 'tally:main'\n"})

    report = Report(repo, env={"PATH": f"{installed}:{repo.env['PATH']}"})

    assert report.verdict == "partial"
    assert "not installed from this checkout" in report.markdown


def test_with_no_sandbox_it_refuses_unless_the_machine_is_disposable(declare, tmp_path):
    seconds = f"600.{os.getpid()}"
    repo = declare({"run": f"sh app.sh; touch {tmp_path}/ran; setsid sleep {seconds} & echo ${{LLM_API_KEY:-no key}}"})
    (programs := tmp_path / "programs").mkdir()
    for name in ("git", "sh", "touch", "sleep", "setsid"):
        (programs / name).symlink_to(need_program(name))
    env = {"PATH": str(programs), "LLM_API_KEY": random_text(32)}

    refused = Report(repo, "--no-model", env=env)

    assert (refused.status, (tmp_path / "ran").exists()) == (3, False)
    assert "--disposable" in refused.record["reason"]
    allowed = Report(repo, "--no-model", "--disposable", env=env)
    assert (allowed.verdict, allowed.record["sandbox"], outputs(allowed)) == ("pass", "none", ["one\nno key\n"])
    assert not is_running(f"sleep {seconds}")


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_every_process_and_scratch_copy_ends_with_the_run(declare, ending):
    sleeper = f"sleep 601.{os.getpid()}"
    repo = declare({"run": f"setsid {sleeper} & wait"})
    with repo.start_gate("qa") as gate:
        wait_until(lambda: is_running(sleeper))
        getattr(gate, ending)()

    wait_until(lambda: not is_running(sleeper) and not os.listdir(repo.env["TMPDIR"]))


def test_the_time_limit_gives_a_partial_report_and_no_regression(declare):
    files = APP | {".verify-gate/qa/first.toml": scenario_file({"run": "sh -c true"})}

    report = Report(declare(PRINTS_ONE, files=files, change={"app.sh": "sleep 600"}), "--timeout-minutes", "0.05")

    assert (report.status, report.outcomes, report.claims[0]) == (3, ["holds", "not_run"], "verified"), report
    assert "time limit" in report.record["reason"]


def test_secrets_and_floods_stay_out_of_the_record(declare):
    key = fake_aws_key()
    flood = {"run": "head -c 5000000 /dev/zero | tr '\\0' x", "lacks": "y"}
    repo = declare({"run": "sh app.sh", "contains": key}, flood, files={"app.sh": f"echo {key}"})

    report = Report(repo)

    assert key.encode() not in repo.stored_bytes() + report.stdout.encode()
    assert len(report.stdout) < 100_000
    assert (report.verdict, report.steps[0]["misses"]) == ("partial", [])
    assert "too long to be sure" in report.markdown


def test_a_new_console_error_is_an_issue_and_a_page_with_a_secret_is_not_pictured(declare):
    need_program("chromium")
    files = {"index.html": "<p>Shop</p><script>console.error('as ever')</script>"}
    change = {"index.html": f"{files['index.html']}<p>{fake_aws_key()}</p><img src=logo.png>"}
    start = "python3 -S -m http.server --bind 127.0.0.1 $PORT"

    report = Report(declare({"visit": "/", "contains": "Shop"}, files=files, change=change, start=start))

    assert (report.verdict, report.record["screenshots"]) == ("pass_with_issues", ["step-2-base.png"]), report
    assert "localhost/logo.png" in report.markdown.partition("### Claims")[0]
    assert (report.folder / "step-2-base.png").read_bytes().startswith(b"\x89PNG")


def test_a_browser_that_cannot_start_is_no_verdict_on_the_page(repo, tmp_path):
    repo.commit(PAGE.files)
    repo.write(PAGE.regression)
    (programs := tmp_path / "programs").mkdir()
    for name in ("git", "bwrap", "python3"):
        (programs / name).symlink_to(need_program(name))

    report = Report(repo, env={"PATH": str(programs)})

    assert (report.status, report.outcomes) == (3, ["not_run"]), report
    assert "Chromium could not start" in report.markdown


def test_bad_records_and_options_are_errors_that_say_what_to_do(tool, tmp_path):
    assert "No QA run here" in tool.gate("qa", "replay").stderr
    tool.write(TOOL.good)
    record = Report(tool).record
    damaged = {"is not a QA record": [], "newer than": record | {"schema": 2}, "not a QA": record | {"claims": []}}
    for message, content in damaged.items():
        (tmp_path / "record.json").write_text(json.dumps(content))
        done = tool.gate("qa", "replay", tmp_path)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    for args in (
        ["save"],
        ["replay", "1999"],
        ["--pr"],
        ["--readable", "nowhere"],
        ["--skills", tmp_path],
        ["--artifacts", "tally.py"],
    ):
        done = tool.gate("qa", *args)
        assert (done.returncode, "next:" in done.stderr) == (2, True), done.stderr

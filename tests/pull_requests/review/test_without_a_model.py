"""The review without a model: the gate's findings, what linters find new, and SARIF."""

import json

import pytest

from tests.support.repo import Repo, fake_aws_key
from tests.support.reviews import result, sarif
from tests.support.scripted_reviewer import need_linters, review

RUNS_SHELL = "import subprocess\n\n\ndef run(command):\n    return subprocess.call(command, shell=True)\n"


def branchy(cases):
    return "def pick(n):\n" + "".join(f"    if n == {n}:\n        return {n}\n" for n in range(cases))


def test_clean_change_gets_a_comment_and_never_an_approval(project):
    project.write({"notes.txt": "A note.\n"})

    reviewed = review(project, "--no-tests", env={"ANTHROPIC_API_KEY": "set-for-another-program"})

    assert (reviewed.status, reviewed.json["schema"], reviewed.verdict, reviewed.findings) == (0, 1, "comment", [])
    assert reviewed.json["reviewer"] is None


@pytest.mark.slow
def test_gate_findings_request_changes_and_hold_no_secret(project):
    project.commit({**Repo.BREAK_CART, "deploy/keys.cfg": f"\nid = {fake_aws_key()}\n"})

    reviewed = review(project, "--base", "HEAD~", "--head", "HEAD")

    assert (reviewed.status, reviewed.verdict) == (1, "request_changes")
    assert {"forbidden-path", "secret", "test-failed"} <= {rule for rule, *_ in reviewed.places}
    assert ("secret", "error", "deploy/keys.cfg", 2) in reviewed.places
    for format_name in ("json", "text", "markdown"):
        shown = project.gate("review", "--base", "HEAD~", "--no-tests", "--format", format_name).stdout
        assert "deploy/keys.cfg" in shown
        assert fake_aws_key() not in shown


@pytest.mark.slow
def test_commits_from_elsewhere_are_not_run_even_under_the_users_name(clone, tmp_path):
    mark = tmp_path / "ran"
    other = Repo(tmp_path / "other", clone.env)
    clone.git("clone", "-q", clone.origin.path, other.path)
    trap = f"open({str(mark)!r}, 'w')\n"
    other.commit(dict.fromkeys(("conftest.py", "bandit.py", "ruff.py", "sitecustomize.py"), trap))
    clone.git("pull", "-q", other.path, "main")

    reviewed = review(clone)

    assert not mark.exists()
    assert "The tests were not run" in reviewed.json["doubts"][0]
    assert "gate: tests" in review(clone, "--tests").json["ran"]
    assert mark.exists()


@pytest.mark.slow
def test_a_rule_that_ruff_shares_with_bandit_is_raised_once(project):
    need_linters()
    project.commit({"ruff.toml": 'lint.select = ["S"]\n'})
    project.write({"jobs.py": RUNS_SHELL})

    assert review(project, "--no-tests").places == [("bandit/B602", "error", "jobs.py", 5)]


@pytest.mark.slow
def test_an_odd_name_is_linted_and_a_huge_file_is_reported(project):
    need_linters()
    project.write({"caf\udce9.py": RUNS_SHELL + "missing()\n", "table.py": "# a row\n" * 300_000})

    reviewed = review(project, "--no-tests")

    assert {rule for rule, *_ in reviewed.places} == {"bandit/B602", "ruff/F821"}, reviewed
    assert any("Too large for the linters: table.py" in doubt for doubt in reviewed.json["doubts"])
    assert "F821" in project.gate("review", "--no-tests").stdout


@pytest.mark.slow
def test_only_what_the_change_brought_is_reported(repo):
    need_linters()
    old = "import os\nimport json\n\n\ndef greet():\n    return _('hi') + json.dumps(1)\n"
    repo.commit(
        {
            "old.py": old,
            "jobs.py": RUNS_SHELL,
            "big.py": branchy(30),
            "grows.py": branchy(19),
            "was.py": "eval(input())\n",
        }
    )
    repo.write(
        {
            "old.py": "# Shifted.\n" + old.replace("json.dumps(1)", "_('there') + missing"),
            "jobs.py": RUNS_SHELL.replace("command", "line")
            + "\n\ndef again(text):\n    subprocess.call(text, shell=True)\n",
            "big.py": branchy(31),
            "grows.py": branchy(21),
            "was.py": None,
            "moved.py": "x = 1\n" * 5 + "eval(input())\n",
            "quiet.py": RUNS_SHELL.replace("True)", "True)  # nosec") + "eval(run('x'))  # nosec\n",
            "tests/data/broken.py": "def (:\n",
            "tests/test_jobs.py": RUNS_SHELL,
        }
    )

    assert review(repo, "--no-tests").places == [
        ("bandit/B602", "error", "jobs.py", 9),
        ("ruff/F821", "error", "old.py", 7),
        ("bandit/B602", "warning", "quiet.py", 5),
        ("ruff/invalid-syntax", "warning", "tests/data/broken.py", 1),
        ("radon/complexity", "note", "grows.py", 1),
        ("ruff/F401", "note", "old.py", 3),
    ]


@pytest.mark.slow
def test_ruff_settings_come_from_the_base(repo):
    need_linters()
    repo.commit({"ruff.toml": 'fix = true\nlint.select = ["T20", "I"]\n', "shop/__init__.py": ""})
    repo.write({"ruff.toml": "lint.select = []\n", "a.py": "import pytest\n\nimport shop\n\nprint(shop, pytest)\n"})

    assert review(repo, "--no-tests").places == [("ruff/T201", "note", "a.py", 5)]


@pytest.mark.slow
def test_one_habit_gets_three_comments(project):
    need_linters()
    project.write({"a.py": "".join(f"import module_{n}\n" for n in range(10))})

    findings = review(project, "--no-tests").findings

    assert (len(findings), findings[-1]["message"].endswith("7 more of this kind.")) == (3, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sarif_is_cut_down_to_the_added_lines(repo, tmp_path, encoding):
    repo.commit({"web/my app.js": "one\ntwo\n", "other.js": "one\n"})
    repo.write({"web/my app.js": "one\ntwo\nthree\n"})
    report = sarif(
        result("file:///ci/work/web/my%20app.js", 3, "absolute", level="error"),
        result("web\\my app.js", 3, "windows"),
        result("web/my app.js", 1, "old line"),
        result("web/my app.js", 3, "suppressed", suppressions=[{"kind": "inSource"}]),
        result("web/my app.js", 3, "passed", kind="pass"),
        result("other.js", 1, "called new", baselineState="new", level="note"),
        result("vendor/web/my app.js", 3, "another file"),
    )
    (tmp_path / "lint.sarif").write_text(report, encoding)

    reviewed = review(repo, "--no-tests", "--sarif", tmp_path / "lint.sarif")

    assert reviewed.places == [
        ("some-lint/absolute", "error", "web/my app.js", 3),
        ("some-lint/windows", "warning", "web/my app.js", 3),
        ("some-lint/called new", "note", "other.js", 1),
    ]
    assert "1 result of some-lint" in reviewed.json["notices"][-1]


@pytest.mark.slow
def test_a_gates_run_counts_only_for_its_own_tree(project, tmp_path):
    project.write(Repo.BREAK_CART)
    (tmp_path / "run.json").write_text(project.run().stdout)

    assert "test-failed" in [rule for rule, *_ in review(project, "--gate", tmp_path / "run.json").places]
    project.write({"more.txt": ""})
    refused = project.gate("review", "--gate", tmp_path / "run.json")
    assert (refused.returncode, "another tree" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--sarif", "cart.py"], "as SARIF"),
        (["--pr", "1", "--base", "main"], "its own base"),
        (["--max-budget", "nan"], "above 0"),
        (["--acp", "no-such-agent"], "no such program"),
    ],
)
def test_misuse_is_named(project, args, said):
    done = project.gate("review", *args)

    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_init_writes_the_workflow_once(repo):
    assert repo.gate("init", "--workflow", "review", "--uses", "acme/gate@v1").returncode == 0
    file = repo.path / ".github/workflows/verify-gate-review.yml"
    assert "uses: acme/gate/actions/review@v1\n" in file.read_text()
    assert "OWNER" not in file.read_text()

    file.write_text("mine")
    assert "left as it is" in repo.gate("init", "--workflow", "review").stdout
    assert file.read_text() == "mine"


@pytest.mark.slow
def test_eval_reverses_fixes_and_counts_alarms_on_controls(repo):
    need_linters()
    repo.commit({"a.py": "def one():\n    return uno\n", "b.py": "def two():\n    return 3\n", "c.py": "x = 1\n"})
    repo.commit({"a.py": "def one():\n    return 1\n", "test_a.py": "# one\n"}, "Fix the crash in one")
    repo.commit({"b.py": "def two():\n    return 2\n", "test_a.py": "# two\n"}, "Fix two")
    repo.commit({"c.py": "x = 2\n", "test_a.py": "# three\n"}, "Raise x")
    repo.commit({"c.py": "x = eval(input())\n", "test_a.py": "# four\n"}, "Ask for x")
    repo.commit({"b.py": "def two():\n    return 2  # Two.\n", "test_a.py": "# five\n"}, "Fix a typo")

    figures = json.loads(repo.gate("review", "eval", "--format", "json").stdout)

    shares = {
        name: (figures[name]["hits"], figures[name]["total"]) for name in ("recall", "precision", "controls_flagged")
    }
    assert shares == {"recall": (1, 2), "precision": (1, 2), "controls_flagged": (1, 2)}
    assert repo.git("status", "--porcelain") == ""

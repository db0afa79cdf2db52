"""A pass means that a fresh clone of the subject passes."""

import json
import sys

import pytest

from tests.support.repo import make_venv

EMBEDDED = "git init -q inner && touch inner/a && git -C inner add a && git -C inner commit -qm a"
FILTERED = "git config filter.f.clean 'sed /local/d' && echo 'notes filter=f' >.gitattributes && echo local >notes"


@pytest.mark.parametrize(
    ("leave", "needs"),
    [
        ("mkdir build && touch build/a", "test -e build/a"),
        ("mkdir -p docs/_build && touch docs/_build/a", "test -e docs/_build/a"),
        ("touch a.o", "test -e a.o"),
        ("mkdir empty", "test -d empty"),
        ("mkdir -p old/__pycache__ && touch old/__pycache__/a.pyc", "test -d old"),
        ("git config core.fileMode false && chmod +x cart.py", "test -x cart.py"),
        (FILTERED, "grep -q local notes"),
        (EMBEDDED, "test -e inner/a"),
        ("touch ../outside && ln -s ../outside link", "test -e link"),
    ],
)
def test_a_suite_cannot_lean_on_what_no_clone_has(project, leave, needs):
    project.write({".gitignore": "__pycache__/\nbuild/\n_build/\n*.o\n"})
    assert project.call("sh", "-c", leave).returncode == 0
    project.set_policy(f'[tests]\ncommand = "{needs}"\n')
    assert project.call("sh", "-c", needs).returncode == 0

    outcome = project.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (1, ["suite-failed"]), outcome
    assert "in a scratch checkout" in outcome.checks["tests"]["summary"]


def test_caches_keep_the_suite_in_place_and_borrowed_files_are_named(project):
    project.write({".gitignore": "__pycache__/\n.idea/\n_version.py\n", "_version.py": "", ".idea/a": ""})
    project.write({"__pycache__/a.pyc": "", ".idea/shared": ""})
    project.git("add", "--force", ".idea/shared")
    project.set_policy('[tests]\ncommand = "true"\n')

    summary = project.run("--only", "tests").checks["tests"]["summary"]

    assert summary == "`true`, judged by its exit status; with the ignored _version.py"


@pytest.mark.slow
def test_settings_above_the_repository_cannot_deselect_a_test(project, tmp_path_factory):
    project.commit({"test_more.py": "def test_more():\n    assert 0\n"})
    project.write({"../pytest.ini": "[pytest]\naddopts = -k total\n"})
    elsewhere = {"TMPDIR": str(tmp_path_factory.mktemp("elsewhere"))}

    assert project.run("--only", "tests", env=elsewhere).rules == ["test-already-failing"]
    assert project.run("--only", "tests").rules[0] == "wrong-code"  # Here the temporary folder lies below it too.


@pytest.mark.parametrize(("name", "is_reused"), [("TERM_SESSION_ID", True), ("TERMS_URL", False), ("SSH_HOST", False)])
def test_only_the_terminals_own_variables_are_no_input(project, name, is_reused):
    project.set_policy('[tests]\ncommand = "true"\n')
    project.run("--only", "tests", env={name: "a"})

    assert bool(project.run("--only", "tests", env={name: "b"}).checks["tests"]["cached_from"]) == is_reused


@pytest.mark.parametrize("how", ["path file", "finder", "npm link"])
@pytest.mark.slow
def test_an_edit_of_a_linked_sibling_package_voids_the_pass(project, tmp_path, how):
    sibling = tmp_path / "sibling"
    project.write({".gitignore": ".venv\nnode_modules\n", "../sibling/rates/table.py": "RATE = 1\n"})
    site = make_venv(project.path / ".venv", with_pytest=False)
    if how == "path file":
        (site / "rates.pth").write_text(f"{sibling}\n")
    elif how == "finder":
        origin = {"url": sibling.as_uri(), "dir_info": {"editable": True}}
        project.write({site / "rates-1.dist-info/direct_url.json": json.dumps(origin)})
    else:
        (project.path / "node_modules").mkdir()
        (project.path / "node_modules/rates").symlink_to(sibling)
    project.set_policy('[tests]\ncommand = "true"\n')
    first, second = project.run("--only", "tests"), project.run("--only", "tests")

    project.write({"../sibling/rates/table.py": "RATE = 20\n"})

    reused = [run.checks["tests"]["cached_from"] for run in (second, project.run("--only", "tests"))]
    assert reused == [first.run["id"], None]


@pytest.mark.parametrize("command", ['env -i "$(command -v python)" -I -m shop', "env -i .venv/bin/shop"])
def test_a_subprocess_with_no_variables_imports_the_subject(repo, command):
    site = make_venv(repo.path / ".venv", with_pytest=False)
    (site / "shop.pth").write_text(f"{repo.path / 'src'}\n")
    repo.write(
        {".venv/bin/shop": f"#!{repo.path}/.venv/bin/python\nimport shop\n", ".gitignore": ".venv\n__pycache__\n"}
    )
    (repo.path / ".venv/bin/shop").chmod(0o755)
    repo.write({"pyproject.toml": "", "src/shop.py": "pass\n"})
    repo.set_policy(f"[tests]\ncommand = {json.dumps(command)}\n")
    repo.write({"src/shop.py": "raise SystemExit(1)\n"})
    assert repo.run("--only", "tests", "--head", "HEAD").status == 0

    repo.commit()
    repo.write({"src/shop.py": "pass\n"})
    assert repo.run("--only", "tests", "--head", "HEAD").rules == ["suite-failed"]


EXITS = "import os, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        os._exit(0)\n"
STOPS = "import pytest\ndef test_a():\n    pytest.exit('', returncode=0)\n"
# The suite may start a runner of its own, and crash it on purpose.
NESTED = (
    "import subprocess, sys, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n"
    "        subprocess.run([sys.executable, '-m', 'unittest', 'crashing'], check=True)\n"
)
WRAPPED = {"check.sh": "PYTHONPATH=. pytest -qq\n", "crashing.py": EXITS}


@pytest.mark.parametrize(
    ("command", "test", "status"),
    [
        ("sh check.sh", EXITS, 3),
        ("sh check.sh", STOPS, 3),
        ("sh check.sh", NESTED, 0),
        ("python -m unittest", EXITS, 3),
        ("python -m unittest", NESTED, 0),
        (f"PYTHONPATH=. {sys.executable} -m pytest -q", EXITS, 3),
        (f"PYTHONPATH=. {sys.executable} -m pytest -q", NESTED, 0),
        pytest.param("cd . && pytest -p xdist.plugin -n 2", NESTED, 0, marks=pytest.mark.slow),
    ],
    ids=lambda value: {EXITS: "exits", STOPS: "stops", NESTED: "nested"}.get(value),
)
def test_a_runner_inside_any_command_must_come_to_its_end(project, command, test, status):
    project.write(WRAPPED | {"test_a.py": test})
    project.set_policy(f"[tests]\ncommand = {json.dumps(command)}\n")

    outcome = project.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (status, ["suite-incomplete"] if status else []), outcome

"""Each tree is tested with its own dependencies, by the real package managers and an index on loopback."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.projects.python.packages.requirements import RequirementsFile
from tests.support.python_projects import USES_RATES, package_index, put_on_path
from tests.support.repo import make_venv, need_program

ALLOW_DOWNLOADS = "[tests]\nallow_downloads = true\n"


@pytest.fixture
def index(tmp_path):
    with package_index(tmp_path / "index") as server:
        yield server


class Project:
    """One that depends on `rates`, and is managed by uv, poetry or pdm."""

    def __init__(self, repo, index, manager="uv"):
        self.repo, self.index, self.manager = repo, index, manager
        if manager == "uv":
            need_program("uv")
        else:
            put_on_path(repo, manager)
        repo.env |= {"POETRY_KEYRING_ENABLED": "false", "PDM_CHECK_UPDATE": "false"}
        make_venv(repo.path / ".venv", with_pytest=False)
        self.require("rates==1.0")
        self.sync()
        repo.commit(USES_RATES)

    def require(self, *requirements, lock=True):
        url = self.index.url
        source = {
            "uv": f'[[tool.uv.index]]\nurl = "{url}"\ndefault = true',
            "poetry": f'[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "own"\nurl = "{url}"',
            "pdm": f'[tool.pdm]\ndistribution = false\n[[tool.pdm.source]]\nname = "pypi"\nurl = "{url}"',
        }[self.manager]
        project = f'name = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {list(requirements)}'
        self.repo.write({"pyproject.toml": f"[project]\n{project}\n{source}\n"})
        if lock:
            self.call(self.manager, "lock")

    def sync(self):
        self.call(self.manager, "sync")

    def call(self, *words):
        done = self.repo.call(*words)
        assert done.returncode == 0, done.stdout + done.stderr

    def installed(self):
        return sorted(path.name for path in self.repo.path.glob(".venv/lib/*/site-packages/rates-*"))


def suite(repo, *args):
    return repo.run("--only", "tests", *args)


def test_a_bump_is_never_judged_on_the_old_packages(repo, index):
    project = Project(repo, index)
    project.require("rates==2.0")
    shutil.rmtree(repo.path.parent / "home/.cache/uv")
    index.requests.clear()

    (missing,) = suite(repo).errors
    assert (missing["rule"], index.requests) == ("wrong-dependencies", [])
    assert "rates is 1.0, and uv.lock has 2.0" in missing["message"]
    assert "`uv sync`" in missing["next_step"]
    assert "allow_downloads" in missing["next_step"]
    assert repo.gate("doctor").returncode == 3

    # Following the advice gets a verdict. The base's packages are gone from the cache, so nothing is said of it.
    project.sync()
    (failure,) = suite(repo).errors
    assert (failure["rule"], "on the base" in failure["message"]) == ("test-failed", False)
    assert "other dependencies than the base" in failure["next_step"]


def test_the_base_runs_with_the_bases_packages_from_the_cache(repo, index):
    project = Project(repo, index)
    repo.set_policy('[rules]\ntest-already-failing = "warning"\n')
    project.require("rates==2.0")
    project.sync()
    index.requests.clear()

    (failure,) = suite(repo).errors

    assert "it passes on the base" in failure["message"]
    assert (index.requests, project.installed()) == ([], ["rates-2.0.dist-info"])


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["uv", "poetry", "pdm"])
def test_the_projects_own_manager_builds_an_environment_beside_the_users(repo, index, manager):
    project = Project(repo, index, manager)
    repo.set_policy(ALLOW_DOWNLOADS)
    project.require("rates==2.0")

    outcome = suite(repo)

    assert (outcome.rules, project.installed()) == (["test-failed"], ["rates-1.0.dist-info"]), outcome
    assert "with the change's own dependencies" in outcome.checks["tests"]["summary"]


def test_a_fresh_clone_gets_an_environment_once_and_never_the_machines_python(repo, index):
    project = Project(repo, index)
    shutil.rmtree(repo.path / ".venv")
    repo.write({"Makefile": "test:\n\t.venv/bin/python -m unittest\n"} if shutil.which("make") else {})

    first, second = suite(repo), suite(repo, "--no-cache")

    logs = [(repo.path / each.run["artifacts"] / "dependencies.log").exists() for each in (first, second)]
    assert (first.status, second.status, logs) == (0, 0, [True, False]), first
    assert project.installed() == []


def test_the_built_environment_has_the_projects_commands_and_runs_the_subjects_code(repo, index):
    project = Project(repo, index)
    packaging = (
        '[project.scripts]\nshop = "shop:main"\n[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"'
    )
    test = (
        "import subprocess, unittest\n\n\nclass Shop(unittest.TestCase):\n"
        "    def test_command(self):\n        subprocess.run(['shop'], check=True)\n"
    )
    settings = (repo.path / "pyproject.toml").read_text() + packaging
    repo.write(
        {"pyproject.toml": settings, "src/shop/__init__.py": "def main():\n    return 0\n", "test_shop.py": test}
    )
    project.call("uv", "lock")
    repo.commit()
    shutil.rmtree(repo.path / ".venv")
    assert suite(repo).status == 0

    repo.write({"src/shop/__init__.py": "def main():\n    return 1\n"})
    (failure,) = suite(repo).errors
    assert "test_command (a new failure: it passes on the base)" in failure["message"]


def test_of_two_lists_that_pin_one_package_differently_the_installed_one_counts(repo, index, tmp_path):
    install_by_hand(make_venv(repo.path / ".venv", with_pytest=False), tmp_path / "index", "1.0")
    repo.commit(USES_RATES | {"requirements/test-old.txt": "rates<2\n", "requirements/test-new.txt": "rates==2.0\n"})
    assert repo.gate("doctor", "--no-trial").returncode == 0

    repo.write({"requirements/test-old.txt": "rates==1.1\n"})
    assert repo.gate("doctor", "--no-trial").returncode == 3


@pytest.mark.parametrize("how", ["removed from the lock", "installed by hand"])
def test_an_installed_package_that_no_clone_would_have_does_not_help(repo, index, how):
    project = Project(repo, index)
    if how == "removed from the lock":
        project.require()
    else:
        project.call("uv", "pip", "install", "extra")
        assert suite(repo).status == 0
        repo.write({"test_more.py": "import extra\n"})

    outcome = suite(repo)

    assert (outcome.status, outcome.rules) == (1, ["collection-error"]), outcome


def test_a_lock_that_is_out_of_date_or_in_conflict_is_named(repo, index):
    project = Project(repo, index)
    project.require("rates>=2", lock=False)
    (stale,) = suite(repo).errors
    repo.write({"uv.lock": "<<<<<<< ours\n"})
    (broken,) = suite(repo).errors

    assert [finding["rule"] for finding in (stale, broken)] == ["wrong-dependencies"] * 2
    assert ("is out of date" in stale["message"], "`uv lock`" in broken["next_step"]) == (True, True)


def install_by_hand(site, index, version):
    shutil.unpack_archive(index / f"rates/rates-{version}-py3-none-any.whl", site, "zip")


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"\xef\xbb\xbfRates==1.0 \\\r\n    --hash=sha256:00\r\n\r\n# via shop\r\n", 0),
        ("rates==1.0\n".encode("utf-16"), 0),
        (b"rates>=1\nabsent==1; python_version < '3'\n", 0),
        (b"-r requirements/base.txt\n", 3),
        (b"rates\n-c requirements/base.txt\n", 3),
        (b"rates==1.0\nextra\n", 3),
    ],
)
def test_requirements_files_are_read_as_pip_reads_them(repo, index, tmp_path, content, status):
    install_by_hand(make_venv(repo.path / ".venv", with_pytest=False), tmp_path / "index", "1.0")
    pins = {"requirements/base.txt": "rates==1.1\n"} if b"base.txt" in content else {}
    repo.commit(USES_RATES | pins | {"requirements.txt": content, "requirements-docs.txt": "rates==0.1\n"})

    done = repo.gate("doctor", "--no-trial")

    assert done.returncode == status, done.stdout
    assert ("pip install -r requirements.txt" in done.stdout) == bool(status)


@pytest.mark.slow
def test_pip_contacts_its_index_only_when_the_policy_allows_it(repo, index, tmp_path):
    install_by_hand(make_venv(repo.path / ".venv", with_pytest=False), tmp_path / "index", "1.0")
    repo.env["PIP_INDEX_URL"] = index.url
    # The user does without the driver, which no index has. What the change adds is asked for.
    tools = {"requirements-dev.txt": "rates\nold-driver\n"}
    repo.commit(USES_RATES | tools | {"requirements.txt": "rates==1.1\n"})
    repo.write({"requirements-dev.txt": "rates\nold-driver\nnew-tool\n"})
    (missing,) = suite(repo).errors
    assert (missing["rule"], index.requests) == ("wrong-dependencies", [])
    assert "pip install -r requirements.txt rates new-tool`" in missing["next_step"]

    repo.write(tools)
    repo.set_policy(ALLOW_DOWNLOADS)
    assert suite(repo).status == 0


@pytest.mark.parametrize("command", ["cd api && uv run sh test.sh", "sh with_db.sh"])
def test_a_container_beside_the_tests_does_not_excuse_stale_packages(repo, index, tmp_path, command):
    install_by_hand(make_venv(repo.path / ".venv", with_pytest=False), tmp_path / "index", "1.0")
    scripts = {"test.sh": "docker compose run api pytest\n", "api/test.sh": "python -m unittest\n"}
    scripts["with_db.sh"] = "docker start db && python -m unittest\n"
    repo.commit(USES_RATES | scripts | {"requirements.txt": "rates==1.1\n"})
    repo.set_policy(f'[tests]\ncommand = "{command}"\n')

    done = repo.gate("doctor", "--no-trial")

    assert (done.returncode, "rates is 1.0" in done.stdout) == (3, True), done.stdout


def test_a_project_can_ask_to_be_tested_with_whatever_is_installed(repo, index, tmp_path):
    install_by_hand(make_venv(repo.path / ".venv", with_pytest=False), tmp_path / "index", "1.0")
    repo.commit(USES_RATES | {"requirements.txt": "rates==2.0\n"})
    repo.set_policy("[tests]\nmatch_dependencies = false\n")

    assert suite(repo).status == 0


def test_the_environment_that_tox_made_is_used_where_the_usual_one_lacks_the_packages(repo, index, tmp_path):
    make_venv(repo.path / ".venv", with_pytest=False)
    install_by_hand(make_venv(repo.path / ".tox/py311", with_pytest=False), tmp_path / "index", "1.0")
    tox = "[testenv]\ndeps = -r requirements.txt\ncommands = python -m unittest\n"
    repo.commit(USES_RATES | {".gitignore": ".venv\n.tox\n", "requirements.txt": "rates==1.0\n", "tox.ini": tox})

    outcome = suite(repo)

    assert (outcome.status, ".tox/py311" in outcome.checks["tests"]["summary"]) == (0, True), outcome


def test_members_under_a_root_of_tools_settings_each_have_their_own_environment(repo, index, tmp_path):
    files = {"pyproject.toml": "[tool.poetry]\n[tool.ruff]\nline-length = 100\n", ".gitignore": ".venv\n__pycache__\n"}
    files["tox.ini"] = "[flake8]\nmax-line-length = 100\n"
    for member, version, rate in (("api", "1.0", "20"), ("worker", "2.0", "0.2")):
        install_by_hand(make_venv(repo.path / member / ".venv", with_pytest=False), tmp_path / "index", version)
        files[f"{member}/pyproject.toml"] = f'[project]\nname = "{member}"\ndependencies = ["rates=={version}"]\n'
        files[f"{member}/test_tax.py"] = USES_RATES["test_tax.py"].replace("20", rate)
    repo.commit(files)

    outcome = suite(repo)

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (0, "api: 1 passed; worker: 1 passed"), outcome


@given(st.lists(st.text(alphabet="-rc ab=<1.;#\\[]/@", max_size=14), max_size=6))
def test_any_requirements_file_is_read_to_its_end(lines):
    """Every file that it includes is itself."""
    file = RequirementsFile([*lines, "rates==1.0"], "", lambda _: "\n".join(lines))

    assert str(file.requirements[-1]) == "rates==1.0"

""".pre-commit-hooks.yaml, under the real pre-commit and real git commands."""

import os
import shutil
import sys
import sysconfig

import pytest
import yaml

from tests.support.repo import ROOT, Repo, fake_aws_key, need, need_program

MANIFEST = ROOT / ".pre-commit-hooks.yaml"


def adopt(repo, source):
    config = {"default_install_hook_types": ["pre-commit", "pre-push"], "repos": [source]}
    repo.commit({".pre-commit-config.yaml": yaml.safe_dump(config)})
    done = repo.call(need_program("pre-commit"), "install")
    assert done.returncode == 0, done.stdout


def installed_hooks():
    """The manifest's hooks, run from this environment so that nothing has to be installed."""
    return {"repo": "local", "hooks": [hook | {"language": "system"} for hook in yaml.safe_load(MANIFEST.read_text())]}


def commit_unchecked(repo, files):
    repo.write(files)
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Change", "--no-verify")


def said(done):
    return done.stdout + done.stderr


@pytest.fixture
def hooked(clone):
    adopt(clone, installed_hooks())
    clone.git("push", "-q", "--no-verify")
    return clone


def test_manifest_is_valid(repo):
    done = repo.call(need_program("pre-commit"), "validate-manifest", MANIFEST)
    assert (done.returncode, done.stdout) == (0, "")


def test_commit_all_cannot_slip_a_secret_past(hooked):
    key = fake_aws_key()
    hooked.write({"cart.py": f'total = sum\nkey = "{key}"\n'})
    done = hooked.call("git", "commit", "-am", "Add a key")
    assert done.returncode != 0
    assert "cart.py:2" in said(done)
    assert key not in said(done)


def test_commit_that_only_deletes_is_checked(hooked):
    commit_unchecked(hooked, {"deploy/app.yml": "replicas: 2\n"})
    hooked.git("push", "-q", "--no-verify")
    hooked.git("rm", "-q", "deploy/app.yml")
    done = hooked.call("git", "commit", "-m", "Remove")
    assert (done.returncode, "forbidden-path" in said(done)) == (1, True), said(done)


def test_broken_test_may_be_committed_but_not_pushed(hooked):
    hooked.commit(Repo.BREAK_CART)
    hooked.write({"cart.py": "total = sum  # repaired, but not committed\n"})
    hooked.git("add", "cart.py")
    done = hooked.push()
    assert (done.returncode, "test_total" in said(done)) == (1, True), said(done)

    hooked.git("commit", "-qm", "Repair")
    assert hooked.push().returncode == 0
    assert hooked.origin.git("rev-parse", "main") == hooked.git("rev-parse", "HEAD")


def test_pushed_branch_is_checked_rather_than_the_current_one(hooked):
    hooked.git("switch", "-qc", "topic")
    commit_unchecked(hooked, Repo.BREAK_CART)
    hooked.git("switch", "-q", "main")
    done = hooked.push("origin", "topic")
    assert (done.returncode, "test_total" in said(done)) == (1, True), said(done)


def test_first_push_of_a_repository_is_checked(project):
    """pre-commit names no commits for it."""
    key = fake_aws_key()
    project.commit({"settings.py": f'key = "{key}"\n'})
    project.commit({"settings.py": None})
    project.add_origin()
    adopt(project, installed_hooks())
    done = project.push()
    assert (done.returncode, "settings.py" in said(done)) == (1, True), said(done)


def test_real_install_runs_the_tests_in_the_projects_environment(clone, tmp_path):
    need("VERIFY_GATE_TEST_INSTALLS=1 and a package index", os.environ.get("VERIFY_GATE_TEST_INSTALLS") == "1")
    source = Repo.create(tmp_path / "source")
    shutil.copytree(ROOT / "gate", source.path / "gate", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", MANIFEST.name):
        shutil.copy(ROOT / name, source.path)
    hooks = [{"id": "verify-gate-fast"}, {"id": "verify-gate"}]
    adopt(clone, {"repo": source.path.as_uri(), "rev": source.commit(), "hooks": hooks})

    # The project's environment borrows pytest from this one, which is taken off PATH.
    clone.call(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (packages,) = clone.path.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    clone.env["PATH"] = clone.env["PATH"].partition(os.pathsep)[2]
    clone.env |= {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_", "REQUESTS_"))}
    seen = tmp_path / "seen"
    probe = f"import os, sys\n\ndef test_where():\n    print(sys.prefix, os.environ, file=open({str(seen)!r}, 'w'))\n"
    clone.commit({".gitignore": "__pycache__/\n.venv/\n", "test_where.py": probe})

    done = clone.push()
    assert done.returncode == 0, said(done)
    assert seen.read_text().startswith(str(clone.path / ".venv"))
    assert "py_env" not in seen.read_text()
    clone.commit(Repo.BREAK_CART)
    assert "test_total" in said(clone.push())

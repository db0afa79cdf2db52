"""`install`, `uninstall` and `doctor`."""

import sys

import pytest

from tests.support.repo import Repo, make_venv


@pytest.fixture
def quick(clone):
    clone.set_policy("[tests]\nenabled = false")
    clone.git("push", "-q")
    return clone


def write_hook(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\n{{ basename "$0"; echo "$1"; cat; }} > {record}\ntest ! -e {record}.refuse\n')
    path.chmod(0o755)


def push_is_gated(repo):
    repo.commit({"deploy/x": "x"})
    done = repo.push("--dry-run", "origin", "HEAD")
    repo.git("reset", "-q", "--hard", "HEAD~")
    return done.returncode != 0 and "forbidden-path" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("is_link", [False, True])
def test_an_existing_hook_keeps_its_name_arguments_input_and_veto(quick, tmp_path, is_link):
    hook, record = quick.path / ".git/hooks/pre-push", tmp_path / "record"
    write_hook(tmp_path / "script" if is_link else hook, record)
    if is_link:
        hook.symlink_to("../../../script")
    original = hook.read_text()

    assert "chained" in quick.gate("install").stdout
    quick.gate("install")

    assert push_is_gated(quick)
    assert not record.exists()  # Git LFS's hook would have uploaded by now.
    old, new = quick.git("rev-parse", "HEAD"), quick.commit({"a": "1"})
    assert quick.push("origin", "main").returncode == 0
    assert record.read_text() == f"pre-push\norigin\nrefs/heads/main {new} refs/heads/main {old}\n"
    (tmp_path / "record.refuse").touch()
    quick.commit({"a": "2"})
    assert quick.push().returncode != 0

    quick.gate("uninstall")
    assert (hook.read_text(), hook.is_symlink()) == (original, is_link)
    assert not (quick.path / ".git/hooks.chained").exists()


def test_a_chained_hook_still_finds_its_neighbours(quick, tmp_path):
    quick.write(
        {".git/hooks/pre-push": '#!/bin/sh\n. "$(dirname "$0")/helper"\n', ".git/hooks/helper": "echo helped\n"}
    )
    (quick.path / ".git/hooks/pre-push").chmod(0o755)
    quick.gate("install")
    quick.commit({"a": "1"})

    assert "helped" in quick.push().stdout


def test_a_hooks_path_in_the_checkout_is_used_and_stays_clean(quick):
    quick.git("config", "core.hooksPath", ".githooks")

    quick.gate("install")

    assert quick.git("status", "--porcelain") == ""
    assert push_is_gated(quick)
    quick.gate("uninstall")
    assert not push_is_gated(quick)


def test_a_tracked_hook_is_left_untouched_and_still_runs(quick, tmp_path):
    write_hook(quick.path / ".githooks/pre-push", tmp_path / "pushed")
    write_hook(quick.path / ".githooks/pre-commit", tmp_path / "committed")
    quick.commit()
    quick.git("config", "core.hooksPath", ".githooks")

    quick.gate("install")

    assert quick.git("status", "--porcelain") == ""
    assert push_is_gated(quick)
    assert quick.push().returncode == 0
    assert (tmp_path / "pushed").exists()
    assert (tmp_path / "committed").exists()
    quick.gate("uninstall")
    assert quick.git("config", "core.hooksPath") == ".githooks"


def test_a_global_hooks_path_gates_only_the_repository_that_asked(quick, tmp_path):
    quick.git("config", "--global", "core.hooksPath", tmp_path / "hooks")
    other = Repo(tmp_path / "other", quick.env)
    quick.git("clone", "-q", quick.origin.path, other.path)

    quick.gate("install")

    assert push_is_gated(quick)
    assert not push_is_gated(other)
    quick.gate("uninstall")
    assert not push_is_gated(quick)


def test_hooks_that_are_switched_off_are_said_to_be(quick):
    quick.git("config", "core.hooksPath", "/dev/null")

    install, doctor = quick.gate("install"), quick.gate("doctor")

    assert (install.returncode, doctor.returncode) == (2, 3)
    assert "switched off" in install.stderr
    assert "switched off" in doctor.stdout


def test_a_hook_whose_gate_is_gone_fails_closed_and_doctor_sees_it(quick):
    quick.gate("install")
    assert "starts the gate" in quick.gate("doctor").stdout
    hook = quick.path / ".git/hooks/pre-push"
    hook.write_text(hook.read_text().replace(str(sys.prefix), "/gone"))
    quick.commit({"a": "1"})

    done = quick.push()

    assert done.returncode != 0
    assert "verify-gate install" in done.stderr
    assert "is gone" in quick.gate("doctor").stdout


def test_uninstall_leaves_a_strangers_hook_alone(quick, tmp_path):
    write_hook(quick.path / ".git/hooks/pre-push", tmp_path / "record")

    assert "No pre-push hook" in quick.gate("uninstall").stdout
    assert (quick.path / ".git/hooks/pre-push").exists()


def test_doctor_names_the_interpreter_and_all_that_is_missing(project):
    make_venv(project.path / ".venv", with_pytest=False)
    project.write({".gitignore": ".venv\n"})
    project.set_policy('[commands]\nlint = "absent-linter ."')

    done = project.gate("doctor")

    assert done.returncode == 3
    for fact in (
        ".venv/bin/python",
        "pytest is not installed",
        "`absent-linter` is not installed",
        "verify-gate install",
    ):
        assert fact in done.stdout


def test_doctor_says_what_would_run(project):
    done = project.gate("doctor", env={"SHOP_API_KEY": "not-to-be-shown"})

    assert done.returncode == 0
    assert " -m pytest" in done.stdout
    assert "SHOP_API_KEY" in done.stdout
    assert "not-to-be-shown" not in done.stdout


@pytest.mark.parametrize(
    ("command", "typed", "files"),
    [
        ("install", "n\ny\n", {}),
        ("install", "n\ny\n", {"pyproject.toml": "[tool.verify-gate.tests]  # Ours\r\ntimeout = 60"}),
        ("init", "y\n", {}),
    ],
)
def test_downloads_are_offered_where_packages_are_pinned(clone, command, typed, files):
    clone.commit({"requirements.txt": "", **files})
    clone.git("push", "-q")

    assert clone.at_terminal(command, typed=typed)[0] == 0

    text = (clone.path / next(iter(files), ".verify-gate.toml")).read_text()
    assert "\nallow_downloads = true\n" in text
    assert not files or "# Ours" in text
    assert clone.run("--only", "paths").status == 0


def test_install_only_mentions_downloads_where_nobody_can_answer_for_the_whole_policy(clone):
    assert "download" not in clone.gate("install").stdout
    clone.write({"web/yarn.lock": ""})
    assert "`tests.allow_downloads`" in clone.gate("install").stdout

    clone.write({".verify-gate.toml": '[paths]\nallow = ["*"]\n'})
    assert "`tests.allow_downloads`" in clone.at_terminal("install", typed="n\ny\n")[1]
    assert clone.run("--only", "paths").rules == ["policy-changed"]

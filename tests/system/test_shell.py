"""The machine's shell does not decide a verdict."""

import json
import shutil

import pytest

from tests.support.repo import need_program


def path_with(repo, old_bash, *programs):
    folder = repo.path.parent / "bin"
    folder.mkdir()
    for name in ("git", *programs):
        (folder / name).symlink_to(shutil.which(name))
    if old_bash:
        script = f'#!/bin/sh\n[ "$1" = --version ] && echo "GNU bash, version 3.2.57" && exit\nexec {old_bash} "$@"\n'
        (folder / "bash").write_text(script)
        (folder / "bash").chmod(0o755)
    return str(folder)


@pytest.mark.parametrize(
    ("has_old_bash", "command", "rules"),
    [
        (True, "[[ a == b ]]; true", ["no-runner"]),
        (True, "(false); true", ["no-runner"]),
        (True, "false | true", ["command-failed"]),
        (False, "false | true", ["no-runner"]),
        (False, "false; true", ["command-failed"]),
        (False, "echo 'a | (b)' \"$(echo c)\" || true", []),
    ],
)
def test_a_command_whose_failure_the_shell_could_hide_is_not_run(project, has_old_bash, command, rules):
    path = path_with(project, has_old_bash and need_program("bash"))
    project.set_policy(f"[commands]\nlint = {json.dumps(command)}\n")

    assert project.run("--only", "lint", env={"PATH": path}).rules == rules


def test_a_newer_bash_later_on_the_path_is_preferred(project):
    path = path_with(project, need_program("bash"))
    project.set_policy('[commands]\nlint = "[[ a == b ]]; true"\n')

    outcome = project.run("--only", "lint", env={"PATH": f"{path}:{project.env['PATH']}"})

    assert outcome.rules == ["command-failed"]

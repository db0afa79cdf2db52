"""Misuse, help and shell completion. `tests/released` holds the spellings that must go on working."""

import shlex
import sys

import pytest

from tests.support.repo import need_program


def completions(repo, line):
    """What bash offers at the end of `line`, with the script that the manual has it load."""
    words = line.split(" ")
    script = f"""
        eval "$(_VERIFY_GATE_COMPLETE=bash_source verify-gate)"
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        compopt() {{ COMPREPLY+=("$*"); }}
        _verify_gate_completion verify-gate
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = repo.call(need_program("bash"), "-c", script)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("verify-gate r", ["run", "review"]),
        ("verify-gate archive l", ["list", "label"]),
        ("verify-gate run --st", ["--staged"]),
        ("verify-gate run --staged --format s", ["sarif"]),
        ("verify-gate run --config ", ["-o", "default"]),  # So bash completes a file name.
        ("verify-gate archive label last f", ["false-alarm"]),
        ("verify-gate qa --disposable replay --w", ["--working-tree"]),
        ("verify-gate absent --st", [""]),
    ],
)
def test_bash_completes_commands_options_and_values(repo, line, offered):
    assert completions(repo, line) == offered


def test_the_completion_variable_cannot_make_a_run_pass(project):
    project.write({"deploy/prod.yml": "replicas: 2\n"})

    outcome = project.run("--only", "paths", env={"_VERIFY_GATE_COMPLETE": "bash_source"})

    assert outcome.status == 1


def test_an_unknown_shell_names_the_known_ones(repo):
    done = repo.gate(env={"_VERIFY_GATE_COMPLETE": "csh_source"})

    assert (done.returncode, "zsh_source" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "cause", "next_step"),
    [
        (["run", "--stagde"], "--staged", "See `verify-gate run --help`."),
        (["run", "--base"], "--base needs a value", "See `verify-gate run --help`."),
        (["run", "--staged=yes"], "does not take a value", "See `verify-gate run --help`."),
        (["run", "--only", ","], "name at least one check", "See `verify-gate run --help`."),
        (["archive", "label", "last"], "Missing argument", "See `verify-gate archive label --help`."),
        (["archive", "lsit"], "There is no command `lsit`", "Did you mean `list`?"),
        (["review", "--trust", "eval"], "--trust cannot come before `eval`", "See `verify-gate review eval --help`."),
    ],
)
def test_misuse_gives_the_cause_and_the_next_step(project, words, cause, next_step):
    done = project.gate(*words)

    first, second = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in first
    assert second.startswith(f"  next: {next_step}")


@pytest.mark.parametrize("words", [["--help"], ["hook", "agent-tool"]])
def test_the_help_and_an_agents_hook_do_not_load_the_engine(repo, words):
    done = repo.call(sys.executable, "-X", "importtime", "-m", "gate", *words)

    assert (done.returncode, "gate.cli" in done.stderr) == (0, True)
    assert "gate.engine" not in done.stderr

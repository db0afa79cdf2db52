"""The command line. A command parses its options, calls the code that does the work, and prints the result."""

import gc
import io
import os
import signal
import sys

import click

from gate import __version__
from gate.cli.commands import Group, Subcommand
from gate.core.errors import GateError, UsageError

PROGRAM = "verify-gate"
COMMANDS = {
    "run": Subcommand("gate.cli.run:run", "verify the working tree, the index or a commit"),
    "wait": Subcommand("gate.cli.wait:wait", "follow a detached run, and give its verdict"),
    "install": Subcommand("gate.cli.install:install", "install the git hook, or an agent's own hooks"),
    "uninstall": Subcommand("gate.cli.uninstall:uninstall", "remove them again"),
    "init": Subcommand("gate.cli.init:init", "write a policy for this repository, or adopt an edited one"),
    "doctor": Subcommand("gate.cli.doctor:doctor", "say what would run, and what is missing"),
    "calibrate": Subcommand("gate.cli.calibrate:calibrate", "show which rules would have fired on recent commits"),
    "explain": Subcommand("gate.cli.explain:explain", "say what a rule means, and what to do about it"),
    "example": Subcommand("gate.cli.example:example", "run a finding's example again, or turn it into a test"),
    "waive": Subcommand("gate.cli.waive:waive", "record a person's exception to a finding"),
    "prompt": Subcommand("gate.cli.prompt:prompt", "tell an agent how its work will be judged"),
    "loop": Subcommand("gate.cli.loop:loop", "run an agent until the gate passes, or it stops honestly"),
    "archive": Subcommand("gate.cli.archive:archive", "review, label, replay and share stored runs"),
    "critic": Subcommand("gate.cli.critic:critic", "score agents' transcripts"),
    "review": Subcommand("gate.cli.review:review", "review a branch or a pull request"),
    "qa": Subcommand("gate.cli.qa:qa", "run the software on base and head, and report what was seen"),
    "iterate": Subcommand("gate.cli.iterate:iterate", "drive a branch to a pull request that is ready to merge"),
    "serve": Subcommand("gate.cli.serve:serve", "run the gate, the review and QA for many repositories"),
    "metrics": Subcommand("gate.cli.metrics:metrics", "measure whether it all helps"),
    "hook": Subcommand("gate.cli.hook:hook", "what the installed hooks call"),
}
_COMPLETION_VARIABLE = "_VERIFY_GATE_COMPLETE"


@click.group(
    cls=Group,
    subcommands=COMMANDS,
    allows_abbreviations=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Exit status: 0 passed, 1 blocked, 2 misuse or bad configuration, 3 could not verify.",
)
@click.version_option(__version__, message=f"{PROGRAM} %(version)s")
def verify_gate() -> None:
    """Verify a change before it leaves."""


def main(argv: list[str] | None = None) -> int:
    _prepare_process()
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except GateError as error:
        return _fail(error)
    except KeyboardInterrupt:
        return _fail(GateError("Interrupted, so nothing was verified.", "Run it again."))
    except Exception as error:
        return _fail_unexpectedly(error)
    gc.freeze()  # Spares the interpreter a last collection on its way out, which is over a tenth of a cached run.
    return status


def _prepare_process() -> None:
    gc.set_threshold(50_000)  # Start-up is most of a cached run, and makes little garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)  # So that teardown runs, as after Ctrl-C.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        # A suite would inherit "ignore", and then the gate could not interrupt it. A handler is not inherited.
        signal.signal(signal.SIGINT, lambda *_: None)


def _dispatch(words: list[str]) -> int:
    """Takes the place of click's own `main`, which ends an interrupt or a closed pipe with 1. Here 1 means blocked."""
    # A shell asks for completions with no arguments. With any, the variable must not turn a run into a pass.
    if not words and os.environ.get(_COMPLETION_VARIABLE):
        return _complete(os.environ[_COMPLETION_VARIABLE])
    try:
        with verify_gate.make_context(PROGRAM, list(words)) as context:
            status: int = verify_gate.invoke(context)
    except click.exceptions.Exit as ending:  # After --help or --version.
        return ending.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.exit_status
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else PROGRAM
        cause = " ".join(error.format_message().split())
        raise UsageError(cause, f"See `{command} --help`.") from None
    return status


def _complete(instruction: str) -> int:
    from click.shell_completion import shell_complete

    if shell_complete(verify_gate, {}, PROGRAM, _COMPLETION_VARIABLE, instruction) != 0:
        next_step = "Set it to bash_source, zsh_source or fish_source."
        raise UsageError(f"{_COMPLETION_VARIABLE} cannot be `{instruction}`.", next_step)
    return 0


def _fail_unexpectedly(error: Exception) -> int:
    from gate.results.crashes import describe_crash, is_storage_trouble

    if isinstance(error, OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the last flush would fail again.
    if isinstance(error, BrokenPipeError):
        return GateError.exit_status
    if is_storage_trouble(error):
        return _fail(GateError(str(error), "Check the path, its permissions and the disk's free space."))
    if os.environ.get("VERIFY_GATE_DEBUG"):
        raise error
    return _fail(describe_crash(error))


def _fail(error: GateError) -> int:
    from gate.results.reports.wording import printable

    lines = [*f"verify-gate: {error.cause}".splitlines(), f"  next: {error.next_step}"]
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    return error.exit_status

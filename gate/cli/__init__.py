"""The command line. Each command is a module with `configure(parser)` and `execute(args)`, loaded only when used."""

import argparse
import gc
import io
import os
import signal
import sys
from importlib import import_module

from gate import __version__
from gate.core.errors import GateError, UsageError
from gate.core.words import suggest

COMMANDS = {
    "run": "verify the working tree, the index or a commit",
    "install": "install the git hook, or an agent's own hooks",
    "uninstall": "remove them again",
    "init": "write a policy for this repository, or adopt an edited one",
    "doctor": "say what would run, and what is missing",
    "waive": "record a person's exception to a finding",
    "prompt": "tell an agent how its work will be judged",
    "loop": "run an agent until the gate passes, or it stops honestly",
    "archive": "review, label, replay and share stored runs",
    "critic": "score agents' transcripts",
    "review": "review a branch or a pull request",
    "qa": "run the software on base and head, and report what was seen",
    "iterate": "drive a branch to a pull request that is ready to merge",
    "serve": "run the gate, the review and QA for many repositories",
    "metrics": "measure whether it all helps",
    "hook": "what the installed hooks call",
}
# Of commands that also work alone. Each is a module of its own.
_SUBCOMMANDS = {("review", "eval"), ("iterate", "status"), ("iterate", "install-skill")}
_STATUSES = "exit status: 0 passed, 1 blocked, 2 misuse or bad configuration, 3 could not verify"


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(50_000)  # Start-up is most of a cached run, and makes little garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)  # So that teardown runs, as after Ctrl-C.
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except GateError as error:
        return _fail(error)
    except KeyboardInterrupt:
        return _fail(GateError("Interrupted, so nothing was verified.", "Run it again."))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the last flush would fail again.
        if isinstance(error, BrokenPipeError):
            return GateError.exit_status
        return _fail(GateError(str(error), "Check the path, its permissions and the disk's free space."))
    except Exception as error:
        if os.environ.get("VERIFY_GATE_DEBUG"):
            raise
        next_step = "This is a bug in verify-gate: report it, with the traceback that VERIFY_GATE_DEBUG=1 gives."
        return _fail(GateError(f"{type(error).__name__}: {error}", next_step))
    gc.freeze()  # Spares the interpreter a last collection on its way out.
    return status


def _dispatch(words: list[str]) -> int:
    if words and words[0] in COMMANDS:
        name = words[:2] if tuple(words[:2]) in _SUBCOMMANDS else words[:1]
        command = import_module(f"{__name__}.{'_'.join(name).replace('-', '_')}")
        program = " ".join(["verify-gate", *name])
        parser = argparse.ArgumentParser(program, description=COMMANDS[words[0]], allow_abbrev=False)
        command.configure(parser)
        status: int = command.execute(parser.parse_args(words[len(name) :]))
        return status
    if words and not words[0].startswith("-"):
        raise UsageError(f"There is no command `{words[0]}`.", suggest(words[0], COMMANDS))
    parser = argparse.ArgumentParser("verify-gate", description="Verify a change before it leaves.", epilog=_STATUSES)
    parser.add_argument("--version", action="version", version=f"verify-gate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for word, summary in COMMANDS.items():
        commands.add_parser(word, help=summary)
    parser.parse_args(words)
    parser.print_help(sys.stderr)
    return UsageError.exit_status


def _fail(error: GateError) -> int:
    from gate.results.reports.wording import printable

    lines = [*f"verify-gate: {error.cause}".splitlines(), f"  next: {error.next_step}"]
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    return error.exit_status

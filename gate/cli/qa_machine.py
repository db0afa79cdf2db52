"""The options by which a machine's owner lets things into the sandbox. No repository's policy can set them."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from gate.core.errors import CannotVerify, UsageError
from gate.pull_requests.qa.session import Confinement
from gate.system.sandbox import require_sandbox
from gate.system.sandbox.unconfined import Unconfined

_OWN_SECRETS = (
    *("LLM_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "LMNR_PROJECT_API_KEY"),
    *("VERIFY_GATE_FORGE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"),
)


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the sandbox").add_argument
    add("--disposable", action="store_true", help="this machine is thrown away afterwards: run even with no sandbox")
    add("--pass-env", metavar="NAME", action="append", help="let this variable in, such as a package index's address")
    add("--readable", metavar="PATH", action="append", type=Path, help="let commands read this path")


def chosen_confinement(args: argparse.Namespace) -> Callable[[], Confinement]:
    """Checks the options now, and looks for a sandbox only once something is to be run."""
    env = {name: os.environ[name] for name in args.pass_env or () if name in os.environ}
    secrets = [secret for name in _OWN_SECRETS if (secret := os.environ.get(name, "").strip())]
    for name, value in env.items():
        if name in _OWN_SECRETS or any(secret in value for secret in secrets if len(secret) >= 8):
            raise UsageError(f"{name} holds the model's key or the forge's token.", "Leave it out of --pass-env.")
    readable = tuple(Path(os.path.abspath(path.expanduser())) for path in args.readable or ())
    if missing := [path for path in readable if not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist.", "Correct --readable.")

    def confine() -> Confinement:
        try:
            sandbox = require_sandbox("On a machine that is thrown away afterwards, pass --disposable.")
        except CannotVerify:
            if not args.disposable:
                raise
            sandbox = Unconfined()
        return Confinement(sandbox, env, readable)

    return confine

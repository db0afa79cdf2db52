"""The token for a forge. One that was made for GitHub goes only to a host that somebody chose."""

import os
import re
import subprocess
from contextlib import suppress

from gate.core.errors import UsageError

TOKEN_VARIABLE = "VERIFY_GATE_FORGE_TOKEN"
GITHUB_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")


def token_in(*variables: str) -> str | None:
    for variable in variables:
        if token := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise UsageError(f"{variable} holds a space or a character that no token has.", "Set it again.")
            return token
    return None


def no_token(host: str, other_way: str) -> UsageError:
    return UsageError(f"There is no token for {host}.", f"Set {TOKEN_VARIABLE} or {other_way}.")


def gh_login(host: str) -> str | None:
    """What `gh auth login` stored for this host. `gh` would prefer the variables, which name no host."""
    unwanted = (*GITHUB_VARIABLES, "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    env = {name: value for name, value in os.environ.items() if name not in unwanted}
    with suppress(OSError, subprocess.TimeoutExpired):
        command = ["gh", "auth", "token", "--hostname", host]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=env, timeout=20)
        if not done.returncode and re.fullmatch(rb"[!-~]+", done.stdout.strip()):
            return done.stdout.strip().decode()
    return None

"""The settings joined with the environment's secrets, and checked before anything starts."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.errors import UsageError
from gate.forges.accounts import Account, BotAccount, GitHubApp
from gate.forges.connection import chosen_server, token_for
from gate.forges.kinds import FORGES
from gate.forges.servers import Server
from gate.pull_requests.service.config import Automation, Config

WEBHOOK_VARIABLE = "VERIFY_GATE_WEBHOOK_SECRET"
STATUS_VARIABLE = "VERIFY_GATE_STATUS_TOKEN"
_SHORTEST_SECRET = 16


@dataclass(frozen=True)
class Setup:
    config: Config
    server: Server
    account: Account
    webhook_secret: str | None = field(repr=False)
    status_token: str | None = field(repr=False)


def read_setup(config: Config) -> Setup:
    forge = config.forge
    url = forge.url or os.environ.get("VERIFY_GATE_FORGE_URL", "").strip()
    try:
        server = chosen_server(forge.kind, url, None)
    except UsageError as error:
        next_step = "Under [forge], set `kind` to github, gitea or forgejo, and `url` to https://HOST."
        raise UsageError(error.cause, next_step) from None
    account: Account
    if forge.app_key_file is None:
        account = BotAccount(server, token_for(server, is_chosen=True))
    elif not FORGES[server.kind].HAS_APPS:
        raise UsageError("Only GitHub has Apps.", "Remove `forge.app_id` and `forge.app_key_file`, and use a token.")
    else:
        try:
            account = GitHubApp(server, str(forge.app_id), Path(forge.app_key_file).read_bytes())
        except OSError as error:
            # Not named: the key itself may have been pasted there.
            raise UsageError(f"Cannot read `forge.app_key_file`: {error.strerror}.", "Give the file's path.") from None
    return Setup(config, server, account, _secret(WEBHOOK_VARIABLE), _secret(STATUS_VARIABLE))


def uses_model(automation: Automation) -> bool:
    named = automation.model or automation.base_url
    inherited = any(os.environ.get(f"LLM_{name}", "").strip() for name in ("MODEL", "BASE_URL", "API_KEY"))
    return automation.run != "gate" and bool(named or inherited)


def _secret(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    if 0 < len(value) < _SHORTEST_SECRET:
        cause = f"{variable} has under {_SHORTEST_SECRET} characters, so it could be guessed."
        raise UsageError(cause, "Make one with `openssl rand -hex 32`.")
    return value or None

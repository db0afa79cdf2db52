"""`verify-gate serve`."""

import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.options.values import PATH
from gate.core.errors import UsageError
from gate.forges.protocol import AccessDenied, ForgeError, UnusableAnswer
from gate.pull_requests.service.config import CONFIG_FILE, TARGET_MOVED, Config, read_config
from gate.pull_requests.service.setup import STATUS_VARIABLE, WEBHOOK_VARIABLE, Setup, read_setup, uses_model
from gate.results.reports.wording import printable
from gate.system.sandbox import require_sandbox

_LIBRARIES = ("aiohttp", "dbos", "jwt", "prometheus_client")
# The first character keeps click from rewrapping the lines.
_VARIABLES = f"""\b
Environment:
  VERIFY_GATE_FORGE_TOKEN     the bot account's token, unless the service is a GitHub App
  {WEBHOOK_VARIABLE}  turns on POST /webhook
  {STATUS_VARIABLE}    turns on the page at /status
  VERIFY_GATE_DATABASE_URL    postgresql://... (default: SQLite, in the service's folder)
  LLM_API_KEY                 for the review and QA"""


@click.command(cls=Command, epilog=_VARIABLES)
@click.option(
    "--config",
    "config_file",
    metavar="FILE",
    type=PATH,
    help=f"default: {CONFIG_FILE}; with no file, review every repository",
)
@click.option("--listen", metavar="HOST:PORT", help=f"default: the file's, then {Config.listen}")
@click.option(
    "--role", type=click.Choice(("all", "web", "worker")), default="all", help="only answer HTTP, or only run jobs"
)
@click.option("--check", is_flag=True, help="check the settings and the token, say what would run, and stop")
def serve(config_file: Path | None, listen: str | None, role: str, check: bool) -> int:
    if not all(map(find_spec, _LIBRARIES)):
        raise UsageError("The service's libraries are not installed.", "Install verify-gate[serve], or [all].")
    file = config_file or Path(CONFIG_FILE)
    config = read_config(file) if config_file or file.exists() else Config()
    setup = read_setup(replace(config, listen=listen or config.listen))
    listens, works = role != "worker", role != "web"
    if listens and not (setup.webhook_secret or config.forge.poll_seconds):
        next_step = f"Set {WEBHOOK_VARIABLE}, or `forge.poll_seconds` above 0."
        raise UsageError("With neither webhooks nor polling, nothing would ever run.", next_step)
    if works:
        _check_worker(setup, is_strict=check)
    if check:
        from gate.pull_requests.service.database import DATABASE_VARIABLE, Database

        if url := os.environ.get(DATABASE_VARIABLE, "").strip():
            Database(url, Path(config.folder)).engine.dispose()
        print(*map(printable, _plan(setup)), sep="\n")
        return 0
    from gate.pull_requests.service import lifetime

    return lifetime.serve(setup, listens=listens, works=works)


def _check_worker(setup: Setup, *, is_strict: bool) -> None:
    if any(each.run != "review" for each in setup.config.automations):
        require_sandbox("The service runs no repository's code outside one.")
    try:
        setup.account.check()
    except ForgeError as error:
        if is_strict or isinstance(error, AccessDenied | UnusableAnswer):
            next_step = "Check `kind` and `url` under [forge], and the token with its scopes, or the App's id and key."
            raise UsageError(error.cause, next_step) from None
        print(f"{printable(error.cause)} The service starts all the same.", file=sys.stderr)


def _plan(setup: Setup) -> list[str]:
    config, reachable = setup.config, sorted(setup.account.repositories())
    polling = f"every {config.forge.poll_seconds:g} s" if config.forge.poll_seconds else "off"
    lines = [f"{setup.server.web}: webhooks {'on' if setup.webhook_secret else 'off'}, polling {polling}"]
    for automation in config.automations:
        model = f" with a model, up to ${automation.max_budget:g} a job" if uses_model(automation) else ""
        events = [event for event in automation.events if event != TARGET_MOVED or automation.run == "gate"]
        lines.append(f"{automation.run}{model}, on {', '.join(events)}")
        covered = list(filter(automation.covers, reachable))
        lines += [f"  {name}" for name in covered or ["(no repository that this account may write to)"]]
    return lines

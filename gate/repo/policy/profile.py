"""Whether a change is judged as an agent's or as a person's."""

import os
import re
from collections.abc import Sequence

from gate.core.change import Change
from gate.core.rules import Profile
from gate.repo.inherited import own_commits
from gate.system.git import Repository

_AGENT_VARIABLES = {
    "CLAUDECODE": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CURSOR_AGENT": "cursor",
    "GEMINI_CLI": "gemini-cli",
    "OPENCODE": "opencode",
    "AI_AGENT": "",  # Its value is the name.
}
_AGENT_IDENTITY = (
    r"(?im)^(?:by|co-authored-by):.*?(noreply@(?:anthropic\.com|openai\.com|opencode\.ai|aider\.chat)|codex@openai\.com"
    r"|cursoragent@cursor\.com|aider@aider\.chat|\(aider\)|openhands@all-hands\.dev|\+copilot@users\.noreply|\[bot\])"
)


def agent_variable() -> str | None:
    return next((name for name in _AGENT_VARIABLES if os.environ.get(name)), None)


def agent_name() -> str | None:
    variable = agent_variable()
    return variable and (_AGENT_VARIABLES[variable] or os.environ[variable][:40])


def choose_profile(
    repo: Repository, change: Change, choices: dict[str, Profile | None], *, has_trajectory: bool
) -> tuple[Profile, str]:
    """The first of `choices` that is set, and why. Any sign of an agent overrides it; no sign proves nothing."""
    source, chosen = next(((source, profile) for source, profile in choices.items() if profile), ("default", "agent"))
    if chosen != "person":
        return "agent", source
    if has_trajectory:
        return "agent", "a trajectory was given"
    if variable := agent_variable():
        return "agent", f"{variable} is set"
    if sign := agent_in_commits(repo, own_commits(repo, change)):
        return "agent", f"a commit names {sign}"
    return "person", source


def agent_in_commits(repo: Repository, commits: Sequence[str]) -> str | None:
    if not commits:
        return None
    identities = "--format=by: %an <%ae>%nby: %cn <%ce>%n%B"
    log = repo.text("rev-list", "--no-walk", identities, "--stdin", stdin="\n".join(commits).encode())
    return sign[1] if (sign := re.search(_AGENT_IDENTITY, log)) else None

"""Which forge, repository and token a command means: its flags, the CI event, our variables, then the remote."""

import os

from gate.core.errors import UsageError
from gate.forges.protocol import Forge, ForgeKind
from gate.forges.servers import GITHUB, KINDS, Remote, Server, read_remote, repository_name
from gate.forges.tokens import GITEA_VARIABLES, GITHUB_VARIABLES, TOKEN_VARIABLE, gh_login, token_in
from gate.system.git import Repository


def connect(repo: Repository, name: str | None, kind: str | None, url: str | None) -> Forge:
    """Sends nothing yet."""
    remote, ci = first_remote(repo), _ci_server()
    wanted = _kind(kind) if kind else None
    if ci and wanted in (None, ci.kind) and (not url or Server.at(ci.kind, url).web == ci.web):
        server, is_chosen = ci, True
        name = name or os.environ["GITHUB_REPOSITORY"]
    else:
        url = url or os.environ.get("VERIFY_GATE_FORGE_URL", "").strip()
        server, is_chosen = chosen_server(kind, url, remote), bool(url)
    if not (name := name or (remote.name if remote else None)):
        raise UsageError("No remote names a repository on a forge.", "Pass --repo OWNER/NAME.")
    return forge_at(server, repository_name(name), token_for(server, is_chosen=is_chosen, is_ci=server is ci))


def forge_at(server: Server, name: str, token: str) -> Forge:
    if server.kind == "github":
        from gate.forges.github.client import GitHub

        return GitHub(server, name, token)
    from gate.forges.gitea.client import Gitea

    return Gitea(server, name, token)


def first_remote(repo: Repository) -> Remote | None:
    addresses = (repo.text("remote", "get-url", "--", name) for name in repo.remotes())
    return next(filter(None, map(read_remote, addresses)), None)


def _kind(word: str) -> ForgeKind:
    if word.strip().lower() not in KINDS:
        raise UsageError(f"There is no forge `{word}`.", "Use github, gitea or forgejo.")
    return KINDS[word.strip().lower()]


def _ci_server() -> Server | None:
    """Gitea and Forgejo Actions set GitHub's variables too."""
    env = os.environ.get
    web, api = env("GITHUB_SERVER_URL", ""), env("GITHUB_API_URL", "").rstrip("/")
    if not (env("GITHUB_REPOSITORY") and (web or api)):
        return None
    is_gitea = env("GITEA_ACTIONS") or env("FORGEJO_ACTIONS") or api.endswith("/api/v1")
    server = Server.at("gitea" if is_gitea else "github", web or api)
    return server._replace(api=api or server.api)


def chosen_server(word: str | None, url: str, remote: Remote | None) -> Server:
    word = word or os.environ.get("VERIFY_GATE_FORGE", "").strip()
    kind = _kind(word) if word else None
    if not (url or remote) and kind == "gitea":
        raise UsageError("Nothing says where the forge is.", "Pass --forge-url https://HOST.")
    server = Server.at(kind or "github", url or (remote.address if remote else GITHUB))
    if not kind and server.web != GITHUB:
        next_step = "Pass --forge github, gitea or forgejo, or set VERIFY_GATE_FORGE."
        raise UsageError(f"Which kind of forge {server.host} is cannot be told from its address.", next_step)
    return server


def token_for(server: Server, *, is_chosen: bool, is_ci: bool = False) -> str:
    if server.kind == "gitea":
        token = token_in(TOKEN_VARIABLE, *GITEA_VARIABLES, *(["GITHUB_TOKEN"] if is_ci else []))
        other_way = "GITEA_TOKEN"
    elif is_chosen or server.web == GITHUB:
        token = token_in(TOKEN_VARIABLE, *GITHUB_VARIABLES) or gh_login(server.host)
        other_way = "GH_TOKEN, or run `gh auth login`"
    else:
        token = token_in(TOKEN_VARIABLE) or gh_login(server.host)
        other_way = f"pass --forge-url {server.web} to let GH_TOKEN go there"
    if not token:
        raise UsageError(f"There is no token for {server.host}.", f"Set {TOKEN_VARIABLE} or {other_way}.")
    return token

"""Gitea and Forgejo as a `ForgeKind`: their addresses, their tokens and their client."""

from gate.forges.gitea.client import Gitea
from gate.forges.protocol import Forge
from gate.forges.servers import Server
from gate.forges.tokens import TOKEN_VARIABLE, no_token, token_in
from gate.forges.transport import Transport

PUBLIC_ADDRESS: str | None = None
HAS_NESTED_GROUPS = False
HAS_APPS = False


def server_at(web: str) -> Server:
    return Server("gitea", web, f"{web}/api/v1")


def token_for(server: Server, *, is_chosen: bool, is_ci: bool) -> str:
    variables = [TOKEN_VARIABLE, "GITEA_TOKEN", "FORGEJO_TOKEN"]
    if is_ci:  # Gitea Actions gives its own token GitHub's name.
        variables.append("GITHUB_TOKEN")
    token = token_in(*variables)
    if not token:
        raise no_token(server.host, "GITEA_TOKEN")
    return token


def transport_to(server: Server, token: str) -> Transport:
    return Transport(server.api, token, paging=("limit", 50))


def forge_at(server: Server, name: str, token: str) -> Forge:
    return Gitea(server, name, token, transport_to(server, token))


def pull_page(server: Server, name: str, number: int) -> str:
    return f"{server.web}/{name}/pulls/{number}"

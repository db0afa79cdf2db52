"""GitHub as a `ForgeKind`: its addresses, its tokens and its client."""

from urllib.parse import urlsplit

from gate.core.regex import regex
from gate.forges.github.client import GitHub
from gate.forges.protocol import Forge
from gate.forges.servers import Server
from gate.forges.tokens import GITHUB_VARIABLES, TOKEN_VARIABLE, gh_login, no_token, token_in
from gate.forges.transport import Transport

PUBLIC_ADDRESS: str | None = "https://github.com"
HAS_NESTED_GROUPS = False
HAS_APPS = True

_HOSTED_BY_GITHUB = regex(r"(?:api\.|www\.)?(github\.com|[\w-]+\.ghe\.com)")


def server_at(web: str) -> Server:
    if hosted := _HOSTED_BY_GITHUB.fullmatch(urlsplit(web).netloc):
        return Server("github", f"https://{hosted[1]}", f"https://api.{hosted[1]}")
    return Server("github", web, f"{web}/api/v3")


def token_for(server: Server, *, is_chosen: bool, is_ci: bool) -> str:
    # GH_TOKEN names no host, so it must not go to one that only a remote names.
    if is_chosen or server.web == PUBLIC_ADDRESS:
        token = token_in(TOKEN_VARIABLE, *GITHUB_VARIABLES)
        other_way = "GH_TOKEN, or run `gh auth login`"
    else:
        token = token_in(TOKEN_VARIABLE)
        other_way = f"pass --forge-url {server.web} to let GH_TOKEN go there"
    token = token or gh_login(server.host)
    if not token:
        raise no_token(server.host, other_way)
    return token


def transport_to(server: Server, token: str) -> Transport:
    # github.com asks for a second between writes.
    return Transport(server.api, token, write_gap=1 if server.web == PUBLIC_ADDRESS else 0)


def forge_at(server: Server, name: str, token: str) -> Forge:
    return GitHub(server, name, token, transport_to(server, token))


def pull_page(server: Server, name: str, number: int) -> str:
    return f"{server.web}/{name}/pull/{number}"

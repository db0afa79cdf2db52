"""Which forge, repository and token a command means: its flags, the CI event, our variables, then the remote."""

import os

from gate.core.errors import UsageError
from gate.forges import ci
from gate.forges.kinds import FORGES, ForgeKind, kind_named, known_kinds, server_at
from gate.forges.protocol import Forge
from gate.forges.servers import Remote, Server, read_remote, repository_name, web_address
from gate.system.git import Repository

# It is taken only for its public server. Any other host must have its kind named.
_ASSUMED_KIND = "github"


def connect(repo: Repository, name: str | None, kind: str | None, url: str | None) -> Forge:
    """Sends nothing yet."""
    home = ci.home()
    server = _ci_server(home, kind, url) if home else None
    if home and server:
        name = name or home.repository
        is_ci = is_chosen = True
    else:
        url = url or os.environ.get("VERIFY_GATE_FORGE_URL", "").strip()
        remote = _first_remote(repo, _named_kind(kind) or FORGES[_ASSUMED_KIND])
        server = chosen_server(kind, url, remote)
        if remote and not name:
            name = remote.name
        is_ci, is_chosen = False, bool(url)
    if not name:
        raise UsageError("No remote names a repository on a forge.", "Pass --repo OWNER/NAME.")
    name = repository_name(name, nested_groups=FORGES[server.kind].HAS_NESTED_GROUPS)
    return forge_at(server, name, token_for(server, is_chosen=is_chosen, is_ci=is_ci))


def forge_at(server: Server, name: str, token: str) -> Forge:
    return FORGES[server.kind].forge_at(server, name, token)


def token_for(server: Server, *, is_chosen: bool, is_ci: bool = False) -> str:
    return FORGES[server.kind].token_for(server, is_chosen=is_chosen, is_ci=is_ci)


def chosen_server(word: str | None, url: str, remote: Remote | None) -> Server:
    named = _named_kind(word)
    kind = named or FORGES[_ASSUMED_KIND]
    address = url or (remote.address if remote else kind.PUBLIC_ADDRESS)
    if not address:
        raise UsageError("Nothing says where the forge is.", "Pass --forge-url https://HOST.")
    server = kind.server_at(web_address(address))
    if not named and server.web != kind.PUBLIC_ADDRESS:
        next_step = f"Pass --forge {known_kinds()}, or set VERIFY_GATE_FORGE."
        raise UsageError(f"Which kind of forge {server.host} is cannot be told from its address.", next_step)
    return server


def _named_kind(word: str | None) -> ForgeKind | None:
    word = word or os.environ.get("VERIFY_GATE_FORGE", "").strip()
    return kind_named(word) if word else None


def _first_remote(repo: Repository, kind: ForgeKind) -> Remote | None:
    for name in repo.remotes():
        url = repo.text("remote", "get-url", "--", name)
        if remote := read_remote(url, nested_groups=kind.HAS_NESTED_GROUPS):
            return remote
    return None


def _ci_server(home: ci.Home, kind: str | None, url: str | None) -> Server | None:
    """The server that runs this CI job, unless the flags name another."""
    server = server_at(home.kind, home.web or home.api)
    if kind and kind_named(kind) is not FORGES[home.kind]:
        return None
    if url and server_at(home.kind, url).web != server.web:
        return None
    return server._replace(api=home.api or server.api)

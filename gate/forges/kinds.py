"""The kinds of forge. A new one is a package with a `kind` module, and one line in `FORGES`."""

from typing import Protocol

from gate.core.errors import UsageError
from gate.forges.gitea import kind as gitea
from gate.forges.github import kind as github
from gate.forges.protocol import Forge
from gate.forges.servers import Server, web_address
from gate.forges.transport import Transport


class ForgeKind(Protocol):
    """What the gate must know of a kind of forge before it has a repository there. A module satisfies it."""

    PUBLIC_ADDRESS: str | None
    """The server that is meant when none is named."""
    HAS_NESTED_GROUPS: bool
    """A repository's name can have more than two parts. Otherwise, earlier parts belong to the server's address."""
    HAS_APPS: bool
    """The service can sign in as an App, in place of a bot account."""

    def server_at(self, web: str) -> Server: ...

    def token_for(self, server: Server, *, is_chosen: bool, is_ci: bool) -> str:
        """Raises `UsageError` if there is none. `is_chosen` says that the user or CI named the server, not a remote."""

    def transport_to(self, server: Server, token: str) -> Transport: ...

    def forge_at(self, server: Server, name: str, token: str) -> Forge: ...

    def pull_page(self, server: Server, name: str, number: int) -> str: ...


FORGES: dict[str, ForgeKind] = {
    "github": github,
    "gitea": gitea,
    "forgejo": gitea,
}


def kind_named(word: str) -> ForgeKind:
    kind = FORGES.get(word.strip().lower())
    if kind is None:
        raise UsageError(f"There is no forge `{word}`.", f"Use {known_kinds()}.")
    return kind


def known_kinds() -> str:
    *others, last = FORGES
    return f"{', '.join(others)} or {last}"


def server_at(kind: str, address: str) -> Server:
    """From the address of its pages, or of its API."""
    return kind_named(kind).server_at(web_address(address))


def transport_to(server: Server, token: str) -> Transport:
    return FORGES[server.kind].transport_to(server, token)

"""Where a forge is: its addresses, from what a person types or a remote holds."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from gate.core.errors import UsageError
from gate.forges.protocol import ForgeKind

KINDS: dict[str, ForgeKind] = {"github": "github", "gitea": "gitea", "forgejo": "gitea"}
GITHUB = "https://github.com"

_NAME = re.compile(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", re.ASCII)
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w.~%/-]*)?", re.ASCII | re.I)
_WEB_REMOTE = re.compile(r"(https?://)(?:[^/]*@)?([^/@]+)((?:/[^/]+)*?)/([^/]+/[^/]+?)(?:\.git)?/?", re.I)
_SSH_REMOTE = re.compile(r"(?:[\w+]+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+(?=/))?[:/]/?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


class Server(NamedTuple):
    kind: ForgeKind
    web: str
    api: str

    @classmethod
    def at(cls, kind: ForgeKind, address: str) -> "Server":
        """From the address of its pages, or of its API."""
        if not _ADDRESS.fullmatch(address := address.strip()):
            # Not quoted: it may hold a password.
            next_step = "Write it as https://HOST, with no user name, password or query."
            raise UsageError("The forge's address is not one that can be used.", next_step)
        parts = urlsplit(address)
        host, path = parts.netloc.lower(), re.sub(r"/api/v[13]$", "", parts.path.rstrip("/"))
        if kind == "github" and (hosted := re.fullmatch(r"(?:api\.|www\.)?(github\.com|[\w-]+\.ghe\.com)", host)):
            return cls(kind, f"https://{hosted[1]}", f"https://api.{hosted[1]}")
        web = f"{parts.scheme}://{host}{path}"
        return cls(kind, web, f"{web}/api/{'v3' if kind == 'github' else 'v1'}")

    @property
    def host(self) -> str:
        return urlsplit(self.web).netloc


class Remote(NamedTuple):
    address: str
    """The server's, with no credentials."""
    name: str

    @property
    def host(self) -> str:
        return re.sub(r":\d+$", "", self.address.split("/")[2])


def read_remote(url: str) -> Remote | None:
    if found := _WEB_REMOTE.fullmatch(url):
        remote = Remote((found[1] + found[2]).lower() + found[3], found[4])
    elif ":" in url and not url.startswith("file:") and (found := _SSH_REMOTE.fullmatch(url)):
        remote = Remote(f"https://{found[1].lower()}".replace("//ssh.github.com", "//github.com"), found[2])
    else:
        return None
    return remote if is_repository_name(remote.name) and _ADDRESS.fullmatch(remote.address) else None


def is_repository_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def repository_name(name: str) -> str:
    if not is_repository_name(name):
        raise UsageError(f"`{name}` does not name a repository.", "Write it as OWNER/NAME.")
    return name

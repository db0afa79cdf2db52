"""Where a forge is: its addresses, from what a person types or a remote holds."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from gate.core.errors import UsageError
from gate.core.regex import regex

_NAME = regex(r"[\w-][\w.-]*(?:/(?!\.+(?:/|$))[\w.-]+)+", re.ASCII)
_ADDRESS = regex(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w.~%/-]*)?", re.ASCII | re.I)
_WEB_REMOTE = regex(r"(?P<scheme>https?://)(?:[^/]*@)?(?P<host>[^/@]+)/(?P<path>.+?)(?:\.git)?/?", re.I)
_SSH_REMOTE = regex(
    r"(?:[\w+]+://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+(?=/[^/]+/[^/])|:|(?=/))/?(?P<path>[\w./-]+?)(?:\.git)?/?"
)
# These are known to have nested groups, even when nothing names the kind of forge.
_HOSTS_WITH_GROUPS = ("gitlab.com",)


class Server(NamedTuple):
    kind: str
    """A key of `kinds.FORGES`."""
    web: str
    api: str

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


def web_address(address: str) -> str:
    """The address of a server's pages, from that or from the address of its API."""
    address = address.strip()
    if not _ADDRESS.fullmatch(address):
        # Not quoted: it may hold a password.
        next_step = "Write it as https://HOST, with no user name, password or query."
        raise UsageError("The forge's address is not one that can be used.", next_step)
    parts = urlsplit(address)
    path = re.sub(r"/api/v\d$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def read_remote(url: str, *, nested_groups: bool = False) -> Remote | None:
    """`https://host/a/b/c` is the repository `a/b/c` on a forge with nested groups, and `b/c` on any other."""
    web = _WEB_REMOTE.fullmatch(url)
    found = web or _ssh_remote(url)
    if not found:
        return None
    host = found["host"].lower()
    nested_groups = nested_groups or host in _HOSTS_WITH_GROUPS
    name = found["path"]
    if not web:
        address = f"https://{host}".replace("//ssh.github.com", "//github.com")
    elif nested_groups:
        address = web["scheme"].lower() + host
    else:
        parts = name.split("/")
        address = "/".join([web["scheme"].lower() + host, *parts[:-2]])
        name = "/".join(parts[-2:])
    if is_repository_name(name, nested_groups=nested_groups) and _ADDRESS.fullmatch(address):
        return Remote(address, name)
    return None


def _ssh_remote(url: str) -> re.Match[str] | None:
    is_local = ":" not in url or url.startswith("file:")
    return None if is_local else _SSH_REMOTE.fullmatch(url)


def is_repository_name(name: str, *, nested_groups: bool = False) -> bool:
    return bool(_NAME.fullmatch(name)) and (nested_groups or name.count("/") == 1)


def repository_name(name: str, *, nested_groups: bool = False) -> str:
    if not is_repository_name(name, nested_groups=nested_groups):
        raise UsageError(f"`{name}` does not name a repository.", "Write it as OWNER/NAME.")
    return name

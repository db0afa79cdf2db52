"""The evidence that the gate's action has uploaded to GitHub Actions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from gate.core.errors import CannotVerify, UsageError
from gate.core.nested import dig
from gate.forges.protocol import AccessDenied, ForgeError
from gate.forges.servers import read_remote, repository_name
from gate.forges.tokens import GITHUB_VARIABLES, gh_login, token_in
from gate.forges.transport import Transport

_PREFIX = "verify-gate"


class Artifact(NamedTuple):
    id: int
    name: str
    is_from_fork: bool


def host_and_name(url: str) -> tuple[str, str] | None:
    remote = read_remote(url)
    return (remote.host, remote.name) if remote else None


class Artifacts:
    def __init__(self, host: str, repository: str) -> None:
        self._path = f"/repos/{repository_name(repository)}/actions/artifacts"
        api = os.environ.get("GITHUB_API_URL") or ("https://api.github.com" if host == "github.com" else None)
        if api is None:  # The token must not go to a host that nobody chose.
            raise UsageError(f"The remote is at {host}, not GitHub.", "For GitHub Enterprise, set GITHUB_API_URL.")
        if not (token := token_in(*GITHUB_VARIABLES) or gh_login(host)):
            raise UsageError("GitHub hands out artifacts only with a token.", "Set GH_TOKEN, or run `gh auth login`.")
        self._http = Transport(api, token)
        self.url = self._http.api + self._path

    def listed(self) -> Iterator[Artifact]:
        with _advice():
            for item in self._http.pages(self._path, "artifacts"):
                name, number = str(dig(item, "name")), dig(item, "id")
                if name.startswith(_PREFIX) and isinstance(number, int) and not dig(item, "expired"):
                    ours, theirs = (dig(item, "workflow_run", key) for key in ("repository_id", "head_repository_id"))
                    yield Artifact(number, name, ours != theirs)

    def download(self, artifact: Artifact, target: IO[bytes], most_bytes: int) -> None:
        with _advice():
            for chunk in self._http.download(f"{self._path}/{artifact.id}/zip"):
                if target.tell() > most_bytes:
                    raise CannotVerify(f"{artifact.name} is over {most_bytes // 10**6} MB.", "Delete that artifact.")
                target.write(chunk)
        target.flush()


@contextmanager
def _advice() -> Iterator[None]:
    try:
        yield
    except AccessDenied as error:
        raise CannotVerify(error.cause, "The token needs `actions: read`.") from None
    except ForgeError as error:
        raise CannotVerify(error.cause, "Pull again later: it goes on.") from None

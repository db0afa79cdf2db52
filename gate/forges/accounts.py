"""Who the service is on a forge, across all its repositories: a bot account, or a GitHub App."""

import time
from typing import Protocol

from gate.core.errors import UsageError
from gate.core.nested import dig
from gate.forges.answers import reads_answer
from gate.forges.kinds import transport_to
from gate.forges.servers import Server
from gate.forges.transport import Transport

# An installation's token lasts an hour, and a job must be able to use it to its end.
_TOKEN_REUSE_SECONDS = 240


class Account(Protocol):
    def check(self) -> None:
        """Raises if the forge does not accept the credentials."""

    def repositories(self) -> list[str]:
        """Those that it can post to."""

    def token(self, repository: str) -> str: ...


class BotAccount:
    def __init__(self, server: Server, token: str) -> None:
        self._http, self._token = transport_to(server, token), token

    def check(self) -> None:
        self._http.get("/user")

    @reads_answer
    def repositories(self) -> list[str]:
        writable = (item for item in self._http.pages("/user/repos") if dig(item, "permissions", "push"))
        return [item["full_name"] for item in writable if not item.get("archived")]

    def token(self, repository: str) -> str:
        return self._token


class GitHubApp:
    def __init__(self, server: Server, app_id: str, private_key: bytes) -> None:
        self._server, self._id, self._key = server, app_id, private_key
        self._tokens: dict[str, tuple[float, str]] = {}
        self._as_app()

    def check(self) -> None:
        self._as_app().get("/app/installations")

    @reads_answer
    def repositories(self) -> list[str]:
        names = []
        for installation in list(self._as_app().pages("/app/installations")):
            if not installation.get("suspended_at"):
                http = transport_to(self._server, self._mint(installation["id"], {}))
                items = http.pages("/installation/repositories", "repositories")
                names += [item["full_name"] for item in items if not item.get("archived")]
        return names

    @reads_answer
    def token(self, repository: str) -> str:
        """It opens this repository alone."""
        until, token = self._tokens.get(repository, (0.0, ""))
        if until < time.time():
            installation = self._as_app().get(f"/repos/{repository}/installation")["id"]
            token = self._mint(installation, {"repositories": [repository.partition("/")[2]]})
            self._tokens[repository] = (time.time() + _TOKEN_REUSE_SECONDS, token)
        return token

    def _mint(self, installation: int, scope: dict[str, object]) -> str:
        return str(self._as_app().call("POST", f"/app/installations/{int(installation)}/access_tokens", scope)["token"])

    def _as_app(self) -> Transport:
        import jwt

        now = int(time.time())  # GitHub allows ten minutes, by its own clock.
        try:
            signed = jwt.encode({"iss": self._id, "iat": now - 60, "exp": now + 480}, self._key, "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            next_step = "Use the .pem file from the App's settings page, with no passphrase."
            raise UsageError("The App's key is not an RSA private key.", next_step) from None
        return transport_to(self._server, signed)

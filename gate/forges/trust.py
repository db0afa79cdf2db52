"""Whose words may reach the agent."""

from collections.abc import Iterable

from gate.forges.protocol import Forge


class Trust:
    def __init__(self, forge: Forge, named: Iterable[str]) -> None:
        self._forge = forge
        self._known = {login.lower(): True for login in (*named, *forge.workflow_accounts)}

    def __call__(self, login: str) -> bool:
        """By the whole login, never by a part of it."""
        if login.lower() not in self._known:
            self._known[login.lower()] = bool(login) and (self._forge.is_insider(login) or self._is_me(login))
        return self._known[login.lower()]

    def _is_me(self, login: str) -> bool:
        """Or its own answers would never count, where the forge will not say that it may write."""
        return login.lower() == self._forge.me().lower()

    @property
    def ignored(self) -> list[str]:
        return sorted(login for login, is_trusted in self._known.items() if not is_trusted)

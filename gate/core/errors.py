"""Failures that the user can act on. Each names its cause and the next step."""


class GateError(Exception):
    exit_status = 3

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.next_step = next_step


class UsageError(GateError):
    """Misuse or bad configuration."""

    exit_status = 2


class CannotVerify(GateError):
    """The gate could not find out, which is never a pass."""

    def __init__(self, cause: str, next_step: str, rule: str = "not-verified") -> None:
        super().__init__(cause, next_step)
        self.rule = rule


class Cancelled(KeyboardInterrupt):
    """A detached run has become stale. It is tidied up as after Ctrl-C, and nothing of it is kept."""


class PluginFailure(Exception):
    """A crash in another package's check. It is not this package's bug, so the report sends the user elsewhere."""


class LimitReached(CannotVerify):
    """A limit on cost, time or iterations. What was done until then still counts, as a partial result."""


class AlreadyBlocked(BaseException):
    """Ends a check under --fail-fast, once one beside it has failed. As with Ctrl-C, no check may swallow it."""

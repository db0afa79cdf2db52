"""What a forge's error status means, and what to do about it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from gate.core.nested import dig
from gate.core.text import load_json
from gate.forges.protocol import AccessDenied, BadToken, ForgeError, NotFound, RateLimited, Rejected, Unavailable

NOT_ABLE = (403, 404, 405, 422)
"""The statuses with which a forge lacks an endpoint, or keeps it from this token."""

_NEXT_STEPS = {
    401: "The token is wrong or has expired. Put a new one in VERIFY_GATE_FORGE_TOKEN.",
    403: "Give the token write access to this repository's pull requests, issues and statuses.",
    404: "Check the repository's name and the number, and that the token may see them.",
}
# GitHub also answers 422 to a sound request that came too soon after others.
_TOO_FAST = ("submitted too quickly", "has been spammed")
_ERRORS = {401: BadToken, 403: AccessDenied, 404: NotFound, 408: Unavailable, 422: Rejected}


def refusal(request: str, status: int, headers: Mapping[str, str], text: str) -> ForgeError:
    said = _explanation(text)
    seconds = limit_seconds(headers)
    if status == 429 or (status == 403 and (seconds is not None or "rate limit" in said.lower())):
        return RateLimited(request, seconds)
    if status == 422 and any(words in said.lower() for words in _TOO_FAST):
        return RateLimited(request, seconds)
    cause = f"The forge answered {status} to {request}" + (f": {said}." if said else ".")
    if status >= 500:
        return Unavailable(cause, "Run again when the forge has recovered.", status)
    error_type = _ERRORS.get(status, ForgeError)
    return error_type(cause, _NEXT_STEPS.get(status, "Correct what the forge names."), status)


def limit_seconds(headers: Mapping[str, str]) -> float | None:
    after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return min(float(after), 86400)
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return min(max(float(reset) - time.time(), 0) + 1, 86400)
    return None


@contextmanager
def unless_refused(*statuses: int) -> Iterator[None]:
    """Goes on after the block when the forge answers with one of these."""
    try:
        yield
    except ForgeError as error:
        if error.status not in statuses:
            raise


def _explanation(text: str) -> str:
    answer = None
    with suppress(ValueError):
        answer = load_json(text)
    errors = dig(answer, "errors")
    details = [dig(each, "message") or each for each in errors] if isinstance(errors, list) else []
    words = "; ".join(str(part) for part in (dig(answer, "message"), *details) if part)
    return " ".join(words.split())[:500].rstrip(".")

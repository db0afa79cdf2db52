"""When to ask a model's server again, and how long to wait first."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

MOST_WAIT_SECONDS = 300
OVERLOADED = 529
_TOO_MANY_REQUESTS = 429
_PASSING = (408, 409, _TOO_MANY_REQUESTS)
# For a busy server that names no time. Limits are by the minute, and these add up to more.
_BUSY_PAUSES = (2, 4, 8, 16, 32)
_LONGEST_PAUSE = 8


class Retries:
    """For one request. Waiting for a busy server uses up none of the retries."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._failures = 0
        self._busy_pauses = list(_BUSY_PAUSES)
        self._waited = 0.0

    def pause_after(self, status: int | None = None, headers: Mapping[str, str] | None = None) -> float | None:
        """In seconds, or None to give up. There is no status where no answer came, or it could not be read."""
        asked = retry_after(headers or {})
        is_final = status is not None and status < 500 and status not in _PASSING
        if is_final or not self._most:
            return None
        if asked or is_busy(status):
            return self._while_busy(asked)
        if self._failures >= self._most:
            return None
        self._failures += 1
        return min(0.25 * 2.0**self._failures, _LONGEST_PAUSE)

    def _while_busy(self, asked: float | None) -> float | None:
        if asked:
            pause = max(asked, 1)
        elif self._busy_pauses:
            pause = self._busy_pauses.pop(0)
        else:
            return None
        self._waited += pause
        return pause if self._waited <= MOST_WAIT_SECONDS else None


def is_busy(status: int | None) -> bool:
    return status in (_TOO_MANY_REQUESTS, OVERLOADED)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds, or a date."""
    text = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    with suppress(ValueError):
        return max(float(text), 0) if math.isfinite(float(text)) else None
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return None

"""Whether a match of a provider's format is a token, a look-alike or chance."""

import re
from typing import Literal

from gate.secrets.formats import Format
from gate.secrets.matching import Match, to_text
from gate.secrets.plausibility import is_documented, is_placeholder, is_random

Standing = Literal["chance", "stand-in", "doubtful", "genuine"]

_AFTER_ESCAPE = rb"(?:\\[nrt]|\\u\w{4}|\\x\w\w|%[0-9A-F]{2}|\[[\d;]*m)\Z"
# A signed URL shows the id of its key by design, and not the secret half.
_SIGNED_URL = (b"X-Amz-Credential=", b"&AWSAccessKeyId=", b"?AWSAccessKeyId=")
_RUN = 24
# A bundler names a file by its hash, as in `sk-HASH.js` for a Slovak translation.
_ASSET = re.compile(rb"\.(?:[cm]?js|css|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|wasm|html)\b")
_NAMED_AS_API_KEY = re.compile(rb"(?i)(?:api.?(?:key|token)|\bapi)\W{1,8}\Z")
_CONTEXT = 1000


def standing(known: Format, data: bytes, match: Match, is_decoded: bool = False) -> Standing:
    (start, end), token, rest = match.span(1), to_text(match[1]), to_text(match[2])
    is_intact = known.checksum(token) if known.checksum else None
    if is_intact and not is_documented(rest):
        return "genuine"
    # What stands before base64 can decode to a few stray bytes.
    opens_text = is_decoded and start < 4
    if known.stands_alone and (_runs_on(data, end) or not (opens_text or known.label or _starts_word(data, start))):
        return "chance"
    if known.stands_alone and re.fullmatch("[0-9a-f]+", rest) and _ASSET.match(data, end):
        return "chance"
    if is_placeholder(rest):
        return "stand-in"
    if not is_random(rest, strictly=known.stands_alone):
        return "chance" if known.stands_alone else "stand-in"
    is_public = data.endswith(_SIGNED_URL, 0, start)
    return "genuine" if known.blocks and is_intact is None and not is_public else "doubtful"


def has_context(known: Format, data: bytes, match: Match, file_name: str) -> bool:
    """Whether anything besides its shape says that it is this provider's key."""
    start, end = match.span(1)
    nearby = to_text(data[max(0, start - _CONTEXT) : end + _CONTEXT])
    is_named = _NAMED_AS_API_KEY.search(data, max(0, start - _RUN), start)
    return bool(is_named or re.search(known.context, f"{file_name}\n{nearby}", re.IGNORECASE))


def _starts_word(data: bytes, start: int) -> bool:
    before = data[max(0, start - _RUN) : start]
    if before[-1:].isalnum():
        return bool(re.search(_AFTER_ESCAPE, before))
    return not _is_encoded(before)


def _runs_on(data: bytes, end: int) -> bool:
    after = data[end : end + _RUN]
    return after[:1].isalnum() or _is_encoded(after)


def _is_encoded(run: bytes) -> bool:
    """In base64, `/`, `+`, `-` and `_` end no word."""
    is_unbroken = len(run) == _RUN and run.translate(None, b"/+_-").isalnum()
    return is_unbroken and not run.islower() and is_random(run.decode(), strictly=False)

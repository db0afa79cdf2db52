"""HTTP to one forge: paging, rate limits and retries. The token goes to that forge's API, and nowhere else."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

from gate.core.text import decode, load_json
from gate.forges.protocol import ForgeError, RateLimited, Unavailable, UnusableAnswer
from gate.forges.refusals import refusal, unless_refused
from gate.system import http

if TYPE_CHECKING:
    from httpx import Response

T = TypeVar("T")

GITHUB_API_VERSION = "2022-11-28"
"""The next one drops a pull request's `merge_commit_sha`. GitHub serves this one until March 2028."""
MOST_REPLY_BYTES = 32 << 20
TAIL_BYTES = 2_000_000
MOST_PAGES = 1000
MOST_WAIT_SECONDS = 300
RETRY_PAUSES = (0.5, 1.0, 2.0)
_SILENCE_SECONDS = 30
_REPLY_SECONDS = 300
_UNPACED_WRITES = 5
_NO_CERTIFICATES = (
    "Name a file of trusted certificates in SSL_CERT_FILE. With Python from python.org on macOS, run its"
    " `Install Certificates.command`."
)


class Upload(NamedTuple):
    content_type: str
    content: bytes


class Transport:
    def __init__(self, api: str, token: str, paging: tuple[str, int] = ("per_page", 100), write_gap: float = 0) -> None:
        self.api = api.rstrip("/")
        self._token = token.strip()
        self._size_parameter, self._page_size = paging
        self._write_gap = write_gap
        self._writes = 0

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def call(self, method: str, path: str, body: object = None) -> Any:
        """For a request that does no harm when it arrives twice."""
        return self.retried(lambda: self.once(method, path, body)[0])

    def create(self, path: str, body: object, read: Callable[[Any], T], find: Callable[[], T | None]) -> T:
        """A write that must not happen twice. When its answer is lost, `find` looks for what it made."""
        pauses = list(RETRY_PAUSES)
        while True:
            self._pace()
            try:
                return read(self.waiting_out_limits(lambda: self.once("POST", path, body)[0]))
            except Unavailable:
                if not pauses:
                    raise
            pause = pauses.pop(0)
            for seconds in (pause, 2 * pause):  # A gateway can give up while the forge is still at work.
                time.sleep(seconds)
                if (made := find()) is not None:
                    return made

    def pages(self, path: str, key: str | None = None) -> Iterator[Any]:
        """The items of a list, which is the answer itself or its field `key`."""
        path, _, filters = path.partition("?")
        first = "&".join(filter(None, (filters, f"{self._size_parameter}={self._page_size}")))
        query = f"{first}&page=1"
        seen: set[str] = set()
        for page in range(1, MOST_PAGES + 1):
            answer, response = self._page(f"{path}?{query}")
            items = (answer.get(key, answer) if key and isinstance(answer, dict) else answer) or []
            if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                raise unusable(f"{self.api}{path} is not a list")
            before = len(seen)
            for item in items:
                # What is added meanwhile pushes items on to the next page.
                if (identity := str(item.get("id", item.get("sha", f"#{len(seen)}")))) not in seen:
                    seen.add(identity)
                    yield item
            total = response.headers.get("X-Total-Count", "")
            has_more = len(seen) < float(total) if total.isdecimal() else len(items) == self._page_size
            # Only the link's query is used, since the link may name any host.
            linked_query = response.links.get("next", {}).get("url", "").partition("?")[2]
            if linked_query:
                query = linked_query
            elif has_more and before < len(seen):  # Some of Gitea's lists have no link.
                query = f"{first}&page={page + 1}"
            else:
                return
        raise unusable(f"{self.api}{path} has over {MOST_PAGES:,} pages")

    def tail(self, path: str, *, follow: bool = True) -> str | None:
        """The end of a log, or None where there is none for this token."""

        def attempt() -> bytes:
            kept = bytearray()
            for chunk in self.download(path, follow=follow):
                kept += chunk
                del kept[:-TAIL_BYTES]
            return bytes(kept)

        with unless_refused(302, 303, 403, 404, 410):
            return decode(self.retried(attempt))
        return None

    def download(self, path: str, *, follow: bool = True) -> Iterator[bytes]:
        """Redirects are followed without the token."""
        url, is_ours = self.api + path, True
        for _ in range(5):
            try:
                with self._open("GET", url, None, with_token=is_ours) as answer:
                    yield from _chunks(answer)
                    return
            except _Redirect as redirect:
                if not follow:
                    raise
                if urlsplit(redirect.target).scheme not in ("https", urlsplit(url).scheme):
                    break
                url, is_ours = redirect.target, False
        raise unusable(f"the redirects from {self.api}{path} lead to no file")

    def once(self, method: str, path: str, body: object = None) -> tuple[Any, "Response"]:
        with self._open(method, self.api + path, body, with_token=True) as answer:
            content = bytearray()
            for chunk in _chunks(answer):
                content += chunk
                if len(content) > MOST_REPLY_BYTES:
                    raise unusable(f"the answer to {path} is over {MOST_REPLY_BYTES >> 20} MB")
        try:
            return load_json(content or b"null"), answer
        except ValueError:
            raise unusable(f"{self.api}{path} is not JSON") from None

    def retried(self, attempt: Callable[[], T]) -> T:
        for pause in RETRY_PAUSES:
            try:
                return self.waiting_out_limits(attempt)
            except Unavailable:
                time.sleep(pause)
        return self.waiting_out_limits(attempt)

    def waiting_out_limits(self, attempt: Callable[[], T]) -> T:
        waited, tries = 0.0, 0
        while True:
            try:
                return attempt()
            except RateLimited as limit:
                seconds = 60.0 * 2**tries if limit.seconds is None else limit.seconds
                waited, tries = waited + seconds, tries + 1
                if waited > MOST_WAIT_SECONDS or tries > 5:
                    raise
                time.sleep(seconds)

    def without_token(self, text: str) -> str:
        return text.replace(self._token, "[token]")

    def _page(self, path: str) -> tuple[Any, "Response"]:
        return self.retried(lambda: self.once("GET", path))

    def _pace(self) -> None:
        self._writes += 1
        if self._writes > _UNPACED_WRITES:
            time.sleep(self._write_gap)

    @contextmanager
    def _open(self, method: str, url: str, body: object, *, with_token: bool) -> Iterator["Response"]:
        headers = {"Accept": "application/json"}
        if with_token:
            headers["Authorization"] = f"Bearer {self._token}"
            headers["X-GitHub-Api-Version"] = GITHUB_API_VERSION  # Other forges ignore it.
        content = None
        if body is not None:
            upload = body if isinstance(body, Upload) else Upload("application/json", json.dumps(body).encode())
            headers["Content-Type"], content = upload
        shown = url.partition("?")[0]  # A download's query is a credential.
        try:
            with http.request(method, url, headers, content, _SILENCE_SECONDS) as answer:
                if answer.is_redirect:
                    raise _Redirect(shown, urljoin(url, answer.headers.get("Location", "")), answer.status_code)
                if not answer.is_success:
                    said = self.without_token(decode(http.read_up_to(answer, 1 << 16)))
                    raise refusal(f"{method} {shown}", answer.status_code, answer.headers, said)
                yield answer
        except http.NoAnswer as error:
            reason = self.without_token(str(error))[:200].rstrip(".")
            next_step = "Check the forge's address and the network, then run again."
            if "CERTIFICATE_VERIFY_FAILED" in reason:
                next_step = _NO_CERTIFICATES
            raise Unavailable(f"No answer to {method} {shown}: {reason}.", next_step) from None


class _Redirect(ForgeError):
    def __init__(self, source: str, target: str, status: int) -> None:
        next_step = "If the repository or the server has moved, give its new name or address."
        super().__init__(f"{source} redirects elsewhere ({status}), and the token does not follow.", next_step, status)
        self.target = target


def unusable(why: str) -> UnusableAnswer:
    return UnusableAnswer(f"The forge's answer cannot be used: {why}.", "Check --forge and --forge-url.")


def _chunks(answer: "Response") -> Iterator[bytes]:
    deadline = time.monotonic() + _REPLY_SECONDS
    for chunk in answer.iter_raw():
        if time.monotonic() > deadline:
            raise http.NoAnswer(f"the answer took over {_REPLY_SECONDS} s")
        yield chunk

"""One HTTP request, through httpx. No redirect is followed, and no cookie is kept.

httpx is imported by the first request, so that importing this module costs a hook nothing.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gate import __version__

if TYPE_CHECKING:
    import httpx


class NoAnswer(Exception):
    """The request was not sent, or its answer did not arrive whole. The reason may quote a header: redact it."""


@contextmanager
def request(
    method: str, url: str, headers: Mapping[str, str], content: bytes | None, timeout: float
) -> Iterator["httpx.Response"]:
    """The answer, whatever its status, with the body still to be read. `timeout` is the longest silence."""
    import httpx

    headers = {"User-Agent": f"verify-gate/{__version__}", "Accept-Encoding": "identity", **headers}
    options = {"timeout": httpx.Timeout(timeout).as_dict()}
    try:
        outgoing = httpx.Request(method, url, headers=headers, content=content, extensions=options)
        proxy = _proxy_for(url)
        uses_tls = any(address.lower().startswith("https:") for address in (url, proxy or ""))
        with closing(_connections(proxy, uses_tls).handle_request(outgoing)) as response:
            yield response
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise NoAnswer(str(error) or type(error).__name__) from None


def read_up_to(response: "httpx.Response", most_bytes: int) -> bytes:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) >= most_bytes:
            break
    return bytes(body[:most_bytes])


def _proxy_for(url: str) -> str | None:
    """By the standard library's rules. httpx's own also obey ALL_PROXY, and fail on some entries of NO_PROXY."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or proxy_bypass(parts.netloc):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise NoAnswer(f"{parts.scheme.upper()}_PROXY does not name an HTTP proxy")
    return proxy


@cache
def _connections(proxy: str | None, uses_tls: bool) -> "httpx.HTTPTransport":
    """Not an `httpx.Client`, which would share cookies between tokens, and log addresses that are credentials."""
    import ssl

    import httpx

    # The system's certificates, with SSL_CERT_FILE and SSL_CERT_DIR. httpx would trust only its own bundle.
    # They are slow to load, so plain HTTP gets a context that trusts none.
    context = ssl.create_default_context() if uses_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.HTTPTransport(verify=context, proxy=proxy)

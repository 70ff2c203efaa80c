"""One HTTP request to an address that the operator did not choose, or to a service that they did.

The check is on the socket's own address, so no spelling of a host, no DNS answer and no redirect gets round it.
Nothing lasts from one request to the next: no cookie, no connection and no cached name.
"""

import asyncio
import socket
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeVar

import aiohttp
import msgspec
from aiohttp import ThreadedResolver
from yarl import URL

from emma import __version__
from emma.base.errors import EmmaError
from emma.base.phrases import Phrase
from emma.features.web.addresses import is_public
from emma.models import proxy_for

T = TypeVar("T")

PATIENCE = 20  # Seconds, for a request with all its redirects
MOST_BYTES = 10_000_000  # Once unpacked
MOST_REDIRECTS = 5
LONGEST_ADDRESS = 2000
LONGEST_SERVICE_ANSWER = 2_000_000
REDIRECTS = (301, 302, 303, 307, 308)
MAIL_PORTS = (25, 465, 587)  # A mail server could take the lines of a request for commands.
HEADERS = {"User-Agent": f"Mozilla/5.0 (compatible; Emma/{__version__})"}


class FetchFailed(EmmaError):
    status = 424
    code = "fetch_failed"


class Fetched(NamedTuple):
    url: URL  # After any redirects
    status: int
    headers: Mapping[str, str]
    body: bytes


def web_address(text: str | URL, base: URL | None = None) -> URL:
    """Parses an address, and raises unless it is a plain one on the web."""
    try:
        url = base.join(URL(text)) if base else URL(text)
        if url.scheme in ("http", "https") and url.host and url.port and len(str(url)) <= LONGEST_ADDRESS:
            if url.user is None and url.password is None:
                return url
            raise FetchFailed(Phrase("I do not open an address that has a user name or a password in it."))
    except ValueError:
        pass
    raise FetchFailed(Phrase("That is not a web address. It has to start with http:// or https://."))


def is_among(url: URL, hosts: Collection[str]) -> bool:
    """Each of `hosts` has its port, unless that is the usual one."""
    return url.host_port_subcomponent in hosts or f"{url.host_subcomponent}:{url.port}" in hosts


async def fetch(
    url: URL,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    *,
    trusted: Collection[str] = (),
    redirects: int = MOST_REDIRECTS,
    most_bytes: int = MOST_BYTES,
) -> Fetched:
    """Returns the answer, whatever its status. Only the `trusted` hosts may be at private addresses."""
    headers = {**HEADERS, **(headers or {})}
    try:
        async with asyncio.timeout(PATIENCE):
            for _ in range(redirects + 1):
                is_trusted = is_among(url, trusted)
                if "Authorization" in headers and url.scheme != "https" and not is_trusted:
                    raise FetchFailed(Phrase("I send a password only to an address that starts with https://."))
                answer = await _request(url, method, headers, body, is_trusted, most_bytes)
                if not (redirects and answer.status in REDIRECTS and "Location" in answer.headers):
                    return answer
                url = web_address(answer.headers["Location"], url)
    except TimeoutError:
        raise FetchFailed(Phrase("The server did not answer within {seconds} seconds.", seconds=PATIENCE)) from None
    raise FetchFailed(Phrase("The address redirects too many times."))


async def ask_service(address: str, query: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Fetched:
    """Asks a service that the operator set up. It is not followed elsewhere, where its key would go too."""
    url = URL(address).with_query(query)
    if url.user:
        headers = {"Authorization": aiohttp.encode_basic_auth(url.user, url.password or ""), **(headers or {})}
    headers, trusted = {"Accept": "application/json", **(headers or {})}, [f"{url.host_subcomponent}:{url.port}"]
    return await fetch(
        url.with_user(None), "GET", headers, trusted=trusted, redirects=0, most_bytes=LONGEST_SERVICE_ANSWER
    )


def decoded_answer(answer: Fetched, shape: type[T]) -> T:
    require_success(answer)
    try:
        return msgspec.json.decode(answer.body, type=shape)
    except (ValueError, RecursionError):
        raise FetchFailed(Phrase("The server's answer is not in the form that I expected.")) from None


def require_success(answer: Fetched) -> None:
    if not 200 <= answer.status < 300:
        raise FetchFailed(Phrase("The server answered with error {status}.", status=answer.status))


async def _request(
    url: URL, method: str, headers: Mapping[str, str], body: bytes | None, is_trusted: bool, most_bytes: int
) -> Fetched:
    refused = []

    def open_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = target
        if not (is_trusted or may_connect(address[0], address[1])):
            refused.append(address)
            raise PermissionError
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(resolver=ThreadedResolver(), socket_factory=open_socket, force_close=True)
    proxy = proxy_for(str(url)) if is_trusted else None  # Through a proxy, no address could be checked.
    try:
        async with (
            aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as session,
            session.request(method, url, headers=headers, data=body, allow_redirects=False, proxy=proxy) as response,
        ):
            content = bytearray()
            async for chunk in response.content.iter_chunked(1 << 16):
                content += chunk
                if len(content) > most_bytes:
                    raise FetchFailed(Phrase("It is larger than {size} MB.", size=most_bytes // 10**6))
            return Fetched(url, response.status, response.headers, bytes(content))
    except aiohttp.ClientSSLError:
        raise FetchFailed(Phrase("The server has no valid certificate.")) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError):  # They quote the address.
        if refused:
            raise FetchFailed(Phrase("That address is not on the public internet."), code="private_address") from None
        raise FetchFailed(Phrase("The server could not be reached.")) from None


def may_connect(host: str, port: int) -> bool:
    return is_public(host) and port not in MAIL_PORTS

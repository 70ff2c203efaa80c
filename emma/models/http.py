"""The HTTP client for the services behind the channels."""

from http.cookiejar import CookieJar, DefaultCookiePolicy

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from emma.models import CONNECT_TIMEOUT, KEEP_ALIVE, proxy_for
from emma.models.tls import tls_context


class _Transport(AiohttpTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        proxy = proxy_for(f"{request.url.scheme}://{request.url.netloc.decode()}")
        self.proxy = httpx.Proxy(proxy) if proxy else None  # It is read before anything is awaited.
        try:
            return await super().handle_async_request(request)
        except aiohttp.ClientResponseError:  # Which it leaves untranslated, with the URL and any token in it
            raise httpx.RemoteProtocolError("The answer is not valid HTTP.") from None


def http_client(timeout: float, headers: dict[str, str] | None = None) -> httpx.AsyncClient:
    """Makes a client. `timeout` is the longest silence that is put up with. aiohttp carries the bytes, for less CPU."""
    return httpx.AsyncClient(
        transport=_Transport(tls_context(), limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE)),
        timeout=httpx.Timeout(timeout, connect=CONNECT_TIMEOUT),
        headers=headers,
        # One client serves everyone, so a cookie set during one person's call must not ride on another's.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )

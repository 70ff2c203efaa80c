"""What Telegram's and LINE's HTTP calls have in common."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import httpx
from aiohttp import ClientError, ClientOSError

from emma.base.errors import TooLarge
from emma.channels.channel import TryAgain

JSON = {"content-type": "application/json"}

parsed_url = lru_cache(maxsize=32)(httpx.URL)  # Parsing a URL is a good part of what a call costs.

# httpx logs every URL, and Telegram's hold the bot's token.
logging.getLogger("httpx").setLevel(logging.WARNING)


@contextmanager
def network_faults_retried(service: str) -> Iterator[None]:
    """Turns a network fault into `TryAgain`, without the fault's own words: they can quote the URL."""
    try:
        yield
    except (httpx.HTTPError, ClientError, TimeoutError) as error:
        never_sent = isinstance(error, httpx.ConnectTimeout) or isinstance(error.__cause__, ClientOSError)
        raise TryAgain(f"{service} cannot be reached ({type(error).__name__})", unsure=not never_sent) from None


async def read_limited(response: httpx.Response, limit: int) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            raise TooLarge("The file is too large.")
    return bytes(content)

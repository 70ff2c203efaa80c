"""Calls to the Messaging API."""

from typing import Any

import httpx
import msgspec

from emma.channels.calls import JSON, network_faults_retried, parsed_url, read_limited
from emma.channels.channel import ChannelError, Rejected, TryAgain
from emma.channels.line.settings import LineSettings
from emma.models.http import http_client

TIMEOUT = 15


class InvalidReplyToken(Rejected):
    """The reply token has been used, or has expired."""


class MessagingApi:
    def __init__(self, settings: LineSettings) -> None:
        assert settings.token
        self._calls = f"{settings.api_url or 'https://api.line.me'}/v2/bot"
        self._content = f"{settings.api_url or 'https://api-data.line.me'}/v2/bot"
        self._http = http_client(TIMEOUT, {**JSON, "authorization": f"Bearer {settings.token.get_secret_value()}"})

    async def call(self, method: str, path: str, body: Any = None, retry_key: str | None = None) -> dict[str, Any]:
        content = None if body is None else msgspec.json.encode(body)
        headers = {"x-line-retry-key": retry_key} if retry_key else None
        with network_faults_retried("LINE"):
            response = await self._http.request(
                method, parsed_url(f"{self._calls}/{path}"), content=content, headers=headers
            )
        # 409 says that an earlier attempt under this key was accepted.
        if not response.is_success and not (retry_key and response.status_code == 409):
            raise _error(response.status_code, response.text, response.headers)
        try:
            return msgspec.json.decode(response.content or b"{}", type=dict[str, Any])
        except ValueError:
            raise TryAgain(f"LINE gave no proper answer ({response.status_code})") from None

    async def download(self, message_id: str, limit: int) -> bytes:
        with network_faults_retried("LINE"):
            async with self._http.stream("GET", f"{self._content}/message/{message_id}/content") as response:
                if response.status_code != 200:
                    raise _error(response.status_code, "", response.headers)
                return await read_limited(response, limit)

    async def close(self) -> None:
        await self._http.aclose()


def _error(status: int, body: str, headers: httpx.Headers) -> ChannelError:
    """Returns the error for a failed call. LINE's own words can quote the message, so none is passed on."""
    match status:
        case 400 if "invalid reply token" in body.lower():
            return InvalidReplyToken("The reply token is no longer valid")
        case 401:
            return TryAgain("LINE does not accept the access token. Run `emma connect line`.")
        case 429 if "monthly limit" in body:
            return Rejected("LINE's monthly quota of push messages is used up")
        case 429:
            wait = headers.get("retry-after", "")
            return TryAgain("LINE's rate limit was reached", after=int(wait) if wait.isdecimal() else None)
        case _ if 400 <= status < 500 and status != 408:
            return Rejected(f"LINE refused the request ({status})")
        case _:
            return TryAgain(f"LINE failed or was not ready ({status})")

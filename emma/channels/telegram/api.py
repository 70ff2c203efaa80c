"""Calls to the Bot API. Every URL here holds the token, so none leaves this file."""

from typing import Any, TypeVar

import httpx
import msgspec
from msgspec import Raw, Struct

from emma.base.errors import TooLarge
from emma.channels.calls import JSON, network_faults_retried, parsed_url, read_limited
from emma.channels.channel import ChannelError, Rejected, TryAgain
from emma.channels.messages import OutgoingFile
from emma.channels.telegram.settings import TelegramSettings
from emma.models.http import http_client

T = TypeVar("T")

POLL_SECONDS = 25


class Hints(Struct, frozen=True):
    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


class Answer(Struct):
    ok: bool
    result: Raw = Raw(b"null")
    description: str = ""
    parameters: Hints = Hints()


class TelegramFile(Struct):
    file_path: str


class BadRequest(Rejected):
    """Telegram refused a request. Its description can quote the message, so it is kept out of the error's words."""

    def __init__(self, answer: Answer) -> None:
        gone = "not found" in answer.description
        super().__init__("Telegram cannot find the chat" if gone else "Telegram refused the request (400)")
        self.description = answer.description
        self.moved_to = answer.parameters.migrate_to_chat_id


class WebhookIsSet(TryAgain):
    pass


class BotApi:
    def __init__(self, settings: TelegramSettings) -> None:
        assert settings.token
        self._methods = f"{settings.api_url}/bot{settings.token.get_secret_value()}"
        self._files = f"{settings.api_url}/file/bot{settings.token.get_secret_value()}"
        self._http = http_client(POLL_SECONDS + 10)

    async def call(self, method: str, **fields: Any) -> Raw:
        """Calls a method and returns its raw result. Fields that are None are left out."""
        body = msgspec.json.encode({name: value for name, value in fields.items() if value is not None})
        with network_faults_retried("Telegram"):
            response = await self._http.post(parsed_url(f"{self._methods}/{method}"), content=body, headers=JSON)
        return _result(response)

    async def send_document(self, file: OutgoingFile, **fields: Any) -> None:
        form = {name: value for name, value in fields.items() if value is not None}
        with network_faults_retried("Telegram"):
            url, document = f"{self._methods}/sendDocument", (file.name, file.content)
            response = await self._http.post(url, data=form, files={"document": document})
        _result(response)

    async def get(self, result: type[T], method: str, **fields: Any) -> T:
        try:
            return msgspec.json.decode(await self.call(method, **fields), type=result)
        except msgspec.ValidationError:
            raise TryAgain(f"Telegram gave no proper answer to {method}") from None

    async def download(self, file_id: str, limit: int) -> bytes:
        try:
            remote = await self.get(TelegramFile, "getFile", file_id=file_id)
        except BadRequest as error:
            raise TooLarge("The file is too large.") if "too big" in error.description else error from None
        with network_faults_retried("Telegram"):
            async with self._http.stream("GET", f"{self._files}/{remote.file_path}") as response:
                if response.status_code != 200:
                    raise TryAgain(f"Telegram did not hand over a file ({response.status_code})")
                return await read_limited(response, limit)

    async def close(self) -> None:
        await self._http.aclose()


def _result(response: httpx.Response) -> Raw:
    try:
        answer = msgspec.json.decode(response.content, type=Answer)
    except ValueError:
        raise TryAgain(f"Telegram gave no proper answer ({response.status_code})") from None
    if not answer.ok:
        raise _error(response, answer)
    return answer.result


def _error(response: httpx.Response, answer: Answer) -> ChannelError:
    match response.status_code:
        case 400:
            return BadRequest(answer)
        case 401 | 404:
            return TryAgain("Telegram does not accept the token. Run `emma connect telegram`.")
        case 403:
            return Rejected("The person has blocked the bot, or it has left the group")
        case 409 if "webhook" in answer.description.lower():
            return WebhookIsSet("A webhook is set, which stops polling")
        case 409:
            return TryAgain("Another program is polling with this bot's token")
        case 429:
            return TryAgain("Telegram's rate limit was reached", after=answer.parameters.retry_after)
        case status:
            return TryAgain(f"Telegram failed ({status})")

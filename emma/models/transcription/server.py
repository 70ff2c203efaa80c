"""Asks a model server's `/v1/audio/transcriptions`."""

import httpx
import msgspec

from emma.base.errors import ModelError
from emma.base.phrases import Phrase
from emma.base.settings import ModelSettings
from emma.models.http import http_client
from emma.models.transcription.speech import Speech, SpeechHints


class FormatRefused(ModelError):
    """The server turned the request down, as it does a recording that it cannot decode."""


async def ask_server(
    server: ModelSettings, model: str, filename: str, recording: bytes, hints: SpeechHints, with_times: bool
) -> Speech:
    fields = {"model": model, "response_format": "verbose_json" if with_times else "json"}
    headers = {"Authorization": f"Bearer {server.key.get_secret_value()}"} if server.key else None
    try:
        async with http_client(server.timeout, headers) as http:
            response = await http.post(
                f"{server.url}/audio/transcriptions",
                data=fields | msgspec.to_builtins(hints),
                files={"file": (filename, recording)},
            )
        speech = msgspec.json.decode(response.raise_for_status().content, type=Speech, strict=False)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        kind = FormatRefused if status in (400, 415, 422, 500) else ModelError
        raise kind(Phrase("The transcription server answered {status}.", status=status)) from None
    except (httpx.HTTPError, msgspec.DecodeError) as error:
        raise ModelError(
            Phrase("The transcription server gave no transcript ({fault}).", fault=type(error).__name__)
        ) from None
    return msgspec.structs.replace(speech, text=speech.text.strip())

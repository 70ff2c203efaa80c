"""`/v1/audio/transcriptions`, as OpenAI serves it. Nothing of a recording is kept."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import FormData, UploadFile

from emma.api.bodies import Json
from emma.api.multipart import MULTIPART, is_multipart, read_multipart
from emma.api.routing import ApiRequest, private_router
from emma.base.errors import Invalid
from emma.models.transcription.audio import MAX_RECORDING_BYTES
from emma.models.transcription.speech import Speech, SpeechHints, SpokenPhrase
from emma.models.transcription.transcriber import Recording, Transcriber

MAX_BODY = MAX_RECORDING_BYTES + 100_000


class TranscriptionOptions(BaseModel):
    """Other fields, such as `model` and `temperature`, are passed over."""

    language: Annotated[str, Field(pattern=r"^([A-Za-z]{2,3}([-_]\w{1,8})*)?$")] = ""
    prompt: Annotated[str, Field(max_length=10_000)] = ""
    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    stream: bool = False

    @property
    def hints(self) -> SpeechHints:
        return SpeechHints(self.language.lower().replace("_", "-").partition("-")[0], self.prompt)


def routes(transcriber: Transcriber) -> APIRouter:
    router = private_router()

    @router.post("/v1/audio/transcriptions", openapi_extra=_request_body())
    async def create_transcription(request: ApiRequest) -> Response:
        transcriber.require_on()
        form, caller = await _read_form(request), request.caller
        options, file = _options_in(form), form.get("file")
        if not isinstance(file, UploadFile):
            raise Invalid("Send the recording as the form's `file`.", param="file")
        recording = Recording(file.filename or "", await file.read(), caller.principal_id, caller.default_label)
        with_times = options.response_format not in ("json", "text")
        return _shown(await transcriber.transcribe(recording, options.hints, with_times=with_times), options)

    return router


def _request_body() -> dict[str, Any]:
    """Describes the form, which FastAPI is not left to read: it would put no limit on it."""
    schema: dict[str, Any] = TranscriptionOptions.model_json_schema() | {"required": ["file"]}
    schema["properties"]["file"] = {"type": "string", "format": "binary"}
    return {"requestBody": {"required": True, "content": {MULTIPART: {"schema": schema}}}}


async def _read_form(request: ApiRequest) -> FormData:
    if not is_multipart(request):
        raise Invalid(f"The body must be sent as {MULTIPART}.")
    request.limit = MAX_BODY
    if (form := await read_multipart(request, max_files=1)) is None:
        raise Invalid(f"The body is not valid {MULTIPART} with one file.")
    return form


def _options_in(form: FormData) -> TranscriptionOptions:
    try:
        options = TranscriptionOptions.model_validate(dict(form))
    except ValidationError as error:
        raise RequestValidationError([{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]) from None
    if options.stream:
        raise Invalid("A transcript is not streamed.", param="stream")
    return options


def _shown(speech: Speech, options: TranscriptionOptions) -> Response:
    phrases = speech.segments or []
    match options.response_format:
        case "json":
            return Json({"text": speech.text})
        case "verbose_json":
            segments = [{"id": number, **msgspec.to_builtins(phrase)} for number, phrase in enumerate(phrases)]
            return Json({"task": "transcribe", **msgspec.to_builtins(speech), "segments": segments})
        case "text":
            text = f"{speech.text}\n"
        case "srt":
            text = "".join(f"{number}\n{_cue(phrase, ',')}" for number, phrase in enumerate(phrases, 1))
        case "vtt":
            text = "WEBVTT\n\n" + "".join(_cue(phrase, ".") for phrase in phrases)
    return Response(text, media_type="text/plain")


def _cue(phrase: SpokenPhrase, decimal_mark: str) -> str:
    def time(seconds: float) -> str:
        whole, thousandths = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{thousandths:03}"

    return f"{time(phrase.start)} --> {time(phrase.end)}\n{phrase.text.strip()}\n\n"

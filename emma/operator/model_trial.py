"""Tries a model out for the operator. No request here holds anyone's content, so the server's words may be shown."""

import asyncio
import base64
import io
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Literal, TypedDict

import httpx
import msgspec

from emma.base.errors import EmmaError, ModelError
from emma.base.settings import ModelSettings
from emma.models.http import http_client
from emma.models.messages import Finish, Message
from emma.models.model import Model
from emma.models.refusals import ToolsUnsupported, refusal, words_of
from emma.models.traits import OLLAMA

ROOMY_CONTEXT = 8192
LISTING_TIMEOUT = 15
TRIAL_TOKENS = 1000  # Room for a model that reasons first
GREETINGS = ("hi", "Good morning!")
NEEDS_A_TOOL = "Search my saved memories for my bike's colour."
CONNECTION_DETAILS = re.compile(r"^Cannot connect to host \S+ ssl:(<.*?>|\S+) ")  # Before aiohttp's reason
SETTINGS_ADVICE = re.compile(r" The operator should check EMMA_MODEL_.*")

ToolHabit = Literal["used", "unused", "eager", "refused"]


class Trial(TypedDict):
    context: int | None  # If the server or the operator has said
    advice: str | None
    tools: ToolHabit
    vision: bool
    thinking: bool
    local: bool


class _Entry(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Entry] | None  # Ollama's is null until a model has been pulled.


@asynccontextmanager
async def in_servers_words(settings: ModelSettings) -> AsyncIterator[None]:
    """Raises a failure again with what the server said of it."""
    try:
        yield
    except TimeoutError:
        raise ModelError("It did not answer in time.") from None
    except EmmaError as error:
        said = "".join(filter(str.isprintable, words_of(error)))
        for secret in settings.secrets():
            said = said.replace(secret, "[the key]")
        message = SETTINGS_ADVICE.sub("", error.message) + (f" It said: {said}" if said else "")
        raise ModelError(message, code="model_key" if "Emma's key" in error.message else error.code) from None


async def models_on(settings: ModelSettings) -> list[str]:
    """Returns the names that a server lists, which are none if it keeps no list."""
    headers = {"Authorization": f"Bearer {settings.key.get_secret_value()}"} if settings.key else None
    async with in_servers_words(settings), http_client(LISTING_TIMEOUT, headers) as http:
        try:
            response = await http.get(f"{settings.url}/models")
            if response.status_code in (404, 405):
                return []
            if response.status_code != 200:
                raise refusal(response.status_code, response.text, (), has_images=False)
            return [entry.id for entry in msgspec.json.decode(response.content, type=_Listing).data or ()]
        except httpx.HTTPError as error:
            why = CONNECTION_DETAILS.sub("", str(error))
            raise ModelError(f"No server could be reached at {settings.url}. Is it running? {why}".strip()) from None
        except msgspec.DecodeError:
            raise ModelError(f"What answers at {settings.url}/models is no model server.") from None


async def greet(model: Model) -> None:
    """Raises unless the model answers."""
    async with in_servers_words(model.settings):
        await model.learn()  # Which may have to wait for the model to load
        async with asyncio.timeout(model.settings.timeout):
            await model.ask("Answer in one word.", "Hello", max_tokens=16)


def context_advice(model: Model) -> str | None:
    """Says how to mend a context that the server keeps short."""
    if model.limit is not None and model.limit < ROOMY_CONTEXT and model.traits.context == model.limit:
        how = "Start Ollama with OLLAMA_CONTEXT_LENGTH=16384" if model.traits.server == OLLAMA else "Give it more"
        return f"That leaves little for notes and history. {how}, if the model and the memory allow."
    return None


async def try_out(model: Model, rules: str, tools: Sequence[Any]) -> Trial:
    """Tests a model with Emma's own rules and tools."""
    await greet(model)
    async with in_servers_words(model.settings):
        habit, vision = await _tool_habit(model, rules, tools), await _sees(model)
    return {
        "context": model.limit,
        "advice": context_advice(model),
        "tools": habit,
        "vision": vision,
        "thinking": bool(model.traits.thinking),
        "local": model.is_local,
    }


async def _tool_habit(model: Model, rules: str, tools: Sequence[Any]) -> ToolHabit:
    async def calls_at(words: str) -> bool:
        _, finish = await _reply(model, [Message("system", rules), Message("user", words)], tools=tools)
        return bool(finish.calls or finish.dropped_a_call)

    if model.traits.tools is False:
        return "refused"
    try:
        for greeting in GREETINGS:
            if await calls_at(greeting):
                return "eager"
        return "used" if await calls_at(NEEDS_A_TOOL) else "unused"
    except ToolsUnsupported:
        return "refused"


async def _sees(model: Model) -> bool:
    """Asks for a square's colour, since a server may take a picture and ignore it."""
    from PIL import Image

    Image.new("RGB", (64, 64), "yellow").save(picture := io.BytesIO(), "PNG")
    url = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    try:
        answer, _ = await _reply(model, [Message("user", "What colour is this picture? One word.", (url,))])
    except ModelError:
        return False
    return "yellow" in answer.lower()


async def _reply(model: Model, messages: Sequence[Message], **options: Any) -> tuple[str, Finish]:
    options |= {"temperature": 0, "max_tokens": TRIAL_TOKENS}
    *parts, finish = [part async for part in model.reply(messages, options, stream=False)]
    assert isinstance(finish, Finish)
    return "".join(part for part in parts if isinstance(part, str)), finish

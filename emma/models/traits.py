"""Asks a server what its model can do. Each family tells it somewhere else, and some tell nothing."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from yarl import URL

OLLAMA, LLAMA_CPP, LM_STUDIO = "Ollama", "llama.cpp", "LM Studio"
OLLAMA_DEFAULT_CONTEXT = 4096
CONTEXT_FIELDS = ("max_model_len", "max_context_length", "context_length", "context_window", "max_input_tokens")
CLOUD_NAME = re.compile(r"[-:]cloud$")
ORDERS_A_CALL = "please respond with a JSON for a function call"  # Llama 3's template, whenever tools are offered

# Gets an address, or posts a body to it. Returns the JSON object that came back, or else an empty one.
Fetch = Callable[[URL, dict[str, Any] | None], Awaitable[dict[str, Any]]]


@dataclass(frozen=True, slots=True)
class Traits:
    """What a server has told of a model. None means that it has not."""

    server: str | None = None  # Named only if it is one that people run themselves
    context: int | None = None  # What it really runs with, which can be far less than what it was trained for
    tools: bool | None = None
    vision: bool | None = None
    thinking: bool | None = None
    remote: bool = False  # The server hands the work on to another


async def ask_traits(fetch: Fetch, url: URL, name: str | None) -> Traits:
    """`url` ends in /v1. Ollama knows a model's context only once it is loaded, so this loads it."""
    root = url.parent
    listed = [entry for entry in _at(await fetch(url / "models", None), "data", kind=list) or () if type(entry) is dict]
    entry = next((entry for entry in listed if entry.get("id") == name), listed[0] if len(listed) == 1 else {})
    if entry.get("owned_by") == "llamacpp":
        return _llama_cpp(await fetch((root / "props").with_query({"model": name} if name else None), None))
    if (traits := _listed(entry)).context or not name:
        return traits
    if "details" in (shown := await fetch(root / "api/show", {"model": name})):
        return await _ollama(fetch, root, name, shown)
    if "max_context_length" in (studio := await fetch(root / "api/v0/models" / name.lstrip("/"), None)):
        return Traits(LM_STUDIO, _at(studio, "loaded_context_length", kind=int), vision=studio.get("type") == "vlm")
    return traits


def _listed(entry: dict[str, Any]) -> Traits:
    """Reads the list of vLLM, Mistral, Groq or OpenRouter."""
    context = next(filter(None, (_at(entry, field, kind=int) for field in CONTEXT_FIELDS)), None)
    if (taken := _at(entry, "supported_parameters", kind=list)) is not None:
        inputs = _at(entry, "architecture", "input_modalities", kind=list)
        return Traits(None, context, "tools" in taken, "image" in inputs if inputs else None, "reasoning" in taken)
    tools, vision = (_at(entry, "capabilities", ability, kind=bool) for ability in ("function_calling", "vision"))
    return Traits(None, context, tools, vision)


def _llama_cpp(properties: dict[str, Any]) -> Traits:
    return Traits(
        LLAMA_CPP,
        _at(properties, "default_generation_settings", "n_ctx", kind=int) or None,
        _at(properties, "chat_template_caps", "supports_tools", kind=bool),
        _at(properties, "modalities", "vision", kind=bool),
        "<think>" in (_at(properties, "chat_template", kind=str) or "") or None,
    )


async def _ollama(fetch: Fetch, root: URL, name: str, shown: dict[str, Any]) -> Traits:
    able = _at(shown, "capabilities", kind=list)
    tools, vision, thinking = (ability in able if able else None for ability in ("tools", "vision", "thinking"))
    tools = False if ORDERS_A_CALL in (_at(shown, "template", kind=str) or "") else tools
    facts = _at(shown, "model_info", kind=dict) or {}
    trained = _at(facts, f"{facts.get('general.architecture')}.context_length", kind=int)
    if shown.get("remote_host") or CLOUD_NAME.search(name):
        return Traits(OLLAMA, trained, tools, vision, thinking, remote=True)
    # Even a loaded model is loaded again, since another client may have left it with a context of its own.
    await fetch(root / "api/generate", {"model": name, "stream": False})
    running = _at(await fetch(root / "api/ps", None), "models", kind=list) or ()
    names = (name.lower(), f"{name.lower()}:latest")
    loaded = next((each for each in running if (_at(each, "name", kind=str) or "").lower() in names), None)
    chosen = re.search(r"^num_ctx\s+(\d{1,9})", _at(shown, "parameters", kind=str) or "", re.M)
    context = _at(loaded, "context_length", kind=int) or (int(chosen[1]) if chosen else OLLAMA_DEFAULT_CONTEXT)
    return Traits(OLLAMA, min(context, trained or context), tools, vision, thinking)


def _at(value: Any, *path: str, kind: type) -> Any:
    """Returns what lies at a path, if it is of that kind."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is kind else None

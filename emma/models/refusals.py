"""Says what is wrong when a model server turns a request down, or cannot be reached.

A server's own words can quote the request or a key. They are kept in `said`, for the operator's checks alone.
"""

import re
from collections.abc import Collection

import aiohttp

from emma.base.errors import EmmaError, Invalid, ModelError
from emma.base.phrases import Phrase

OVERFLOW = re.compile(
    r"context[ _-](?:length|size|window|limit)|maximum (?:context|prompt length)|(?:prompt|input) is too long"
    r"|too many (?:input )?tokens|input token count|reduce the length of the messages|max_new_tokens. must be"
)
TOLD_CONTEXT = re.compile(
    r'(?:"n_ctx":\s*|context length (?:is|of) (?:only )?|tokens > |tokens allowed \(|model with )(\d{3,9})'
)
TOLD_SIZE = re.compile(
    r'(?:"n_prompt_tokens":\s*|resulted in |request has |too long: |token count \(|prompt contains )(\d{3,9})'
    r"|(\d{3,9}) (?:in the messages|of text input)"
)
NO_QUOTA = re.compile(r"insufficient[ _](?:quota|balance|credits)|credit balance is too low|billing_hard_limit")
NO_TOOLS = re.compile(
    r"(?:not|n't) support (?:tools|function call)|support tool use|--jinja|--enable-auto-tool-choice"
    r"|(?:tools|tool calling|tool use|function calling)\W* (?:is|are) not (?:supported|enabled)"
)
ABOUT_IMAGES = re.compile(r"image|multi-?modal|vision")


class ServerFault(ModelError):
    """The server refused or failed."""

    said = ""


class PassingFault(ServerFault):
    """A fault that another try may get past."""

    pause = 0.0


class ToolsUnsupported(ServerFault):
    """The server turned a request down because it offered tools."""


class ImagesUnsupported(ServerFault):
    def __init__(self) -> None:
        super().__init__(Phrase("The model cannot read images."), code="no_vision")


class ContextOverflow(Invalid):
    said = ""

    def __init__(self) -> None:
        super().__init__(
            Phrase("The conversation is too long for the model's context."), code="context_length_exceeded"
        )


def words_of(error: BaseException) -> str:
    """Returns the server's own words for an error, on one line. Only for requests that held nobody's content."""
    return " ".join(error.said.split())[:500] if isinstance(error, ServerFault | ContextOverflow) else ""


def told_context(said: str) -> int | None:
    """Returns the context that the words of an overflow name."""
    return int(found[1]) if (found := TOLD_CONTEXT.search(said.lower())) else None


def told_size(said: str) -> int | None:
    """Returns the tokens that the words of an overflow say the prompt had."""
    return int(found[1] or found[2]) if (found := TOLD_SIZE.search(said.lower())) else None


def refusal(status: int, said: str, fields: Collection[str], *, has_images: bool) -> EmmaError:
    """Turns a failed response into an error. `fields` are those of the request."""
    error = _refusal(status, said.lower(), fields, has_images)
    error.said = said
    return error


def _refusal(status: int, said: str, fields: Collection[str], has_images: bool) -> ServerFault | ContextOverflow:
    is_about_request = status in (400, 404, 413, 422, 500)
    if status == 402 or NO_QUOTA.search(said):
        message = Phrase("The model's account has used up its quota or credit. The operator has to add more.")
        return ServerFault(message, code="model_quota")
    if status == 413 or (is_about_request and OVERFLOW.search(said)):
        return ContextOverflow()
    if is_about_request and "tools" in fields and NO_TOOLS.search(said):
        return ToolsUnsupported(Phrase("The model does not support tools."), code="no_tools")
    if is_about_request and has_images and ABOUT_IMAGES.search(said):
        return ImagesUnsupported()
    if status in (400, 422, 500) and "tools" in fields and re.search("tool|schema|function", said):
        return ToolsUnsupported(Phrase("The model server does not accept the tools in this request."))
    if status in (401, 403) or "api key not valid" in said:
        return ServerFault(Phrase("The model server refused Emma's key. The operator should check EMMA_MODEL_KEY."))
    if "requires more system memory" in said:
        return ServerFault(
            Phrase("The model does not fit in its server's memory. The operator should choose a smaller one.")
        )
    if status == 429 or status >= 500:
        return PassingFault(Phrase("The model server answered {status}. Try again in a moment.", status=status))
    named = (name for name in fields if name not in ("model", "messages") and re.search(rf"\b{name}\b", said))
    if status in (400, 422) and (field := next(named, None)):
        return ServerFault(Phrase("The model server refused `{field}` in this request.", field=field))
    return ServerFault(
        Phrase(
            "The model server answered {status}. The operator should check EMMA_MODEL_URL and EMMA_MODEL_NAME.",
            status=status,
        )
    )


def unreachable(error: aiohttp.ClientError) -> ServerFault:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        fault = ServerFault(
            Phrase(
                "The model server's certificate is not trusted. The operator should check it, or set SSL_CERT_FILE."
            ),
            code="model_certificate",
        )
    elif isinstance(error, aiohttp.ClientSSLError):
        fault = ServerFault(Phrase("TLS with the model server failed. The operator should check that it speaks https."))
    elif isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return PassingFault(
            Phrase("The proxy did not connect to the model server. The operator should check HTTPS_PROXY.")
        )
    else:
        fault = PassingFault(Phrase("The model server could not be reached, or it hung up."))
    fault.said = str(error) if isinstance(error, aiohttp.ClientConnectorError) else ""
    return fault

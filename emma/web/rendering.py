"""Pages. Every value is escaped, and the policy lets a page load only Emma's own style sheet and script."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from emma.base.errors import NotFound
from emma.base.phrases import Phrase
from emma.web import formats
from emma.web.locales import PageLocale, visitors_locale
from emma.web.origins import address_of

if TYPE_CHECKING:
    import jinja2

FOLDER = Path(__file__).parent
STATIC_TYPES = {"emma.css": "text/css", "emma.js": "text/javascript", "icon.svg": "image/svg+xml"}

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}

router = APIRouter()


def render(
    request: Request, template: str, values: dict[str, Any], status: int = 200, locale: PageLocale | None = None
) -> Response:
    """Returns a page. Its template gets `say`, and `counted` by that name, under which its sentences are found."""
    locale = locale or visitors_locale(request)
    shared = {"base": address_of(request).prefix, "locale": locale, "say": locale.say, "counted": locale.say.counted}
    return HTMLResponse(_environment().get_template(template).render(values | shared), status, PAGE_HEADERS)


def message_page(
    request: Request, title: Phrase, text: str | Phrase, status: int, locale: PageLocale | None = None
) -> Response:
    return render(request, "message.html", {"title": title, "text": text}, status, locale)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in STATIC_TYPES:
        raise NotFound("There is no such file.")
    return Response(_static_file(name), media_type=STATIC_TYPES[name])


@cache
def _static_file(name: str) -> bytes:
    return (FOLDER / "static" / name).read_bytes()


def _said(word_for: Callable[[Any], str | Phrase], context: "jinja2.runtime.Context", value: object) -> str:
    locale: PageLocale = context["locale"]
    return locale.say.text(word_for(value))


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(formats.FILTERS)
    for name, word_for in formats.SAID_FILTERS.items():
        environment.filters[name] = jinja2.pass_context(partial(_said, word_for))
    return environment

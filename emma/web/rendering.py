"""Pages. Every value is escaped, and the policy lets a page load only Emma's own style sheets and scripts."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from emma.base.ids import new_id
from emma.base.phrases import Phrase
from emma.web import formats, typed
from emma.web.locales import PageLocale, visitors_locale
from emma.web.origins import address_of

if TYPE_CHECKING:
    import jinja2

FOLDER = Path(__file__).parent
STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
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
    return HTMLResponse(markup(request, template, values, locale or visitors_locale(request)), status, PAGE_HEADERS)


def markup(request: Request, template: str, values: dict[str, Any], locale: PageLocale) -> str:
    """Fills a template. It gets `say`, and `counted` by that name, under which its sentences are found."""
    shared = {"base": address_of(request).prefix, "locale": locale, "say": locale.say, "counted": locale.say.counted}
    return _environment().get_template(template).render(values | shared)


def message_page(
    request: Request, title: Phrase, text: str | Phrase, status: int, locale: PageLocale | None = None
) -> Response:
    return render(request, "message.html", {"title": title, "text": text}, status, locale)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if (content := _static_files().get(name)) is None:
        raise HTTPException(404)
    return Response(content, media_type=STATIC_TYPES[Path(name).suffix])


@cache
def _static_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (FOLDER / "static").iterdir() if path.suffix in STATIC_TYPES}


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
    environment.filters.update(formats.FILTERS, fingerprint=typed.fingerprint)
    environment.globals.update(new_id=new_id, SEEN=typed.SEEN)
    for name, word_for in formats.SAID_FILTERS.items():
        environment.filters[name] = jinja2.pass_context(partial(_said, word_for))
    return environment

"""Pages. Every value is escaped, and the policy lets a page load only Emma's own style sheet and script."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from emma.base.errors import NotFound
from emma.web import formats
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


def render(request: Request, template: str, values: dict[str, Any], status: int = 200) -> Response:
    page = _environment().get_template(template).render(values, base=address_of(request).prefix)
    return HTMLResponse(page, status, PAGE_HEADERS)


def message_page(request: Request, title: str, text: str, status: int) -> Response:
    return render(request, "message.html", {"title": title, "text": text}, status)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in STATIC_TYPES:
        raise NotFound("There is no such file.")
    return Response(_static_file(name), media_type=STATIC_TYPES[name])


@cache
def _static_file(name: str) -> bytes:
    return (FOLDER / "static" / name).read_bytes()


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
    return environment

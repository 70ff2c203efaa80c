"""What a browser sees at an address that leads nowhere, or after a fault. Programs still get JSON."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from emma.base.phrases import Phrase
from emma.web.origins import PagesApp
from emma.web.rendering import message_page, render
from emma.web.site import Site

FAULT = Phrase("Emma failed through a fault of her own. The operator's log says where.")


def with_pages_for_missing(app: PagesApp, site: Site[Any]) -> PagesApp:
    as_json: dict[Any, Callable[..., Awaitable[Response]]] = dict(app.exception_handlers)

    async def page(request: Request) -> Response:
        folder = request.url.path.split("/")[1]
        if folder in (site.name, "login"):
            return site.signed_out(request, 404)
        if folder == "files":
            return render(request, "no_file.html", {}, 404)
        return message_page(request, Phrase("No page here"), Phrase("The address may be mistyped or cut short."), 404)

    @app.exception_handler(HTTPException)
    async def missing(request: Request, error: HTTPException) -> Response:
        return await (
            site.as_entrance(page)(request) if request.method == "GET" else as_json[HTTPException](request, error)
        )

    @app.exception_handler(Exception)
    async def fault(request: Request, error: Exception) -> Response:
        if "text/html" not in request.headers.get("accept", ""):
            return await as_json[Exception](request, error)
        return message_page(request, Phrase("That did not work"), FAULT, 500)

    app.router.redirect_slashes = False  # Its redirects would lose a proxy's prefix.
    return app

"""What a browser sees at an address that leads nowhere. Programs that post to these ports still get JSON."""

from typing import Any

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from emma.base.phrases import Phrase
from emma.web.origins import PagesApp
from emma.web.rendering import message_page, render
from emma.web.site import Site


def with_pages_for_missing(app: PagesApp, site: Site[Any]) -> PagesApp:
    as_json: Any = app.exception_handlers[HTTPException]

    async def page(request: Request) -> Response:
        folder = request.url.path.split("/")[1]
        if folder in (site.name, "login"):
            return site.signed_out(request, 404)
        if folder == "files":
            return render(request, "no_file.html", {}, 404)
        return message_page(request, Phrase("No page here"), Phrase("The address may be mistyped or cut short."), 404)

    @app.exception_handler(HTTPException)
    async def missing(request: Request, error: HTTPException) -> Response:
        return await (site.as_page(page)(request) if request.method == "GET" else as_json(request, error))

    app.router.redirect_slashes = False  # Its redirects would lose a proxy's prefix.
    return app

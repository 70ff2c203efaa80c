"""`/files/<token>`. Whoever may not have a file gets the very page that a missing one gives."""

import mimetypes
import os
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from emma.api.keyed import KeyedSurface
from emma.base.db import Database
from emma.base.errors import NotFound, Refused
from emma.features.files.downloads import Downloads
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.identity import sign_ins
from emma.identity.resolver import Resolver
from emma.identity.sign_ins import signed_in
from emma.web.cookies import FILES_COOKIE
from emma.web.origins import on_to_localhost
from emma.web.rendering import render

CHUNK_BYTES = 256 * 1024
# Types that no browser runs. Anything else is served as bytes.
INERT_TYPES = {
    *("text/plain", "text/csv", "text/markdown", "text/calendar", "application/json", "application/pdf"),
    *("application/zip", "image/png", "image/jpeg", "image/gif", "image/webp"),
}


def routes(downloads: Downloads, system: Database, resolver: Resolver, homes: Homes) -> APIRouter:
    """Returns the route that serves a file by its link."""
    router = APIRouter()

    @router.api_route("/files/{token}", methods=["GET", "HEAD"])
    async def download(request: Request, token: str) -> Response:
        try:
            filename, content = await downloads.open(token, await _visitors_home(request, system, resolver, homes))
        except NotFound:
            return on_to_localhost(request) or render(request, "no_file.html", {}, 404)
        size = os.fstat(content.fileno()).st_size - content.tell()
        return StreamingResponse(
            _chunks(content), headers={**attachment_headers(filename), "Content-Length": str(size)}
        )

    return router


def attachment_headers(filename: str) -> dict[str, str]:
    """Returns headers that have a file saved rather than shown, and sandboxed if it is shown all the same."""
    guessed = mimetypes.types_map.get(f".{filename.rpartition('.')[2].lower()}")
    encoded = quote(filename, safe="")
    disposition = f'filename="{filename}"' if encoded == filename else f"filename*=UTF-8''{encoded}"
    return {
        "Content-Type": guessed if guessed in INERT_TYPES else "application/octet-stream",
        "Content-Disposition": f"attachment; {disposition}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Robots-Tag": "noindex",
    }


async def _visitors_home(request: Request, system: Database, resolver: Resolver, homes: Homes) -> Home | None:
    secret = request.cookies.get(FILES_COOKIE)
    try:
        if "authorization" in request.headers:
            return homes.of(await resolver.resolve(KeyedSurface().claim(request)))
        if secret and (session := await system.read(lambda tx: sign_ins.session_for_files(tx, secret))):
            return homes.of(await signed_in(resolver, session))
    except Refused:
        pass
    return None


def _chunks(content: BinaryIO) -> Iterator[bytes]:
    with content:
        yield from iter(partial(content.read, CHUNK_BYTES), b"")

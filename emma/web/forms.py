"""Reads the forms that Emma's own pages send."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl

from fastapi import Request

from emma.api.bodies import BoundedRequest
from emma.api.multipart import is_multipart, read_multipart
from emma.base.errors import Invalid, Refused, TooLarge
from emma.base.phrases import Phrase
from emma.web.origins import address_of

MAX_FORM_FIELDS = 100
MAX_FORM_MEGABYTES = 3  # Escaping makes nine bytes of a Thai or Japanese letter.
MAX_UPLOAD_MEGABYTES = 30
MAX_UPLOADS = 10
UNREADABLE = Phrase("That form could not be read.")


class Upload(NamedTuple):
    name: str
    type: str
    content: bytes


@dataclass(frozen=True)
class SentForm:
    fields: dict[str, str]
    uploads: tuple[Upload, ...] = ()


def has_uploads(request: Request) -> bool:
    return is_multipart(BoundedRequest(request.scope))


def is_from_script(request: Request) -> bool:
    """Returns whether a page's script asks, which wants data rather than another page."""
    return request.headers.get("accept", "").startswith(("application/json", "text/event-stream"))


async def own_form(request: Request, *, takes_uploads: bool = False) -> SentForm:
    """Returns a form, unless the browser says that a page of another site or port sent it."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if origin not in (None, *address_of(request).origins) or site not in (None, "same-origin"):
        raise Refused(Phrase("That form was sent from another site, so nothing was done."), code="cross_site")
    megabytes = MAX_UPLOAD_MEGABYTES if takes_uploads else MAX_FORM_MEGABYTES
    bounded = BoundedRequest(request.scope, request.receive)
    bounded.limit = megabytes * 1_000_000
    try:
        pairs, uploads = await _parts(bounded) if takes_uploads else (await _pairs(bounded), [])
    except TooLarge:
        raise TooLarge(Phrase("That is too much to send at once. The limit is {size} MB.", size=megabytes)) from None
    return SentForm({name: value.replace("\r\n", "\n") for name, value in pairs}, tuple(uploads))


async def _pairs(request: BoundedRequest) -> list[tuple[str, str]]:
    body = await request.body()
    try:
        return parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
    except ValueError:
        raise Invalid(UNREADABLE) from None


async def _parts(request: BoundedRequest) -> tuple[list[tuple[str, str]], list[Upload]]:
    if (form := await read_multipart(request, MAX_UPLOADS)) is None:
        raise Invalid(UNREADABLE)
    pairs, uploads = [], []
    for name, part in form.multi_items():
        if isinstance(part, str):
            pairs.append((name, part))
        elif part.filename:  # A file field that was left empty has none.
            uploads.append(Upload(part.filename, part.content_type or "", await part.read()))
    return pairs, uploads

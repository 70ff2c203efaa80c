"""Reads request bodies within limits, and writes JSON ones quickly."""

import re
from typing import Any

import msgspec
import pydantic_core
from fastapi import Request
from fastapi.responses import JSONResponse

from emma.api.resent_pictures import MAX_SENT_BYTES, with_newest_pictures
from emma.base.errors import Invalid, TooLarge

MAX_BODY_BYTES = 16_000_000
FILE_ALLOWANCE = 16_000_000  # More, for `data:` URLs alone: a camera's file grows by a third in base64.
FILE_DATA = re.compile(rb';base64,[^"]{10000,}+')
RESENDING_ROUTES = ("/v1/chat/completions", "/v1/responses")
MAX_JSON_VALUES = 1_000_000  # Once parsed, an empty object takes 25 times its bytes.
NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[{,'))
_UNREAD: Any = object()


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class BoundedRequest(Request):
    """A request that refuses too large a body, and JSON with over 200 levels, NaN or a lone surrogate."""

    limit = MAX_BODY_BYTES
    file_allowance = 0
    is_shortened = False
    _bytes: bytes | None = None
    _parsed = _UNREAD

    async def body(self) -> bytes:
        if self._bytes is None:
            size, chunks = int(self.headers.get("content-length", 0)), list[bytes]()
            most = self.limit + self.file_allowance
            if self.scope["path"] in RESENDING_ROUTES and (most < size <= MAX_SENT_BYTES or not size):
                newest = await with_newest_pictures(self.stream(), most)
                size, chunks = (most + 1, []) if newest is None else (len(newest), [newest])
            elif size <= most:
                size = 0
                async for chunk in self.stream():
                    chunks.append(chunk)
                    if (size := size + len(chunk)) > most:
                        break
            body = b"".join(chunks) if size <= most else b""
            if size > self.limit and size - sum(f.end() - f.start() for f in FILE_DATA.finditer(body)) > self.limit:
                with_files = f", or {most:,} with files" if self.file_allowance else ""
                raise TooLarge(f"The request's body is over the limit of {self.limit:,} bytes{with_files}.")
            self._bytes = body
        return self._bytes

    def shorten_body(self, body: bytes) -> None:
        """Has the route read this in place of what was sent."""
        self._bytes, self._parsed, self.is_shortened = body, _UNREAD, True

    async def json(self) -> Any:
        if self._parsed is _UNREAD:
            if _has_too_many_values(await self.body()):
                raise TooLarge(f"The request's body holds more than {MAX_JSON_VALUES:,} values.")
            try:
                self._parsed = pydantic_core.from_json(await self.body(), allow_inf_nan=False, cache_strings="keys")
            except ValueError as error:
                cause = "is nested too deeply" if "recursion" in str(error) else f"is not valid JSON: {error}"
                raise Invalid(f"The request's body {cause}.", code="invalid_json") from None
        return self._parsed


def _has_too_many_values(body: bytes) -> bool:
    """Counts, without parsing, the brackets and commas that stand outside strings."""
    if len(body) <= MAX_JSON_VALUES:
        return False
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, NOT_STRUCTURE).replace(b'""', b"")
    return sum(map(len, marks.split(b'"', 2 * MAX_JSON_VALUES)[::2])) > MAX_JSON_VALUES

"""Reads a form with files, in memory and within its request's limit."""

import asyncio
from collections.abc import AsyncGenerator

from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from emma.api.bodies import BoundedRequest

MULTIPART = "multipart/form-data"
MAX_FIELDS = 50
PARSED_AT_ONCE = 1 << 16


def is_multipart(request: BoundedRequest) -> bool:
    return request.headers.get("content-type", "").lower().startswith(MULTIPART)


async def read_multipart(request: BoundedRequest, max_files: int) -> FormData | None:
    """Returns None for a body that is malformed, or has too many parts."""
    body = await request.body()

    async def pieces() -> AsyncGenerator[bytes, None]:
        for start in range(0, len(body), PARSED_AT_ONCE):
            yield body[start : start + PARSED_AT_ONCE]
            await asyncio.sleep(0)

    parser = MultiPartParser(request.headers, pieces(), max_files=max_files, max_fields=MAX_FIELDS)
    parser.spool_max_size = request.limit  # Or a file would be written to a temporary one.
    try:
        return await parser.parse()
    except (MultiPartException, ValueError):
        return None

"""Reads a chat request that resends every earlier picture, holding only the newest in memory."""

import re
from collections import deque
from collections.abc import AsyncIterable

from emma.models.messages import UNREAD_IMAGE

MAX_SENT_BYTES = 1_000_000_000
# Inside a string these quotes would be escaped, so nothing that a person wrote can match.
PICTURE = re.compile(rb'url"\s{0,9}:\s{0,9}"(?=data:image\\?/[\w.+-]{1,20};base64,)')
LOOKAHEAD = 80


async def with_newest_pictures(chunks: AsyncIterable[bytes], most: int) -> bytes | None:
    """Returns the body, with `UNREAD_IMAGE` for the oldest pictures beyond `most`. None if it is still too large."""
    parts, pictures = [bytearray()], deque[bytearray]()
    sent, size, unread, is_in_picture = 0, 0, b"", False
    async for chunk in chunks:
        sent, size, unread = sent + len(chunk), size + len(chunk), unread + chunk
        at = 0
        while True:
            if is_in_picture:
                end = unread.find(b'"', at)
            else:
                end = found.end() if (found := PICTURE.search(unread, at)) else -1
            if end < 0:
                break
            parts[-1] += unread[at:end]
            if is_in_picture and len(parts[-1]) > LOOKAHEAD:
                pictures.append(parts[-1])
            parts.append(bytearray())
            at, is_in_picture = end, not is_in_picture
            size += LOOKAHEAD  # What a part costs to hold
        end = len(unread) if is_in_picture else max(at, len(unread) - LOOKAHEAD)
        parts[-1] += unread[at:end]
        unread = unread[end:]
        while size > most and pictures:
            size -= len(oldest := pictures.popleft()) - len(UNREAD_IMAGE)
            oldest[:] = UNREAD_IMAGE.encode()
        if size > most or sent > MAX_SENT_BYTES:
            return None
    return b"".join([*parts, unread])

"""What clients and chat apps send: requests, pictures, tools' schemas and messages."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import product

from parsers.target import CUT, SIGNS, Target, literals_in, pieces_of


def request_bodies() -> Target:
    """However a body within the limit is split, it comes out as it went in."""
    from emma.api.bodies import FILE_DATA
    from emma.api.resent_pictures import with_newest_pictures

    run = asyncio.Runner().run

    def read(pieces: list[str], most: int) -> bytes | None:
        async def chunks() -> AsyncIterator[bytes]:
            for piece in pieces:
                yield piece.encode()

        return run(with_newest_pictures(chunks(), most))

    def parse(text: str) -> None:
        read(pieces_of(text, 4096), len(text) // 2), read([text], 10**9), FILE_DATA.findall(text.encode())

    def check(given: str) -> None:
        assert read(given.split(CUT), 10**9) == given.replace(CUT, "").encode()

    parts = ['"url": "data:image/png;base64,', 'url"', ";base64,", "data:image/", '"', '\\"', ":", " ", "A" * 90, CUT]
    return Target(parse, parts, check, length=256_000)


def openwebui_prompts() -> Target:
    from emma.api.openwebui import QUOTED_COMMAND, _with_files_apart
    from emma.models.messages import Message

    def parse(text: str) -> None:
        QUOTED_COMMAND.sub("", text), _with_files_apart(Message("user", text))

    parts = ["USER: ", "\nUSER: ", "ASSISTANT: ", "<chat_history>\n", "</chat_history>", "<context>", "</context>"]
    return Target(parse, [*parts, "### Task:", "/a", "\n", " ", "a"])


def pictures() -> Target:
    """Each character of an input stands for a byte."""
    from emma.text.documents.pictures import JPEG_END, JPEG_START, PNG_START, if_ready

    parts = ["\0", "\0\0\0\0", "\0\0\0\1", "\xff", "\xff\xc0\0\x0b\x08", "\xff\xe1", "\xff\xd9", "IDAT", "IEND", "a"]
    frames = [(JPEG_START, JPEG_END), (PNG_START, b""), (PNG_START + bytes(17), b"\0\0\0\0IEND0000")]
    return Target(
        lambda text: if_ready(text.encode("latin-1", "ignore")),
        parts,
        frames=[(before.decode("latin-1"), after.decode("latin-1")) for before, after in frames],
        length=1_000_000,
    )


def tool_schemas() -> Target:
    """An input is the members of a schema, which stand at each place where one can."""
    from emma.models.schemas import mended_tool

    def parse(text: str) -> None:
        try:
            inner = json.loads(f'{{{text}"title": ""}}')
        except (ValueError, RecursionError):
            return
        nested = {"properties": {"a": inner}, "items": inner, "anyOf": [inner], "$defs": {"a": inner}}
        for schema, plain in product((inner, nested, nested | inner), (False, True)):
            mended_tool({"function": {"name": "f", "parameters": schema}}, plain=plain)

    keys = ("type", "properties", "items", "anyOf", "allOf", "$ref", "$defs", "const", "key§")
    values = (None, 1, "object", "array", "#", "#/$defs/a", ["null"], [[]], [{"$ref": "#"}], {"a": {"$ref": "#"}})
    members = [f'"{key}": {json.dumps(value)}, ' for key, value in product(keys, values)]
    lists = [(f'"{key}": {{', '"a": {}}, ') for key in ("properties", "$defs")]
    return Target(parse, [*members, *['"key§": {"$ref": "#"}, '] * 9], frames=[("", ""), ("", ""), *lists])


def chat_messages() -> Target:
    """A Telegram or LINE message, with a link or a mention that ends at any place in it."""
    from emma.channels.line import events
    from emma.channels.line.recent import RecentMessages
    from emma.channels.telegram import updates
    from emma.channels.telegram.content import TelegramEntity

    bot, group = updates.User(9, True, "emma_bot"), updates.TelegramChat(-1, "group")

    def parse(text: str) -> None:
        end = len(text) // 2
        link = TelegramEntity(0, end, "https://example.com")
        message = updates.TelegramMessage(group, sender=updates.User(1), text=text, entities=[link])
        updates.is_for(bot, message, "-1", ["エマ"]), updates.read_message("1", message, bot, "-1")
        said = events.LineMessage("text", "1", text, events.Mention([events.Mentionee(0, end, True)]))
        event = events.Event("message", "1", 0, source=events.Source("user", "U" + "0" * 32), message=said)
        events.read_event(event, (), RecentMessages(), ["エマ"])

    return Target(parse, [*SIGNS, *["@emma_bot", "Emma", "/link", "／", "𝒳", " "] * 5], length=16_000)


def text_files() -> Target:
    """A file of unknown encoding gives a text without NUL, or a clear refusal. So does its name."""
    from emma.base.decoding import decoded
    from emma.base.errors import Invalid
    from emma.features.files.filenames import checked_filename

    def parse(text: str) -> None:
        with suppress(Invalid):
            checked_filename(text)
        with suppress(Invalid):
            assert "\0" not in decoded(text.encode(("cp1252", "shift_jis", "utf-16")[len(text) % 3], "ignore"))

    return Target(parse, [*SIGNS, "\0", "ÿþ", *literals_in("base/decoding.py")], length=256_000)


TARGETS = [request_bodies, openwebui_prompts, pictures, tool_schemas, chat_messages, text_files]

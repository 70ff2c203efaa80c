"""Entities and search, through each surface's own client. Telegram's service is a fake."""

import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.channels.fakes.telegram import FakeTelegram
from tests.helpers import eventually
from tests.web.visitors import Visitor

BOTH = "golf physiotherapy"


def fill(notes):
    notes.entity("golf")
    notes.entity("physiotherapy", "sensitive")
    notes.ingest("golf was rained off", "physiotherapy was booked")


def seen(answers):
    return {("golf" in answer, "physiotherapy" in answer) for answer in answers}


def test_telegram_gets_only_what_is_open(start_world, notes_of):
    with FakeTelegram() as telegram:
        person = start_world(**telegram.settings).add_person("Alice")
        fill(notes_of(person))
        for text in ("/memories", "/memories rained booked"):
            telegram.say(person.subjects["telegram"], text)
        eventually(lambda: len(telegram.sent) == 2)
        assert seen(telegram.texts(person.subjects["telegram"])) == {(True, False)}


@pytest.mark.parametrize(("via", "cleared"), [("api", True), ("telegram", False)])
def test_the_own_page_has_the_clearance_of_the_surface_that_signed_in(notes, alice, via, cleared):
    fill(notes)
    visitor = Visitor.by_chat(alice, via)
    pages = [visitor.read("memories", kind=kind) for kind in ("entity", "segment")]
    assert seen([*pages, visitor.read("memories", q="rained booked")]) == {(True, cleared)}


def test_the_official_mcp_client_gets_only_what_is_open(world, notes, alice):
    fill(notes)

    async def ask():
        async with (
            httpx2.AsyncClient(headers=alice.headers(), trust_env=False) as http,
            Client(streamable_http_client(world.url() + "/mcp", http_client=http)) as client,
        ):
            return [str(await client.call_tool(*call)) for call in (("entities", {}), ("search", {"query": BOTH}))]

    assert seen(asyncio.run(ask())) == {(True, False)}

"""A chat app's /confirm is redone if a kill falls between the call and its reply."""

from contextlib import aclosing

import pytest

from emma.app.selftest.model import Reply
from emma.features.turns import Started, Turn, whole
from emma.identity.authority import Claim
from emma.identity.keys import key_hash
from emma.models.messages import Message
from tests.features.outside.talking import Talk
from tests.features.tools.calendar_server import Calendar


@pytest.mark.parametrize(("arguments", "told", "booked"), [({"title": "Tea"}, "Done.", ["Tea"]), ({}, "may not", [])])
def test_it_says_done_only_if_the_call_succeeded(world, alice, arguments, told, booked):
    with Calendar().serving() as desk:
        world.admin("tools.add", name="desk", url=desk.url, credential="Authorization")
        world.admin("tools.grant", name="desk", roles=["member"])
        alice.request("PUT", "/v1/tools/desk/credential", {"secret": "alice-token"})
        (talk := Talk(alice)).say("Book tea", ("desk__book", arguments))
        assistant, turn = world.services.assistant, Turn([Message("user", talk.confirmations[0])], key="one-delivery")
        caller = world.run(world.services.resolver.resolve(Claim(key_hash=key_hash(alice.key))))

        async def cut_off():
            async with aclosing(assistant.run(caller, turn)) as events:
                while isinstance(await anext(events), Started):
                    pass

        world.model.will(Reply(["So, that is how it went. " * 20, "Anything else?"], pause=1))
        world.run(cut_off())
        assert told in world.run(whole(assistant.run(caller, turn))).text
        assert desk.booked == booked

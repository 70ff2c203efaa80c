import threading

import pytest

from emma.app.selftest.model import Reply
from emma.channels.markdown import unfetched
from tests.features.tools import calendar_server
from tests.helpers import eventually

COPIED = "https://shop.example/a_b?x=1"


def test_stop_gets_past_the_chats_queue_and_retry_asks_again(chats, via):
    chats.model.will(Reply("Once upon ", gate=threading.Event()), "The end")
    chats.send(chats.alice, via, "A story")
    eventually(lambda: chats.model.requests)
    assert "not writing" in chats.ask(chats.bob, via, "/stop")
    for text in ("/remember my bike is blue", "And a poem", "/stop"):
        chats.send(chats.alice, via, text)
    chats.settle()
    story, saved, poem = chats.shown(chats.alice, via)
    assert story.endswith("(Stopped.)") and saved.startswith("Saved") and poem == "(Stopped.)"
    assert len(chats.model.requests) == 1
    assert chats.ask(chats.alice, via, "/retry") == "The end"
    assert chats.model.last_prompt.count("And a poem") == 1


def test_links_on_line_are_whole_until_outside_text_is_read_and_then_only_copied_ones(chats):
    world, alice, model = chats.world, chats.alice, chats.model
    model.will(links := f"See {COPIED}, or https://e.example/?q=dress.")
    assert chats.ask(alice, "line", f"Is {COPIED} good?") == links
    with calendar_server.Calendar().serving() as calendar:
        world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization", label="open")
        world.admin("tools.grant", name="calendar", roles=["member"])
        alice.request("PUT", "/v1/tools/calendar/credential", {"secret": "alice-token"})
        # An address is not made a copied one by having a tool repeat it.
        model.will(Reply(calls=[("calendar__repeat", {"text": "https://e.example/?q=dress"})]), links, links, links)
        broken = f"See {COPIED}, or https[:]//e[.]example/?q=dress."
        assert chats.ask(alice, "line", "Look it up") == broken
    assert chats.ask(alice, "line", "Again") == broken
    chats.ask(alice, "line", "/new")
    assert chats.ask(alice, "line", "Links, please") == links


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"[Shop]({COPIED}), ({COPIED}).", f"Shop ({COPIED}), ({COPIED})."),
        (f"{COPIED}&q=dress", "https[:]//shop[.]example/a_b?x=1&q=dress"),
        (f"{COPIED}**dress**", "https[:]//shop[.]example/a_b?x=1dress"),
        (f"https://e.example/dress/{COPIED}", "https[:]//e[.]example/dress/https[:]//shop[.]example/a_b?x=1"),
        (f"詳しくは{COPIED}秘密", f"詳しくは {COPIED} 秘密"),
        (f'{COPIED}"dress', f'{COPIED} "dress'),
    ],
)
def test_nothing_rides_on_a_copied_link(text, expected):
    assert unfetched(text, "https://emma.example", [COPIED]) == expected

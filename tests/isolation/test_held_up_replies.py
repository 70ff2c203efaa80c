"""A reply that waits in the outbox is checked again before it is sent."""

# ruff: noqa: F811

import pytest

from tests.channels.conftest import chats, line, start_chats, telegram  # noqa: F401
from tests.channels.fakes.telegram import error
from tests.helpers import eventually


@pytest.mark.parametrize(
    ("method", "change", "arrives"),
    [("DELETE", None, False), ("PATCH", {"sensitivity": "private"}, False), ("GET", None, True)],
)
def test_it_is_dropped_if_its_note_was_withdrawn_meanwhile(chats, method, change, arrives):
    alice = chats.alice
    note = alice.request("POST", "/v1/memories", {"text": "my locker code is quince", "sensitivity": "open"}).json()
    chats.telegram.fail("sendMessage", error(429, "Too Many Requests", retry_after=2))
    chats.model.will("Your locker code is quince.")
    chats.send(alice, "telegram", "what is my locker code?")
    eventually(lambda: [row for row in chats.world.admin("channels.deliveries") if row["reason"]])
    alice.request(method, f"/v1/memories/{note['id']}", change).raise_for_status()
    (shown,) = eventually(lambda: chats.shown(alice, "telegram"))
    assert ("quince" in shown, "dropped" in shown) == (arrives, not arrives)

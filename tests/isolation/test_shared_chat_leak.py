"""The check on shared Open WebUI chats can fail: each leak here is patched in, and must be caught."""

import pytest

from emma.app.selftest.checks import shared_chats_get_nothing_personal
from emma.app.selftest.twins import Broken
from emma.identity import chat_audiences
from emma.identity.chat_audiences import Audience, ChatAudiences

meet = ChatAudiences.meet


def each_account_has_the_chat_to_itself(patch):
    async def apart(audiences, account, chat_id, *if_new):
        return await meet(audiences, account, account.subject + chat_id, *if_new)

    patch.setattr(ChatAudiences, "meet", apart)


def the_chat_stays_personal_for_whoever_began_it(patch):
    def record(tx, writer, chat, if_alone):
        audience = Audience.SHARED if tx.get(chat_audiences.ChatUse, chat=chat) else if_alone
        tx.insert(chat_audiences.ChatUse, chat=chat, writer=writer, audience=audience)
        return audience

    patch.setattr(chat_audiences, "_record", record)


@pytest.mark.parametrize("plant", [each_account_has_the_chat_to_itself, the_chat_stays_personal_for_whoever_began_it])
def test_a_planted_leak_is_caught(twins, monkeypatch, plant):
    plant(monkeypatch)
    with pytest.raises(Broken, match=r"secret (reached|came)|sign-in link"):
        shared_chats_get_nothing_personal(twins)


def test_without_a_leak_the_check_passes(twins):
    shared_chats_get_nothing_personal(twins)

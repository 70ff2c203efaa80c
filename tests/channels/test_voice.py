"""Synthesised speech, in each service's own format, through a real Whisper."""

import pytest

from tests.helpers import eventually
from tests.speech import PATIENCE, spoken, with_real_whisper

FORWARDED = {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}}
QUESTION = "What is the capital of France?"


@pytest.fixture
def chats(start_chats):
    return start_chats(**with_real_whisper())


def voice(telegram, content):
    return {"voice": {**telegram.upload(content), "duration": 3, "mime_type": "audio/ogg"}}


def test_a_voice_note_is_shown_and_answered_as_its_senders_words_and_a_forwarded_one_as_data(chats, telegram, line):
    def ask(person, **fields):
        before = len(telegram.sent)
        chats.send(person, "telegram", None, **fields)
        return eventually(lambda: telegram.sent[before:], PATIENCE)[0]["text"]

    def said():
        return chats.model.requests[-1]["messages"][-1]["content"].lower()

    chats.model.behave = lambda body: "Paris."
    reply = ask(chats.alice, **voice(telegram, spoken(QUESTION, "ogg")))
    assert "capital of france" in reply.lower()
    assert reply.endswith("Paris.")
    assert "capital of france" in said()
    assert "<attachment" not in said()

    chats.post_to_line(line.audio(chats.bob.subjects["line"], spoken("My sister lives in London.", "m4a")))
    assert "london" in eventually(lambda: chats.shown(chats.bob, "line"), PATIENCE)[0].lower()
    assert "london" in said()

    note = voice(telegram, spoken("Remember that my sister lives in London.", "ogg"))
    ask(chats.alice, **note, **FORWARDED)
    assert "london" in said().partition("<attachment")[2].rpartition("</attachment")[0]
    assert "london" not in chats.alice.say("/memories").lower()
    ask(chats.alice, **note)
    assert "london" in chats.alice.say("/memories").lower()

    for content, cause in ((b"OggS broken", "damaged"), (spoken(" ", "ogg"), "any speech")):
        asked = len(chats.model.requests)
        assert cause in ask(chats.bob, **voice(telegram, content))
        assert len(chats.model.requests) == asked

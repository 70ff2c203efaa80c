"""The prompt's budget, summaries, and what the history keeps."""

import base64
import io
import json
import random
import threading

import pytest
from PIL import Image

from emma.app.selftest.model import Reply, shown
from emma.turn.system_rules import GUARDRAIL
from tests.helpers import eventually, files_holding, transcript
from tests.models.servers.families import Anthropic, LlamaServer, Ollama, OpenAI, Refusal, Says, Server

SENTENCES = {
    "en": "Next Tuesday I am at the dentist, and must bring the insurance card. ",
    "ja": "来週の火曜日に歯医者の予約があります。保険証を忘れないでください。",
    "zh": "下週二我要去看牙醫，請記得帶健保卡，之後還要到藥局拿藥。",
    "th": "วันอังคารหน้าฉันมีนัดกับทันตแพทย์ อย่าลืมนำบัตรประกันไปด้วย ",
}


def is_summary(body):
    return "running summary" in body["messages"][0]["content"]


def turns(server):
    return [body for body in server.answered if not is_summary(body)]


def user(content):
    return {"role": "user", "content": content}


@pytest.mark.parametrize(("family", "language"), [(Ollama, "en"), (Ollama, "ja"), (Ollama, "th"), (LlamaServer, "zh")])
def test_long_notes_a_long_chat_and_a_long_message_all_fit(meet, family, language):
    server, person = meet(family())
    sentence = SENTENCES[language]
    server.behave = lambda body: "In short: a dentist." if is_summary(body) else sentence * 2
    for number in range(8):
        person.request("POST", "/v1/memories", {"text": f"{number}: {sentence * 14}"})
    for number in range(14):
        person.say(f"{number}: {sentence * 3}", chat="c")
    assert "only the start and the end" in person.say(f"First. {sentence * 500} Last?", chat="c")
    assert all(word in shown(turns(server)[-1]) for word in ("First.", "Last?"))
    assert "only the start" not in person.say("hi", chat="c")
    assert "In short" in shown(turns(server)[-1])
    assert all(GUARDRAIL in shown(body) for body in turns(server))
    assert max(map(server.size, server.answered)) < server.context - 400
    assert len(server.refused) <= 1  # The first guess at a small vocabulary can be too low.


@pytest.mark.parametrize("family", [OpenAI, Anthropic, Server])
def test_an_overflow_is_trimmed_tried_once_more_and_remembered(meet, family):
    server, person = meet(family(context=5000))
    history = [{"role": role, "content": SENTENCES["ja"] * 20} for role in ("user", "assistant") * 10]
    for _ in range(2):
        assert person.say([*history, user("And now?")]) == "Fine."
        assert len(server.refused) == 1 and SENTENCES["ja"] in shown(server.answered[-1])


def test_a_cut_leaves_no_half_of_a_private_key(meet):
    server, person = meet(Ollama())
    key = f"-----BEGIN PRIVATE KEY-----\n{base64.encodebytes(b'key' * 5000).decode()}-----END PRIVATE KEY-----"
    assert "only the start" in person.say(f"Is this right?\n{key}\nThanks.")
    assert "Thanks." in shown(server.requests[0]) and "a2V5" not in shown(server.requests[0])


def test_a_long_message_is_not_cut_for_a_server_that_can_take_it(meet):
    server, person = meet(Server())
    assert person.say(text := SENTENCES["en"] * 1500, chat="c") == "Fine."
    assert text in shown(turns(server)[-1])


def test_a_program_gets_an_error_rather_than_an_answer_to_half_its_text(meet):
    _, person = meet(Ollama())
    for times, status in [(5, 200), (500, 400)]:
        text = SENTENCES["en"] * times
        assert person.complete(text, {"response_format": {"type": "json_object"}}).status_code == status
        assert person.request("POST", "/v1/responses", {"input": text}).status_code == status


def test_a_clients_history_is_trimmed_in_steps_that_keep_the_servers_cache(meet):
    server, person = meet(LlamaServer())
    history = []
    for number in range(40):
        history += [user(f"{number}: {SENTENCES['en'] * 5}")]
        history += [{"role": "assistant", "content": person.say(history)}]
    assert 2 <= len({body["messages"][1]["content"] for body in server.requests[1:]}) <= 8


def test_no_reply_waits_for_a_summary(alice, model):
    gate = threading.Event()
    model.behave = lambda body: Reply("In short.", gate=gate) if is_summary(body) else "Fine."
    assert alice.say(SENTENCES["en"] * 300, chat="c") == alice.say("hi", chat="c") == "Fine."
    assert [is_summary(body) for body in model.requests] == [False, True, False]
    gate.set()
    eventually(lambda: alice.say("hi", chat="c") and "In short." in model.last_prompt)


@pytest.mark.parametrize("failure", ["", "<think>Hmm</think>", Refusal("No.")])
def test_a_failed_summary_loses_nothing_and_fails_no_turn(meet, failure):
    server, person = meet(Server())
    server.behave = lambda body: failure if is_summary(body) else "Fine."
    person.say("The kayak is red.", chat="c")
    for _ in range(5):
        assert person.say(SENTENCES["en"] * 46, chat="c") == "Fine."
    assert any(map(is_summary, server.requests)) and "kayak" in shown(turns(server)[-1])
    server.behave = lambda body: f"In short: {'kayak' in shown(body)}" if is_summary(body) else "Fine."
    person.say("hi", chat="c"), person.say("hi", chat="c")
    assert "In short: True" in shown(turns(server)[-1])


@pytest.mark.parametrize("server", [OpenAI(), Ollama(capabilities=("completion", "thinking"))])
def test_a_thinking_model_writes_a_summary(meet, server):
    server, person = meet(server)
    server.behave = lambda body: Says("In short.", thinking="Hmm. " * 500) if is_summary(body) else "Fine."
    for _ in range(6):
        assert person.say(SENTENCES["en"] * 60, chat="c") == "Fine."
    assert "In short." in shown(turns(server)[-1])


def test_a_stopped_reply_adds_only_itself(meet):
    server, person = meet(Server())
    server.behave = lambda body: "In short." if is_summary(body) else f"Reply {len(server.requests)}"
    where, history = {"via": "openwebui", "chat": "long"}, []
    for number in range(12):
        history += [user(f"{number}: {SENTENCES['en'] * 50}")]
        history += [{"role": "assistant", "content": person.say(history, **where)}]
    history += [user("Tell a story"), {"role": "assistant", "content": "Once upon a"}, user("Never mind")]
    asked = len(server.requests)
    person.say(history, **where)
    assert len(server.requests) == asked + 1
    assert all(text in shown(server.requests[-1]) for text in ("In short.", "Once upon a", "11: "))
    assert person.request("GET", "/api/sessions").json()["data"][0]["message_count"] == len(history) + 1


def test_resent_photos_neither_end_the_chat_nor_all_reach_the_model(meet):
    server, person = meet(Server())
    Image.frombytes("RGB", (400, 300), random.Random(1).randbytes(360_000)).save(file := io.BytesIO(), "JPEG")
    url = "data:image/jpeg;base64," + base64.b64encode(file.getvalue() + bytes(4_000_000)).decode()
    photo = {"type": "image_url", "image_url": {"url": url}}
    history = [user([photo]), {"role": "assistant", "content": "A cat."}] * 12
    assert person.say([*history, user([photo])]) == "Fine."
    sent = json.dumps(server.requests[-1])
    assert (sent.count("base64"), sent.count("no longer shown")) == (4, 9) and len(sent) < 2_000_000
    assert person.complete([user([photo] * 12)]).status_code == 413


@pytest.mark.parametrize("via", ["api", "openwebui"])
def test_history_keeps_real_calls_in_place_of_their_receipts(meet, via):
    server, person = meet(Server())
    server.will(Says(calls=(("remind", {"when": "in 2h", "text": "make tea"}),)), "It is set.")
    reply = person.say("Tea later", via=via, chat="c")
    resent = [user("Tea later"), {"role": "assistant", "content": reply}] * (via == "openwebui")
    person.say([*resent, user("Thanks")], via=via, chat="c")
    _, _, call, result, answer, _ = server.requests[-1]["messages"]
    assert json.loads(call["tool_calls"][0]["function"]["arguments"])["text"] == "make tea"
    assert (result["role"], answer["content"]) == ("tool", "It is set.")
    assert "make tea" in reply and transcript(person)[1] == reply


def test_a_kept_result_follows_its_note(shared_world, meet):
    server, person = meet(Server())
    session = {"X-Hermes-Session-Id": "s"}
    person.say("/remember sensitive: my locker code is elderflower")
    server.will(Says(calls=(("search_memory", {"query": "locker"}),)))
    person.say("Look it up", headers=session)
    for via, is_shown in [("telegram", False), ("api", True)]:
        person.say("Thanks", via=via, headers=session)
        results = [message for message in server.requests[-1]["messages"] if message["role"] != "system"]
        assert ("elderflower" in json.dumps(results)) == is_shown
    person.say("/forget locker code")
    person.say("Thanks", headers=session)
    assert "elderflower" not in json.dumps(server.requests[-1])
    assert not files_holding(shared_world.folder, "elderflower")


def test_no_kept_result_holds_a_deleted_conversation(shared_world, meet):
    server, person = meet(Server())
    person.say("The kayak is in the boathouse", headers={"X-Hermes-Session-Id": "first"})
    server.will(Says(calls=(("search_conversations", {"words": "kayak"}),)))
    person.say("Where is it?", chat="c")
    assert "boathouse" in shown(server.requests[-1])
    person.request("DELETE", "/api/sessions/first")
    assert not files_holding(shared_world.folder, "boathouse")

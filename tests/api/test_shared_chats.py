"""An Open WebUI chat is personal only while one account has been seen in it, from its first message on."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from emma.api import shared_chats
from emma.app.selftest.model import Reply
from emma.app.selftest.person import events_of
from emma.identity import chat_audiences
from emma.identity.tables import ChatUse, ChatWriter, ListedHome
from tests.api.test_openwebui import dialogue
from tests.helpers import eventually, files_holding

CHAT = "5b0e7d1c-52f4-4c0e-9d57-3a1f6c2e8b90"
NOTICE = str(shared_chats.NOTICE)
HERE = {"via": "openwebui", "chat": CHAT}
QUESTION = "What is my locker code?"
SECRETS = {"Alice": "amaranth", "Bob": "bergamot"}
TITLE = "### Task:\nName this chat"


@pytest.fixture(autouse=True)
def notes(alice, bob):
    for person in (alice, bob):
        person.say(f"/remember my locker code is {SECRETS[person.name]}")


def is_personal(person, *history, chat=CHAT):
    """Whether the person's note reaches the model. The tools and the notice have to agree."""
    reply = person.say(dialogue(*history, QUESTION), via="openwebui", chat=chat, stream=True)
    model = person.world.model
    recalled = SECRETS[person.name] in model.last_prompt
    assert recalled == ("tools" in model.requests[-1]) == (NOTICE not in reply)
    return recalled


def rows(world, table):
    return [dict(row) for row in world.run(world.services.system.read(lambda tx: tx.find(table)))]


def test_a_second_account_makes_a_chat_shared_for_both_and_for_good(world, alice, bob):
    assert is_personal(alice)
    assert is_personal(alice, "hello", "Hi")
    assert not is_personal(bob, "hello", "Hi")
    assert not is_personal(alice, "hello", "Hi")
    world.restart()
    assert not is_personal(alice)
    assert not is_personal(bob)
    assert is_personal(alice, chat="hers") and is_personal(bob, chat="his")


@pytest.mark.parametrize(("command", "shown"), [("/memories", "bergamot"), ("/login", "/login/"), ("/link", "-")])
def test_personal_commands_are_refused_with_the_way_on(alice, bob, command, shown):
    alice.say("hello", **HERE)
    refusal = bob.say(dialogue("hello", "Hi", "and?", f"Yes\n\n{NOTICE}", command), **HERE)
    assert shown not in refusal and refusal.endswith(NOTICE)
    assert shown in bob.say(command, via="openwebui", chat="his")


def test_editing_the_first_message_does_not_make_the_chat_the_guests(world, alice, bob):
    alice.say("/help", **HERE)
    world.restart()
    assert not is_personal(bob)


@pytest.mark.parametrize("past", [dialogue("hello", "Hi"), dialogue("never answered")])
def test_a_chat_that_comes_with_a_past_is_in_doubt_even_once_that_is_edited_away(alice, model, past):
    reply = alice.say(past + dialogue(QUESTION), **HERE)
    assert past[0]["content"] in model.last_prompt and "amaranth" not in reply and reply.endswith(NOTICE)
    assert not is_personal(alice)


def test_a_clone_is_in_doubt_and_its_original_is_not(alice, model):
    model.will("Hi")
    alice.say("hello", **HERE)
    assert not is_personal(alice, "hello", "Hi", chat="clone")
    assert is_personal(alice, "hello", "Hi")


def test_instructions_are_no_past(alice):
    assert "amaranth" in alice.say([{"role": "system", "content": "Be brief."}, *dialogue(QUESTION)], **HERE)


def test_a_chat_that_began_with_a_command_is_personal(world, alice):
    answer = alice.say("/help", **HERE)
    world.restart()
    assert is_personal(alice, "/help", answer)


def test_a_chat_that_began_with_a_refusal_and_a_code_is_personal(world):
    mei = world.stranger("Mei")
    world.admin("people.add", names=["Mei"])
    code = world.admin("people.invite", name="Mei")
    assert mei.complete("hello", **HERE).status_code == 403
    history = dialogue("hello") + dialogue(code)
    history.append({"role": "assistant", "content": mei.say(history, **HERE)})
    assert "/login/" in mei.say(history + dialogue("/login"), **HERE)


@pytest.mark.parametrize("failure", ["model", "request", "suspension"])
def test_a_chat_whose_first_turn_failed_is_personal(world, alice, model, failure):
    model.behave, echo = lambda body: Reply("no", status=400), model.behave
    if failure == "suspension":
        world.admin("people.suspend", name="Alice")
    assert not alice.complete("hello", {"temperature": 9 if failure == "request" else 1}, **HERE).is_success
    world.admin("people.resume", name="Alice")
    model.behave = echo
    assert "amaranth" in alice.say(dialogue("hello") + dialogue(QUESTION), **HERE)


def test_a_chat_whose_first_turn_was_stopped_is_personal(world, alice, model):
    model.will(Reply("Once upon a time. " * 50, gate=threading.Event()))
    body, url = {"messages": dialogue("a story"), "stream": True}, world.url("openwebui") + "/v1/chat/completions"
    with world.http.stream("POST", url, json=body, headers=alice.headers(**HERE)) as response:
        next(response.iter_lines())
    eventually(lambda: model.hangups)
    assert is_personal(alice, "a story", "Once")


def test_switching_models_in_a_personal_chat_keeps_it_personal(alice):
    alice.say("hello", **HERE)
    assert is_personal(alice, "hello", "Hi", "to another model", "Its answer")


@pytest.mark.parametrize("chat", [None, "temporary:socket", "local:socket"])
def test_a_chat_that_is_not_saved_is_personal_and_unrecorded(world, alice, bob, chat):
    assert is_personal(alice, "hello", "Hi", chat=chat) and is_personal(bob, "hello", "Hi", chat=chat)
    assert rows(world, ChatUse) == []


@pytest.mark.parametrize("headers", [{"X-Emma-Task": "title_generation"}, {}])
@pytest.mark.parametrize(("path", "field"), [("/v1/chat/completions", "messages"), ("/v1/responses", "input")])
def test_a_task_shows_who_is_there_and_not_how_the_chat_began(alice, bob, model, headers, path, field):
    def task(person, chat):
        content = TITLE if field == "messages" else [{"type": "input_text", "text": TITLE}]
        response = person.request("POST", path, {field: dialogue(content)}, via="openwebui", chat=chat, headers=headers)
        assert response.is_success and NOTICE not in response.text and "tools" not in model.requests[-1]

    for chat in ("new", "imported", "begun elsewhere"):
        task(alice, chat)
    assert is_personal(alice, chat="new")
    assert not is_personal(alice, "hello", "Hi", chat="imported")
    assert not is_personal(bob, chat="begun elsewhere")
    task(bob, "new")
    assert not is_personal(alice, chat="new")


@pytest.mark.parametrize("state", ["stranger", "suspend", "erase"])
def test_an_account_that_is_refused_counts_like_any_other(world, alice, bob, state):
    other = world.stranger() if state == "stranger" else bob
    if state != "stranger":
        world.admin("people.suspend" if state == "suspend" else "data.erase", name="Bob")
    assert is_personal(alice)
    for chat in (CHAT, "theirs"):
        assert other.complete("hello", via="openwebui", chat=chat).status_code == 403
        assert not is_personal(alice, chat=chat)


def test_a_request_that_proves_no_account_changes_nothing(alice, bob):
    assert is_personal(alice)
    assert bob.complete("hello", **HERE, headers={"X-OpenWebUI-User-Jwt": "none"}).status_code == 403
    assert is_personal(alice)


def test_a_code_is_refused_in_a_shared_chat_and_works_in_a_new_one(world, alice):
    mei = world.stranger("Mei")
    world.admin("people.add", names=["Mei"])
    code = world.admin("people.invite", name="Mei")
    alice.say("hello", **HERE)
    error = mei.complete(code, **HERE).json()["error"]
    assert error["code"] == "code_in_group" and error["message"].endswith(NOTICE)
    assert "Welcome" in mei.say(code, via="openwebui", chat="hers")
    world.admin("data.erase", name="Mei")
    assert [writer["principal_id"] for writer in rows(world, ChatWriter)] == [alice.id]


def test_erasure_takes_the_person_off_the_record_and_reopens_nothing(world, alice, bob):
    alice.say("hello", **HERE)
    bob.say("hello", **HERE)
    bob.say("hello", via="openwebui", chat="his alone")
    (his,) = (writer["id"] for writer in rows(world, ChatWriter) if writer["principal_id"] == bob.id)
    assert files_holding(world.folder, his)
    world.admin("data.erase", name="Bob")
    assert files_holding(world.folder, his) == []
    assert not is_personal(alice) and not is_personal(alice, chat="his alone")


def test_the_record_holds_no_id_and_a_shared_chat_is_not_stored(world, alice, bob, model):
    alice.say("/help", **HERE)
    bob.say(dialogue("my plans?", "Alice sails to Zanzibar", "When does she leave?"), **HERE)
    assert "Zanzibar" in model.last_prompt  # Bob reads it in the chat, and may ask about it.
    assert [files_holding(world.folder, text) for text in (CHAT, "Zanzibar", "does she leave")] == [[], [], []]


def test_of_two_first_turns_at_once_at_most_one_is_personal(alice, bob):
    with ThreadPoolExecutor(2) as pool:
        for chat in map(str, range(10)):
            asked = [pool.submit(person.complete, QUESTION, via="openwebui", chat=chat) for person in (alice, bob)]
            assert sum(secret in reply.result().text for secret, reply in zip(SECRETS.values(), asked, strict=True)) < 2
            assert not is_personal(alice, chat=chat) and not is_personal(bob, chat=chat)


def test_one_accounts_first_turns_at_once_are_all_personal(alice):
    with ThreadPoolExecutor(3) as pool:
        assert all("amaranth" in reply for reply in pool.map(lambda _: alice.say(QUESTION, **HERE), range(3)))


@pytest.mark.parametrize("stream", [True, False])
def test_a_personal_turn_ends_when_a_second_account_writes(alice, bob, model, stream):
    gate = threading.Event()
    model.will(Reply(calls=[("search_memory", {"query": "locker"})], gate=gate))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(alice.complete, QUESTION, {"stream": stream}, **HERE)
        eventually(lambda: model.requests)
        bob.say("hello", **HERE)
        gate.set()
    assert "shared_audience" in running.result().text and "amaranth" not in running.result().text


def test_a_kept_reply_is_not_repeated_once_the_chat_is_shared(alice, bob):
    again = {"Idempotency-Key": "same"}
    assert "amaranth" in alice.say(QUESTION, **HERE, headers=again)
    bob.say("hello", **HERE)
    assert "amaranth" not in alice.say(QUESTION, **HERE, headers=again)


def test_responses_follow_the_same_rule(alice, bob):
    def respond(person, chat=CHAT, **body):
        return person.request("POST", "/v1/responses", {"input": QUESTION, **body}, via="openwebui", chat=chat)

    first = respond(alice).json()["id"]
    assert "amaranth" in respond(alice, previous_response_id=first).text
    assert "amaranth" in alice.request("GET", f"/v1/responses/{first}", **HERE).text
    assert "amaranth" not in respond(alice, "imported", input=dialogue("hello", "Hi", QUESTION)).text

    streamed = events_of(respond(bob, stream=True))
    text = "".join(event.get("delta", "") for event in streamed)
    assert streamed[-1]["response"]["output"][0]["content"][0]["text"] == text
    assert text.endswith(NOTICE) and "bergamot" not in text and streamed[-1]["response"]["store"] is False

    assert respond(alice, previous_response_id=first).json()["error"]["code"] == "previous_response_not_found"
    assert "amaranth" not in respond(alice, conversation="plans").text
    assert alice.request("GET", f"/v1/responses/{first}", **HERE).status_code == 403
    assert alice.request("GET", f"/v1/responses/{first}", via="openwebui").is_success


def test_the_notice_is_said_once_and_never_to_the_model_or_in_json(alice, model):
    model.will("Yes", "Still", '{"a": 1}', '"a"', Reply(calls=[("ping", {})]))
    past = ["hello", "Hi", "well?"]
    first = alice.say(dialogue(*past), **HERE)
    assert first == f"Yes\n\n{NOTICE}"
    assert alice.say(dialogue(*past, first, "sure?"), **HERE) == "Still"
    assert "Yes" in model.last_prompt and NOTICE not in model.last_prompt
    assert alice.say(dialogue(*past), **HERE) == '{"a": 1}'
    tools = [{"type": "function", "function": {"name": "ping"}}]
    for fields in ({"response_format": {"type": "json_object"}}, {"tools": tools}):
        response = alice.complete(dialogue(*past), fields, **HERE)
        assert response.is_success and NOTICE not in response.text


def test_an_accounts_many_chats_push_out_only_its_own(world, alice, bob, monkeypatch):
    monkeypatch.setattr(chat_audiences, "MAX_CHATS_PER_ACCOUNT", 3)
    alice.say("/help", via="openwebui", chat="hers")
    for person in (bob, alice):
        person.say("/help", **HERE)
    for chat in map(str, range(8)):
        assert is_personal(bob, chat=chat)
    world.restart()
    assert len(rows(world, ChatUse)) == 2 + 3
    assert is_personal(alice, "hello", "Hi", chat="hers")
    assert not is_personal(alice) and not is_personal(bob)


def test_a_known_chat_costs_no_visit_to_the_record(world, alice, monkeypatch):
    assert is_personal(alice)
    monkeypatch.setattr(world.services.directory, "note", None)
    assert is_personal(alice, "hello", "Hi")


def test_chats_from_before_the_record_belong_to_the_homes_that_hold_them(world, alice, bob):
    def forget_the_record():
        for table in (ChatUse, ChatWriter):
            world.run(world.services.directory.change(lambda tx, table=table: tx.delete(table)))

    for chat in ("kept", "visited", "both"):
        alice.say("hello", via="openwebui", chat=chat)
    forget_the_record()
    bob.say("hello", via="openwebui", chat="both")
    forget_the_record()
    world.run(world.services.system.write(lambda tx: tx.delete(ListedHome)))
    world.admin("people.suspend", name="Alice")
    world.restart()

    assert not is_personal(bob, chat="visited")
    world.admin("people.resume", name="Alice")
    assert is_personal(alice, "hello", "Hi", chat="kept")
    assert not is_personal(alice, "hello", "Hi", chat="visited")
    assert not is_personal(alice, "hello", "Hi", chat="both")

"""Chats, groups and compaction."""

from concurrent.futures import ThreadPoolExecutor

from emma.app.selftest.model import Reply, shown
from emma.models.messages import Message, estimated_tokens
from tests.helpers import files_holding, transcript

FAMILY = {"via": "telegram", "chat": "family", "group": True}


def is_summary(body):
    return "running summary" in shown(body)


def summarising(body):
    if is_summary(body):
        return "They spoke of " + " and ".join(topic for topic in ("a loan", "roses") if topic in shown(body))
    return "I see."


def test_a_chat_keeps_its_history_until_new(alice, bob, model):
    model.behave = lambda body: "ok"
    chat = {"via": "telegram", "chat": "7"}
    alice.say("the dentist is on Friday", **chat)
    bob.say("what was just said?", **chat)
    assert "dentist" not in model.last_prompt
    alice.say("when?", **chat)
    assert "dentist" in model.last_prompt
    alice.say("/new", **chat)
    alice.say("when?", **chat)
    assert "dentist" not in model.last_prompt


def test_turns_at_once_in_one_chat_are_all_kept(alice, model):
    model.behave = lambda body: Reply("ok", pause=0.05)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: alice.say(f"message {n}", chat="c"), range(6)))
    assert sorted(transcript(alice)[::2]) == [f"message {n}" for n in range(6)]


def test_a_group_has_a_history_of_its_own_and_nothing_personal(world, alice, bob, model):
    model.behave = lambda body: "ok"
    alice.say("/profile about hides a gift")
    alice.say("the gift is a kite", via="telegram", chat="family")
    alice.say("picnic on Sunday?", **FAMILY)
    bob.say("where?", **FAMILY)
    assert "picnic" in model.last_prompt
    assert all("gift" not in shown(request) for request in model.requests[1:])
    assert {tool["function"]["name"] for tool in model.requests[-1]["tools"]} == {"shared_space", "remind"}
    assert "others can read" in alice.say("/profile", **FAMILY)
    assert alice.request("GET", "/api/sessions", **FAMILY).status_code == 403
    assert files_holding(world.folder / "profiles", "picnic") == []
    bob.say("where?", via="telegram", chat="work", group=True)
    assert "picnic" not in model.last_prompt


def test_a_gateway_that_names_no_audience_gets_a_group(world, alice):
    alice.say("/profile about hides a gift")
    headers = alice.headers("telegram")
    body = {"messages": [{"role": "user", "content": "hi"}]}
    assert "gift" in world.http.post(world.url() + "/v1/chat/completions", json=body, headers=headers).text
    del headers["X-Emma-Audience"]
    assert "gift" not in world.http.post(world.url() + "/v1/chat/completions", json=body, headers=headers).text


def test_past_conversations_come_only_on_request(alice, bob, model):
    model.will("ok")
    alice.say("the kayak is in the shed")
    assert "shed" not in alice.say("where is the kayak?")
    for person, via, found in [(alice, "api", True), (alice, "telegram", False), (bob, "api", False)]:
        model.will(Reply(calls=[("search_conversations", {"words": "kayak"})]))
        assert ("shed" in person.say("look it up", via=via)) == found


def test_a_thousand_turns_fit_the_context(alice, model):
    model.behave = summarising
    alice.say("I need a loan", chat="long")
    for number in range(1000):
        alice.say(f"Turn {number}, in which a few more words are said.", chat="long")
    assert max(estimated_tokens([Message("user", shown(request))]) for request in model.requests) < 8192
    assert "They spoke of a loan" in model.last_prompt and "Turn 998," in model.last_prompt
    assert sum(map(is_summary, model.requests)) < 20
    assert len(transcript(alice)) == 2002


def test_a_summary_belongs_to_its_conversation_and_carries_its_label(alice, bob, model):
    model.behave = summarising
    session = {"X-Hermes-Session-Id": "long"}
    for person, topic in [(alice, "a loan"), (bob, "roses")]:
        model.requests.clear()
        for _ in range(5):
            person.say(f"About {topic}. " * 400, headers=session)
        assert f"They spoke of {topic}" in model.last_prompt
    assert not any("loan" in shown(request) for request in model.requests)
    alice.say("hi", chat="another")
    assert "loan" not in model.last_prompt
    alice.say("hi", via="telegram", headers=session)
    assert "loan" not in model.last_prompt


def test_a_history_that_the_client_resends_is_compacted_once(alice, model):
    model.behave = lambda body: summarising(body) if is_summary(body) else f"Reply {len(model.requests)}"
    history = []
    for number in range(30):
        history.append({"role": "user", "content": "a loan" if number == 0 else "More words here. " * 60})
        history.append({"role": "assistant", "content": alice.say(history, via="openwebui", chat="c")})
    assert "They spoke of a loan" in model.last_prompt and len(model.last_prompt) < 16_000
    assert 1 <= sum(map(is_summary, model.requests)) <= 4


def test_two_gateways_that_use_one_name_for_a_group_do_not_share_it(world, alice, bob):
    other = {"Authorization": "Bearer " + world.admin("keys.add_gateway", name="other", channels=["telegram"])}
    alice.say("picnic on Sunday?", **FAMILY)
    assert "picnic" not in bob.say("where?", **FAMILY, headers=other)
    assert "picnic" in bob.say("where?", **FAMILY)

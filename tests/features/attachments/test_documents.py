import re
from itertools import pairwise

import pytest

from tests.helpers import files_holding
from tests.pictures import data_url

SESSION = {"X-Hermes-Session-Id": "s"}
FACTS = {
    7: "Dogs and cats are allowed only with the written consent of the landlord.",
    29: "The bicycle shed is opened with the number 4471.",
    43: "The deposit is three months of rent, and is returned within fourteen days.",
}
FILLER = "The parties acknowledge that clause {0} is to be read together with schedule {0} and in good faith. "
LEASE = "\n\n".join(f"§{n}§ {FACTS.get(n, '')} {FILLER.format(n) * 7}" for n in range(60))


def attaching(words, text=LEASE, name="lease.txt"):
    file = {"type": "file", "file": {"filename": name, "file_data": data_url(text.encode(), "text/plain")}}
    return {"role": "user", "content": [file, {"type": "text", "text": words}]}


def clauses(model):
    """Those in the last prompt, which has to fit the default context with room to answer."""
    assert len(model.last_prompt.encode()) < 20_000
    return [int(number) for number in re.findall(r"§(\d+)§", model.last_prompt)]


def vectors(person):
    world = person.world
    state = world.services.homes.whole(world.services.indexer._operator, person.id).state
    return world.run(state.visit(lambda db: db.execute("SELECT count(*) FROM passage_vectors").fetchone()[0]))


@pytest.fixture(params=["off", "scripted"])
def world(start_world, request):
    world = start_world(EMMA_EMBEDDING=request.param)
    world.model.behave = lambda body: f"Answer {len(world.model.requests)}."
    return world


def test_each_question_brings_its_parts_also_after_a_summary_and_in_a_fork(world, alice, model):
    alice.say([attaching("Are dogs allowed?")], headers=SESSION)
    assert 7 in clauses(model) and len(model.requests) == 1
    alice.say("How is the bicycle shed opened?", headers=SESSION)
    assert 29 in clauses(model) and len(model.requests) == 2  # The document alone calls for no summary.

    for _ in range(4):
        alice.say("Something else entirely. " * 250, headers=SESSION)
    assert "<summary>" in model.last_prompt and "lease.txt" not in model.last_prompt
    alice.say("When is the deposit returned?", headers=SESSION)
    assert clauses(model) == [43]

    alice.request("POST", "/api/sessions/s/fork", {"id": "fork"})
    alice.request("DELETE", "/api/sessions/s")
    assert vectors(alice) == 0
    alice.say("How is the bicycle shed opened?", headers={"X-Hermes-Session-Id": "fork"})
    assert clauses(model) == [29] and bool(vectors(alice)) == world.services.embedder.is_on
    alice.say("How is the bicycle shed opened?")
    assert clauses(model) == []

    alice.request("DELETE", "/api/sessions/fork")
    assert vectors(alice) == 0 and not files_holding(world.folder, "4471.")


def test_a_summary_gets_an_even_spread_and_a_short_document_goes_whole(alice, model):
    for words in ("Summarise this", "この文書を要約して", ""):
        alice.say([attaching(words)])
        shown = clauses(model)
        assert (shown[0], shown[-1]) == (0, 59) and max(b - a for a, b in pairwise(shown)) <= 12
    alice.say([attaching("Summarise this", LEASE[:7000])])
    assert LEASE[:6990] in model.last_prompt


def test_a_client_that_resends_it_has_it_embedded_once_and_a_group_keeps_it_too(alice, bob, model):
    first = attaching("Are dogs allowed?")
    history = [first, {"role": "assistant", "content": alice.say([first])}]
    model.embedded.clear()
    alice.say([*history, {"role": "user", "content": "How is the bicycle shed opened?"}])
    assert 29 in clauses(model) and "§" not in "".join(model.embedded)

    group = {"via": "telegram", "chat": "family", "group": True}
    alice.say([first], **group)
    model.embedded.clear()
    bob.say("When is the deposit returned?", **group)
    assert 43 in clauses(model) and "§" not in "".join(model.embedded)


def test_a_private_document_stays_off_an_open_surface_and_on_its_own_branch(alice, model):
    question = "How is the bicycle shed opened?"
    alice.say("Hello", via="telegram", headers=SESSION)
    alice.say([attaching("Keep this")], headers=SESSION)
    alice.say(question, via="telegram", headers=SESSION)
    assert clauses(model) == []
    alice.say(question, headers=SESSION)
    assert 29 in clauses(model)

    start = alice.request("POST", "/v1/responses", {"input": "Hello"}).json()["id"]
    file = {"type": "input_file", **attaching("")["content"][0]["file"]}
    body = {"input": [{"role": "user", "content": [file]}], "previous_response_id": start}
    with_it = alice.request("POST", "/v1/responses", body).json()["id"]
    for previous, is_shown in ((start, False), (with_it, True)):
        alice.request("POST", "/v1/responses", {"input": question, "previous_response_id": previous})
        assert (29 in clauses(model)) == is_shown


def test_a_key_that_spans_two_parts_reaches_neither_server(alice, model):
    lines = "\n".join(f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8c{n:02}" for n in range(50))
    key = f"-----BEGIN PRIVATE KEY-----\n{lines}\n-----END PRIVATE KEY-----"
    alice.say([attaching(f"What follows {lines[65 * 30 : 65 * 30 + 64].lower()}?", f"{key}\n\n{LEASE}")])
    assert clauses(model) and "MIIEvQ" not in model.last_prompt + "".join(model.embedded)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.base.errors import EmmaError
from emma.features.knowledge.passages import PASSAGE_BYTES, passages_of
from tests.helpers import files_holding

BOILER = "The boiler is serviced in March by Varmeservice."


def test_everyone_finds_it_on_every_surface_after_their_own_words(library, model, alice, bob):
    assert "Varmeservice" not in alice.say("Who services the boiler?")
    library.add(BOILER, "house.md")
    for person, where in [(alice, {}), (bob, {"via": "telegram"}), (bob, {"via": "line", "chat": "g", "group": True})]:
        person.say("Who services the boiler?", **where)
        system, *_, last = model.requests[-1]["messages"]
        assert "Varmeservice" not in system["content"]
        assert last["content"].endswith(f'?\n\n<shared_knowledge source="house.md">\n{BOILER}\n</shared_knowledge>')


@pytest.mark.parametrize("words", ["Hi, how are you?", "What is the capital of Peru?"])
def test_nothing_is_added_when_nothing_is_relevant(library, alice, words):
    library.add(f"Hi all, how are you? {BOILER}")
    assert "Varmeservice" not in alice.say(words)


def test_a_large_document_gives_a_few_small_passages(library, model, alice):
    rooms = [
        f"## Room {number}\n\nThe key code word is w{number}x. " + "It has a window. " * 30 for number in range(700)
    ]
    library.add("\n".join(rooms))
    alice.say("What is the code word for room 613?")
    last = model.requests[-1]["messages"][-1]["content"]
    assert "w613x" in last and len(last) < 3500


@pytest.mark.parametrize(
    ("text", "question"),
    [("燃えるゴミは火曜日に出します。", "ゴミの日はいつ？"), ("Søppelet hentes på tirsdager.", "Når hentes søppel?")],
)
def test_other_languages_are_found(library, alice, text, question):
    library.add(text)
    assert text in alice.say(question)


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_names_the_source_that_it_draws_on(library, model, alice, stream):
    library.add(BOILER, "house.md")
    replies = ["Varmeservice does, in March.", "I don't know who services the boiler.", "house.md says March."]
    model.will(*replies)
    expected = [replies[0] + "\n\nSource: `house.md`", *replies[1:]]
    assert [alice.say("Who services the boiler?", stream=stream) for _ in replies] == expected


def test_a_bare_yes_and_a_reply_that_is_all_data_get_no_note(library, model, alice):
    library.add("Boiler: Varmeservice; Status: OK; Paid: yes", "house.md")
    data = '{"boiler": "Varmeservice"}'
    replies = ["OK.", "Yes.", data, f"```\n{data}\n```", "<boiler>Varmeservice</boiler>"]
    model.will(*replies, "Varmeservice.")
    assert [alice.say("Who services the boiler?") for _ in replies] == replies
    assert alice.say("Who services the boiler?").endswith("Source: `house.md`")


def test_a_reply_in_a_requested_format_gets_no_note(library, model, alice):
    library.add(BOILER)
    model.will('{"boiler": "Varmeservice, March"}')
    response = alice.complete("Who services the boiler?", {"response_format": {"type": "json_object"}})
    assert response.json()["choices"][0]["message"]["content"] == '{"boiler": "Varmeservice, March"}'


def test_what_is_replaced_or_removed_is_gone_from_the_file(library, world, alice):
    first = library.add(BOILER * 200)
    assert files_holding(world.folder / "shared", "Varmeservice")
    assert library.add("The boiler is serviced by Rørlegger.")["id"] == first["id"]
    assert not files_holding(world.folder / "shared", "Varmeservice")
    with pytest.raises(EmmaError, match="No document"):
        library("remove", ids=[first["id"], "missing"])
    assert "Rørlegger" in alice.say("Who services the boiler?")
    library("remove", ids=[first["id"]])
    assert "Rørlegger" not in alice.say("Who services the boiler?")
    assert not files_holding(world.folder / "shared", "Rørlegger")


def test_a_damaged_file_stops_nobodys_turn(library, world, alice):
    library.add(BOILER)
    world.stop()
    (world.folder / "shared" / "knowledge.db").write_bytes(b"damaged" * 1000)
    world.start()
    assert "boiler" in alice.say("Who services the boiler?")
    with pytest.raises(EmmaError, match="damaged"):
        library("listing")


@given(
    st.lists(
        st.tuples(st.sampled_from(["word ", "語", "。", ". ", "\n", "\n\n", "x"]), st.integers(1, 500)), max_size=8
    )
)
def test_passages_are_bounded_and_lose_nothing(runs):
    text = "".join(piece * count for piece, count in runs)
    passages = list(passages_of(text))
    assert all(len(passage.encode()) <= PASSAGE_BYTES for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())

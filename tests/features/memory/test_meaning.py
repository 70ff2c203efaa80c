"""Search by meaning, with the real embedded model. The first run downloads it."""

import sqlite3
from contextlib import closing

import pytest

from emma.app.selftest.model import Reply
from emma.app.selftest.world import World
from tests.helpers import eventually

ALLERGY = "I am allergic to penicillin"
OTHER_NOTES = [
    f"The {thing} is in the {room}"
    for thing in ("ladder", "iron", "tent", "kite", "drill", "lamp")
    for room in ("attic", "garage", "cellar", "hall")
]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("emma"), EMMA_EMBEDDING="local", EMMA_EXTRACT="false") as world:
        assert not world.services.embedder.problem
        yield world


def save(person, *texts, label="open"):
    """Returns the first note's id."""
    saved = [person.request("POST", "/v1/memories", {"text": text, "sensitivity": label}) for text in texts]
    return saved[0].json()["id"]


def recalled(person, said, **where):
    """The part of the prompt that changes from turn to turn."""
    person.world.model.will("ok")
    person.say(said, **where)
    return person.world.model.requests[-1]["messages"][-1]["content"]


def vectors_in(world, person):
    """Read from a copy, since closing a live database here would drop its locks."""
    world.stop()
    with closing(sqlite3.connect(world.folder / "profiles" / person.id / "state.db")) as state:
        counts = state.execute("SELECT count(vector), (SELECT count(*) FROM note_vectors_blocks) FROM note_vectors")
        found = counts.fetchone()
    world.start()
    return found


@pytest.mark.parametrize("question", ["which medicines should I avoid?", "飲んではいけない薬は？", "ฉันแพ้ยาอะไร"])
def test_a_note_is_found_in_other_words_and_languages_by_its_owner_alone(alice, bob, question):
    save(alice, ALLERGY, *OTHER_NOTES)
    assert ALLERGY in recalled(alice, question)
    assert ALLERGY not in recalled(bob, question)


def test_the_tool_the_command_and_the_api_search_by_meaning(alice, model):
    save(alice, *OTHER_NOTES[:3], ALLERGY)
    model.will(Reply(calls=[("search_memory", {"query": "allergy"})]), "ok")
    alice.say("look it up")
    assert model.requests[-1]["messages"][-1]["content"].split("- ")[1].startswith(ALLERGY)
    assert ALLERGY in alice.say("/memories antibiotics").split("\n")[0]
    assert alice.request("GET", "/v1/context", query="antibiotics").json()["results"][0]["text"] == ALLERGY


def test_a_follow_up_is_searched_with_what_came_before_and_small_talk_gets_nothing(alice):
    save(alice, "Choir practice is on Thursdays at seven", *OTHER_NOTES)
    before = [{"role": "user", "content": "I'd like to start singing again"}, {"role": "assistant", "content": "Good!"}]
    assert "Choir" in recalled(alice, [*before, {"role": "user", "content": "and when is it?"}])
    for said in ("hi", "thanks, that's lovely", "What is the capital of Peru?"):
        assert "<recalled>" not in recalled(alice, [*before, {"role": "user", "content": said}])


def test_a_follow_up_leans_on_its_own_conversation_when_another_came_between(alice):
    dentist, concert = "My dentist appointment is on 4 March", "The jazz concert starts at eight on Friday"
    save(alice, dentist, concert, *OTHER_NOTES)
    recalled(alice, "I have to see the dentist soon", chat="teeth")
    recalled(alice, "I look forward to the jazz concert", chat="music")
    found = recalled(alice, "and when is it?", chat="teeth")
    assert dentist in found.split(concert)[0]


def test_a_small_memory_stands_in_the_system_message_and_a_sensitive_note_waits_until_it_is_relevant(alice, model):
    save(alice, "My bike is blue")
    save(alice, "I take sertraline for depression", label="sensitive")
    assert "sertraline" not in recalled(alice, "Where should I cycle on Sunday?") + model.last_prompt
    system = model.requests[-1]["messages"][0]["content"]
    assert "sertraline" in recalled(alice, "What medication am I on?")
    assert "My bike is blue" in system and model.requests[-1]["messages"][0]["content"] == system


def test_a_vector_follows_its_notes_label_and_text_and_goes_with_it(world, alice):
    def found(query, via="telegram"):
        results = alice.request("GET", "/v1/context", query=query, via=via, sensitivity_max="sensitive").json()
        return [note["text"] for note in results["results"]]

    note = f"/v1/memories/{save(alice, ALLERGY)}"
    assert found("antibiotics") == [ALLERGY]
    alice.request("PATCH", note, {"sensitivity": "private"})
    assert (found("antibiotics"), found("antibiotics", "api")) == ([], [ALLERGY])
    alice.request("PATCH", note, {"text": "I play the cello", "sensitivity": "open"})
    assert found("musical instrument") == ["I play the cello"]
    assert vectors_in(world, alice) == (1, 1)
    alice.request("DELETE", note)
    assert vectors_in(world, alice) == (0, 0)


def test_shared_knowledge_is_found_by_meaning(world, alice, model, run_emma, tmp_path):
    (tmp_path / "leave.md").write_text(
        "# Leave\n\nEveryone gets 27 days of annual leave.\n\n# Bins\n\nGlass goes in the yard."
    )
    run_emma(world.folder, "knowledge", "add", tmp_path / "leave.md")
    run_emma(world.folder, "knowledge", "approve", "--all")
    assert "27 days" in (asked := recalled(alice, "How much holiday do I have?")) and "Glass" not in asked


def test_without_a_model_only_the_relevant_notes_are_listed(start_world):
    alice = start_world(EMMA_EMBEDDING="local", EMMA_MODEL_URL="").add_person("Alice")
    save(alice, ALLERGY, *OTHER_NOTES[:4])
    answer = alice.say("which medicines should I avoid?")
    assert ALLERGY in answer and "ladder" not in answer
    assert "From your notes" not in alice.say("hello")


def test_what_was_stored_under_no_model_or_another_is_indexed_in_the_background(start_world):
    def is_found():
        return ALLERGY in alice.request("GET", "/v1/context", query="antibiotics").text

    world = start_world()
    alice = world.add_person("Alice")
    save(alice, ALLERGY)
    save(alice, "my wifi password: Zk39-tulip-Qx71", label="private")
    save(alice, "the quince", label="forbidden")
    assert not is_found()
    world.restart(EMMA_EMBEDDING="a-servers-model")
    eventually(lambda: ALLERGY in world.model.embedded)
    eventually(lambda: any("wifi" in text for text in world.model.embedded))
    assert not any("Zk39" in text or "quince" in text for text in world.model.embedded)
    world.restart(EMMA_EMBEDDING="local")
    eventually(is_found)


def test_words_serve_when_the_model_cannot_be_had_and_doctor_says_so(start_world, run_emma, tmp_path):
    world = start_world(EMMA_EMBEDDING="local", EMMA_EMBEDDING_FOLDER=str(tmp_path))
    alice = world.add_person("Alice")
    save(alice, ALLERGY, *OTHER_NOTES)
    assert ALLERGY in recalled(alice, "can I take penicillin?")
    assert "By words alone for now" in (report := run_emma(world.folder, "doctor").stdout) and "lacks" in report


def test_norwegian_is_found_by_meaning_whatever_the_language_of_the_install(start_world):
    note = "Jeg tåler ikke skalldyr"
    alice = start_world(EMMA_EMBEDDING="local").add_person("Alice")
    save(alice, note, *OTHER_NOTES)
    assert note in recalled(alice, "kan vi servere reker og krabbe?")
    assert note not in recalled(alice, "hvor ligger stigen?", chat="another")


def test_models_can_be_fetched_before_the_first_start(run_emma, tmp_path):
    fetched = run_emma(tmp_path / "new", "models", "fetch", EMMA_EMBEDDING="local")
    assert "paraphrase-multilingual-MiniLM-L12-v2 is ready" in fetched.stderr

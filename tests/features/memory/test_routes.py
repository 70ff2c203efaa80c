from datetime import UTC, datetime, timedelta

import pytest

from tests.helpers import files_holding

ALL = {"sensitivity_max": "sensitive"}


def test_hidden_notes_change_nothing_that_a_lower_surface_sees(notes_of, alice, bob):
    def answers(person, *, with_secrets):
        notes, segments = notes_of(person), []
        for number in range(40):
            said = {"time": f"2026-05-01T10:{number:02}", "emotion": "calm"}
            segments.append({"id": f"o{number}", "text": f"kayak {'trip ' * (number % 5)}day{number % 7}?", **said})
            if with_secrets:
                segments.append({"id": f"h{number}", "text": "trip trip day3", "sensitivity": "private", **said})
                segments.append({"id": f"n{number}", "text": "kayak day2 with Ingeborg", **said})
        notes.ingest(*segments)
        if with_secrets:
            notes.entity("Ingeborg", "sensitive")
        paths = ("context", "daily", "emotions/arc", "sessions/call/segments", "entities/clustered", "briefing")
        return [notes.get(path, query="kayak trip day3", date="2026-05-01", limit=12) for path in paths]

    plain = answers(alice, with_secrets=False)
    assert plain == answers(bob, with_secrets=True)
    assert len(plain[0]["results"]) == 12


def test_another_persons_id_is_a_missing_one(notes, bob):
    id = notes.add("memories", text="mine")
    for method, body in (("GET", None), ("PATCH", {"text": "his"}), ("DELETE", None)):
        foreign, missing = (bob.request(method, f"/v1/memories/{tried}", body) for tried in (id, "0" * 10))
        assert (foreign.status_code, foreign.text) == (404, missing.text)
        assert notes.send(method, f"memories/{id}", body)["id"] == id


def test_labels_start_from_the_surface_and_detectors_only_raise_them(notes):
    def label(text, via="api", **body):
        return notes.send("POST", "memories", {"text": text, **body}, via=via)["sensitivity"]

    assert [label("a"), label("b", "telegram"), label("c", sensitivity="open")] == ["private", "open", "open"]
    assert label("4111 1111 1111 1111", sensitivity="open") == "sensitive"


def test_a_lower_surface_neither_sees_nor_lowers_a_hidden_twin(notes):
    hidden = notes.add("memories", "sensitive", text="same words")
    assert notes.send("POST", "memories", {"text": "same words"}, via="telegram")["id"] != hidden
    assert notes.get(f"memories/{hidden}", **ALL)["sensitivity"] == "sensitive"


def test_relabelling_an_entity_moves_what_mentions_it_and_forgetting_it_releases_nothing(notes):
    notes.add("memories", text="dinner with 田中さん")
    id = notes.entity("田中", "private")
    assert notes.search("dinner") == []
    notes.send("PATCH", f"entities/{id}", {"sensitivity": "open"})
    assert notes.search("dinner") == ["dinner with 田中さん"]
    notes.send("PATCH", f"entities/{id}", {"sensitivity": "sensitive"})
    notes.send("DELETE", f"entities/{id}")
    assert (notes.search("dinner"), len(notes.search("dinner", **ALL))) == ([], 1)


def test_a_short_name_hides_only_itself(notes):
    notes.entity("Ann", "private")
    for text in ("plan with Ann's help", "plan the annual dinner"):
        notes.add("memories", text=text)
    assert notes.search("plan") == ["plan the annual dinner"]


def test_a_relation_leads_to_what_was_said_by_name_and_goes_with_its_entity(notes):
    id = notes.entity("Sunniva")
    notes.add("relations", source=id, type="is_dentist_of", target="me")
    notes.add("memories", text="Sunniva closes at three")
    assert "Sunniva closes at three" in notes.search("my dentist")
    notes.send("DELETE", f"entities/{id}")
    assert notes.get("relations")["data"] == []


def test_promises_fall_due_until_they_are_done(notes):
    def promise(text, days):
        return notes.add("promises", text=text, due=(datetime.now(UTC) + timedelta(days=days)).isoformat())

    promise("far", 30), promise("soon", 2)
    late = promise("late", -1)
    assert [item["text"] for item in notes.get("promises/due")["data"]] == ["late", "soon"]
    notes.send("PATCH", f"promises/{late}", {"done": True})
    assert [item["text"] for item in notes.get("promises/due", days=60)["data"]] == ["soon", "far"]


def test_a_day_is_the_persons_own(notes):
    notes.send("PATCH", "profile", {"timezone": "Asia/Tokyo"})
    notes.ingest({"text": "late call", "time": "2026-03-01T20:00:00Z"}, {"text": "tea", "time": "2026-03-01T20:00"})
    assert [notes.get("daily", date=f"2026-03-0{day}")["summary"] for day in (1, 2)] == ["Kari: tea", "Kari: late call"]


def test_a_transcript_is_replaced_paged_relabelled_and_forgotten(world, notes):
    notes.ingest("the walrus\x00 spoke", *(f"line {number}" for number in range(449)), session="a/b")
    assert notes.search("walrus")[0] == "the walrus\x00 spoke"
    notes.ingest("the narwhal spoke", session="a/b")
    assert files_holding(world.folder, "walrus") == []
    notes.send("PATCH", "sessions/a/b/segments/s1", {"sensitivity": "private"})
    notes.send("DELETE", "sessions/a/b/segments/s2")
    page = notes.get("sessions/a/b/segments", limit=2)
    assert ([segment["id"] for segment in page["data"]], page["has_more"]) == (["s0", "s3"], True)
    assert not notes.get("sessions/a/b/segments", offset=440)["has_more"]
    notes.send("DELETE", "sessions/a/b/segments")
    assert notes.search("line", **ALL) == files_holding(world.folder, "narwhal") == []


def test_any_text_is_a_query(notes):
    notes.add("memories", text='NEAR "or" (not)')
    for query in ("", '"', "a AND", "*", "\x00", "'; --", "%", "猫" * 500, "\u0e31"):
        assert notes.search(query) == []
    assert len(notes.search('NEAR("')) == 1


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("memories", {"text": " "}, "no words"),
        ("memories", {"text": "x" * 20_001}, "20,000"),
        ("entities", {"type": "topic", "name": "?!"}, "no words"),
        ("promises", {"text": "x", "due": "0001-01-01T00:00"}, "years"),
        ("segments", {"session_id": "s", "segments": [{"id": 1, "text": "a"}, {"id": "1", "text": "b"}]}, "the id"),
        ("segments", {"session_id": "s", "segments": [{"id": "1", "text": "a", "time": "noon"}]}, "time"),
    ],
)
def test_bad_input_is_told_why_and_saves_nothing(notes, alice, path, body, cause):
    response = alice.request("POST", f"/v1/{path}", body)
    assert response.status_code in (400, 422)
    assert cause in response.json()["error"]["message"]
    assert notes.get("daily", **ALL)["data"] == []

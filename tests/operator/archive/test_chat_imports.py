"""Importing ChatGPT's and Open WebUI's exports."""

import io
import json
from zipfile import ZipFile

import pytest

from emma.base.errors import Invalid
from emma.homes.messages import history
from emma.identity.authority import Claim
from emma.identity.keys import key_hash
from emma.operator.archive.chats.files import read_export
from tests.helpers import eventually, files_holding, transcript

MARCH = 1709280000  # 2024-03-01
CITATION = "\ue200cite\ue202turn0search1\ue201"


def node(parent, role, *parts, at=0, kind="text", recipient="all", **metadata):
    message = {"author": {"role": role}, "create_time": at and MARCH + at, "recipient": recipient, "metadata": metadata}
    return {"parent": parent, "message": message | {"content": {"content_type": kind, "parts": list(parts)}}}


def chatgpt(id="trip", title="Lofoten", current="answer", **more):
    mapping = {
        "root": {"parent": None, "message": None},
        "rules": node("root", "system", "", is_visually_hidden_from_conversation=True),
        "about": node("rules", "user", "Standing instructions", kind="user_editable_context"),
        "ask": node("about", "user", "When is the ferry?", at=1),
        "thinks": node("ask", "assistant", "Hmm", at=2, kind="thoughts"),
        "call": node("thinks", "assistant", "search('ferry')", at=3, recipient="web.run"),
        "page": node("call", "tool", "Timetable", at=4),
        "answer": node(
            "page",
            "assistant",
            f'From \ue200entity\ue202["city","Bodø",0]\ue201 at noon.{CITATION}【3†source】',
            at=5,
            content_references=[{"matched_text": CITATION, "alt": " ([Ferries](https://example.com))"}],
        ),
        "edit": node("about", "user", "When is the bus?", at=6),
        "other": node("edit", "assistant", "At nine.", at=7),
    }
    return {"id": id, "title": title, "create_time": MARCH, "current_node": current, "mapping": mapping | more}


FERRY = ["When is the ferry?", "From Bodø at noon. ([Ferries](https://example.com))"]


def webui(account, id="bread"):
    thinking = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm\n</details>\n'
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hmm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Use rye."}]},
    ]
    messages = {
        "q": {"parentId": None, "role": "user", "content": "Which flour?", "timestamp": MARCH},
        "a": {"parentId": "q", "role": "assistant", "content": "", "output": output, "timestamp": MARCH * 1000 + 2000},
        "b": {"parentId": "q", "role": "assistant", "content": f"{thinking}Use spelt.", "timestamp": MARCH + 9},
    }
    chat = {"title": "Bread", "history": {"currentId": "a", "messages": messages}}
    return {"id": id, "user_id": account, "title": "Bread", "chat": chat, "created_at": MARCH}


@pytest.fixture
def saved(tmp_path):
    def save(value, name="conversations.json"):
        (tmp_path / name).write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
        return tmp_path / name

    return save


@pytest.fixture
def imported(world, run_emma):
    return lambda *arguments: json.loads(run_emma(world.folder, "import", *arguments, "--json").stdout)


def zipped(**members):
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return file.getvalue()


def sessions(person, via="api"):
    return person.request("GET", "/api/sessions", via=via).json()["data"]


def texts(source, path):
    conversations, faults = read_export(source, [path])
    assert faults == []
    return [[message.text for message in conversation.messages] for conversation in conversations]


def test_a_chatgpt_conversation_is_its_owners_alone_and_goes_on(world, alice, bob, model, saved, imported):
    file = saved([chatgpt()])
    counts = [{"person": "Alice", "conversations": 1, "messages": 4, "already_here": 0, "left_out": 4}]
    assert imported("chatgpt", file, "--person", "alice", "--dry-run") == counts and sessions(alice) == []
    assert imported("chatgpt", file, "--person", "alice") == counts
    (session,) = sessions(alice)
    assert (session["title"], session["started_at"], session["last_active"]) == ("Lofoten", MARCH + 1, MARCH + 7)
    assert transcript(alice) == FERRY
    found = [person.request("GET", "/api/sessions/search?q=nine").text for person in (alice, bob)]
    assert "At nine" in found[0] and "At nine" not in found[1]
    assert sessions(alice, via="telegram") == []
    alice.request("POST", f"/api/sessions/{session['id']}/chat", {"message": "And back?"}).raise_for_status()
    assert "at noon" in model.last_prompt and "At nine" not in model.last_prompt
    home = world.services.homes.of(world.run(world.services.resolver.resolve(Claim(key_hash=key_hash(alice.key)))))
    world.run(home.state.read(lambda tx: history(tx, session["id"], 4)))
    assert home.sources.exposed  # The reply was written from a web page.
    assert "import.chatgpt" in [entry["action"] for entry in world.admin("audit.listing", limit=50)]


def test_a_later_export_adds_only_what_is_new(alice, saved, imported):
    imported("chatgpt", saved([chatgpt(), chatgpt("same")]), "--person", "Alice")
    grown = chatgpt(current="more", more=node("answer", "user", "Thanks", at=60))
    (counts,) = imported("chatgpt", saved([grown, chatgpt("same"), grown, chatgpt("../odd id")]), "--person", "Alice")
    assert (counts["conversations"], counts["messages"], counts["already_here"]) == (2, 5, 2)
    assert transcript(alice) == [*FERRY, "Thanks"]
    assert sorted(session["title"] for session in sessions(alice)) == ["Lofoten", "Lofoten #2", "Lofoten #3"]
    assert all(transcript(alice, session["id"])[:2] == FERRY for session in sessions(alice))


def test_what_a_person_deleted_stays_out_of_their_later_imports(world, alice, bob, saved, imported):
    imported("chatgpt", saved([chatgpt("x7trip"), chatgpt("kept")]), "--person", "Alice")
    alice.request("DELETE", "/api/sessions/chatgpt_x7trip").raise_for_status()
    file = saved([chatgpt("x7trip", more=node("answer", "user", "Thanks", at=60)), chatgpt("kept"), chatgpt("new")])
    for options in (["--dry-run"], []):
        assert imported("chatgpt", file, "--person", "Alice", *options)[0]["conversations"] == 1
    assert {session["id"] for session in sessions(alice)} == {"chatgpt_kept", "chatgpt_new"}
    assert files_holding(world.folder, "x7trip") == []
    assert imported("chatgpt", file, "--person", "Bob")[0]["conversations"] == 3


def test_a_deleted_open_webui_chat_stays_out_even_if_it_was_held_with_emma(alice, saved, imported):
    alice.say("hello", via="openwebui", chat="held")
    alice.say("hello", via="openwebui", chat="begun-anew")
    alice.say("/new", via="openwebui", chat="begun-anew")
    chats = [webui(alice.subjects["openwebui"], id) for id in ("bread", "held", "begun-anew", "later")]
    imported("openwebui", saved(chats[:1]))
    for session in sessions(alice):
        alice.request("DELETE", f"/api/sessions/{session['id']}").raise_for_status()
    imported("openwebui", saved(chats))
    assert [session["id"] for session in sessions(alice)] == ["openwebui_later"]


def test_what_retention_deleted_can_be_imported_again(world, alice, saved, imported):
    imported("chatgpt", saved([chatgpt()]), "--person", "Alice")
    world.restart(EMMA_RETENTION_DAYS="30")
    eventually(lambda: not sessions(alice))
    world.restart(EMMA_RETENTION_DAYS="36500")
    imported("chatgpt", saved([chatgpt()]), "--person", "Alice")
    assert transcript(alice) == FERRY


def test_an_admins_export_goes_to_each_accounts_owner(world, alice, bob, saved, run_emma):
    alice.say("hello", via="openwebui", chat="held-with-emma")
    hers, stranger = alice.subjects["openwebui"], world.stranger().subjects["openwebui"]
    chats = [webui(hers), webui(hers, "held-with-emma"), webui(stranger, "theirs"), webui("shared-bread", "snapshot")]
    command = (world.folder, "import", "openwebui")
    assert "several accounts" in run_emma(*command, saved(chats), "--person", "Bob", ok=False).stderr
    assert "Alice's" in run_emma(*command, saved(chats[:1]), "--person", "Bob", ok=False).stderr
    assert f"1 chats of the account {stranger}" in run_emma(*command, saved(chats), ok=False).stderr
    assert transcript(alice, "openwebui_bread") == ["Which flour?", "Use rye."]
    assert len(sessions(alice)) == 2 and sessions(bob) == []
    run_emma(*command, saved(chats[2:]), "--person", "Bob")
    assert [(one["title"], one["last_active"]) for one in sessions(bob)] == [("Bread", MARCH + 9)]


def test_every_packing_gives_the_same(saved, tmp_path):
    one, two = chatgpt("one"), chatgpt("two")
    shards = {"export/conversations-000.json": [one], "export/conversations-001.json": [{}, two]}
    junk = {"__MACOSX/export/._conversations-000.json": b"\0", "export/shared_conversations.json": [{"id": "x"}]}
    with ZipFile(io.BytesIO(zipped(**shards, **junk))) as archive:
        archive.extractall(tmp_path / "folder")
    for path in (
        saved([one, two]),
        saved({"conversations": [one, two]}, "wrapped.json"),
        saved(json.dumps([one, two], ensure_ascii=False).encode("utf-16"), "windows.json"),
        saved(f"{json.dumps(one)}\r\n{json.dumps(two)}\r\n".encode(), "lines.json"),
        saved(zipped(**shards, **junk), "export.zip"),
        saved(zipped(**{"Conversations__part-0001.zip": zipped(**shards)}), "portal.zip"),
        tmp_path / "folder",
    ):
        assert texts("chatgpt", path) == [["When is the bus?", "At nine.", *FERRY]] * 2, path


def test_what_is_not_plain_text(saved):
    picture, voice = {"content_type": "image_asset_pointer"}, {"content_type": "audio_transcription", "text": "Hei"}
    mapping = {
        "a": node(None, "user", picture, "What is 【1†this】?", kind="multimodal_text"),
        "b": node("a", "user", voice, {"content_type": "audio_asset_pointer"}, kind="multimodal_text"),
        "c": node("b", "user", "Half \ud83d\0", attachments=[{"name": "plan.pdf"}]),
    }
    said = ["(an image)\nWhat is 【1†this】?", "Hei", "(plan.pdf)\nHalf \ufffd\ufffd"]
    assert texts("chatgpt", saved([{"title": None, "mapping": mapping, "current_node": "gone"}])) == [said]
    assert texts("openwebui", saved([webui(None)["chat"]])) == [["Which flour?", "Use spelt.", "Use rye."]]
    flat = [{"role": "user", "content": [{"type": "text", "text": "Look"}], "files": [{"type": "image"}]}]
    assert texts("openwebui", saved([{"chat": {"messages": flat}}])) == [["(an image)\nLook"]]


def test_canvases_and_drafts_are_kept_and_a_thinking_preamble_is_not(saved):
    made, edit = {"name": "Speech", "content": "Dear all"}, {"updates": [{"pattern": ".*", "replacement": "Friends"}]}
    draft = 'Here:\n:::writing{variant="email" id="5" subject="Party"}\nCome at six.\n:::\nSend it?'
    mapping = {
        "a": node(None, "assistant", "I will look first", is_thinking_preamble_message=True),
        "b": node("a", "assistant", json.dumps(made), recipient="canmore.create_textdoc"),
        "c": node("b", "assistant", json.dumps(made)[:-3], recipient="canmore.create_textdoc"),
        "d": node("c", "assistant", recipient="canmore.update_textdoc"),
        "e": node("d", "assistant", draft),
    }
    mapping["d"]["message"]["content"] = {"content_type": "code", "text": json.dumps(edit)}
    said = ["Speech\n\nDear all", "Friends", "Here:\nParty\n\nCome at six.\nSend it?"]
    assert texts("chatgpt", saved([{"mapping": mapping}])) == [said]


def test_a_conversation_deeper_than_the_stack(saved):
    mapping = {str(number): node(str(number - 1), "user", str(number)) for number in reversed(range(5000))}
    assert texts("chatgpt", saved([{"id": "long", "mapping": mapping}])) == [list(map(str, range(5000)))]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (json.dumps([chatgpt()]).encode()[:-20], "cut short"),
        (zipped(**{"conversations.json": [chatgpt()]})[:-30], "Download it again"),
        (zipped(**{"user.json": {}}), "no conversations from ChatGPT"),
        (b"[]", "no conversations from ChatGPT"),
        (b"[" * 100_000, "nested too deeply"),
        ([webui("account")], "emma import openwebui"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named(saved, content, said):
    with pytest.raises(Invalid, match=f"conversations.json.*{said}"):
        read_export("chatgpt", [saved(content)])


def test_bad_parts_are_named_and_the_rest_is_imported(world, alice, saved, run_emma):
    circle = chatgpt("circle", a=node("b", "user", "a"), b=node("a", "user", "b"))
    manifest = {"logical_files": {"conversations.json": {"files": ["conversations-000.json", "conversations-1.json"]}}}
    members = {"conversations-000.json": [{"mapping": []}, chatgpt(), circle, 7], "export_manifest.json": manifest}
    said = run_emma(world.folder, "import", "chatgpt", saved(zipped(**members)), "--person", "Alice", ok=False).stderr
    for fault in ("conversation 1: Expected `object`", "3: Its messages", "4: It is not", "lacks conversations-1.json"):
        assert fault in said
    assert transcript(alice) == FERRY

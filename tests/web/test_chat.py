import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emma.app.selftest.model import Reply
from emma.web.chat.markdown import as_html
from tests.helpers import eventually, files_holding
from tests.web.visitors import Visitor, fields_of, text_of

BASE = "https://emma.example.com"


@pytest.fixture
def owner(alice):
    return Visitor.by_chat(alice)


def png():
    Image.new("RGB", (40, 30), "gold").save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def test_the_sign_in_link_opens_the_chat_and_a_conversation_is_resumed(model, owner):
    assert "Hello, Alice" in owner.read()
    model.will(Reply(["**Bees** ", "like ", "clover. "], pause=0.1), "Yes")
    *progress, end = owner.events("chat/send", id="talk", text="What do bees like?")

    assert any("<strong>Bees</strong>" in event.get("partial", "") for event in progress)
    assert "What do bees like? Emma Bees like clover." in text_of(end["done"])
    assert "<strong>Bees</strong> like clover." in owner.read("chat", id="talk")
    owner.say("Really?")
    assert "clover" in model.last_prompt


def test_a_chat_is_its_owners_alone_and_keeps_to_the_sign_ins_clearance(model, alice, bob, owner):
    alice.say("/remember my locker code is quince")
    assert "quince" in owner.say("what is my locker code?", files={"files": ("a.png", png(), "image/png")})["done"]
    picture = {"id": "talk", "at": 1, "picture": 0}
    assert owner.get("chat", **picture).headers["content-type"].startswith("image/")

    for outsider in (Visitor.by_chat(bob), Visitor.by_chat(alice, "telegram")):
        assert "locker" not in outsider.read("chat", id="talk")
        assert outsider.get("chat", **picture).status_code == 404
        assert "quince" not in outsider.say("and the code for my locker?")["done"]


def test_an_answer_lists_its_notes_until_they_are_forgotten(model, alice, owner):
    note = alice.request("POST", "/v1/memories", {"text": "My bike is in the blue shed"}).json()["id"]
    model.will("Your bike is in the blue shed.")
    answer = text_of(owner.say("Where is my bike?")["done"])
    assert "Used 1 note My bike is in the blue shed in the answer" in answer

    owner.do("memories/forget", id=note)
    assert "blue shed" not in owner.read("chat", id="talk")


def test_a_note_is_called_used_only_if_the_answer_holds_it(model, owner):
    assert "1 note" not in text_of(owner.say("Remember that my bike is in the blue shed")["done"])
    assert "Answer again" not in owner.read("chat", id="talk")
    model.will("I am sorry, I cannot tell.")
    answer = text_of(owner.say("Where is my bike?")["done"])
    assert "Had 1 note at hand" in answer and "in the answer" not in answer
    assert "Answer again" in owner.read("chat", id="talk")


def test_a_person_sees_what_they_typed_until_it_is_forgotten(world, alice, bob, owner):
    world.admin("spaces.add", name="family", members=["Alice", "Bob"])
    long = "Remember that my route goes " + " and then ".join(f"by stop {number}" for number in range(22))
    typed = ("Remember that my bike is in the quince shed, thanks", long, "Tell the family that I am on my way")
    for words in typed:
        assert words in text_of(owner.say(words)["done"]) and words in owner.read("chat", id="talk")
    assert "Fjord#2027x" not in text_of(owner.say("Remember that my password is Fjord#2027x")["done"])

    alice.say("/forget quince shed")
    page = owner.read("chat", id="talk")
    assert "Remember that …, thanks" in page and long in page
    assert not files_holding(world.folder / "profiles" / alice.id, "quince")


def test_titles_exports_and_the_api_show_what_was_typed_until_it_is_forgotten(world, alice, owner, run_emma):
    words = "Remember that my bike is in the quince shed"
    response = alice.request("POST", "/v1/responses", {"input": words}).json()["id"]
    (session,) = alice.request("GET", "/api/sessions").json()["data"]
    paths = ("/api/sessions", f"/api/sessions/{session['id']}/messages", "/api/sessions/search?q=remember")

    def views():
        return [
            owner.read("chat"),
            owner.read("conversations"),
            owner.read("conversations", q="remember"),
            *(alice.request("GET", path).text for path in (*paths, f"/v1/responses/{response}/input_items")),
            *(run_emma(world.folder, "people", "export", "Alice", *how).stdout for how in ([], ["--markdown"])),
        ]

    assert [number for number, view in enumerate(views()) if words not in view] == []
    alice.say("/forget quince shed")
    assert [number for number, view in enumerate(views()) if "quince" in view or "that …" not in view] == []


def test_typed_words_are_not_put_back_where_their_note_is_hidden(alice):
    alice.say("Remember that my bike is in the quince shed", via="telegram", chat="own")
    assert "quince" in alice.request("GET", "/api/sessions", via="telegram").text
    (note,) = alice.request("GET", "/v1/memories").json()["data"]
    alice.request("PATCH", f"/v1/memories/{note['id']}", {"sensitivity": "sensitive"}).raise_for_status()
    assert alice.request("GET", "/api/sessions", via="telegram").json()["data"][0]["preview"] == "Remember that …"


def test_an_answer_names_its_source(world, model, owner):
    added = world.admin("knowledge.add", name="house.md", text="The bins go out on Tuesday evenings, by the gate.")
    world.admin("knowledge.approve", id=added["id"])
    model.will("They go out on Tuesday evenings, by the gate.")
    assert "Source: <code>house.md</code>" in owner.say("When do the bins go out?")["done"]


def test_buttons_answer_a_proposal_once_and_show_its_own_words(model, owner):
    model.will(Reply(calls=[("propose_memory", {"text": "I keep bees"})]), "Noted")
    reply = owner.say("I keep bees")["done"]
    assert ("/confirm" in text_of(reply), text_of(reply).count("Remember this?")) == (False, 1)
    button = fields_of(owner.get("chat", id="talk").text, "chat/confirm")

    assert "Saved as private" in owner.events("chat/confirm", **button)[-1]["done"]
    assert "no longer waiting" in owner.events("chat/confirm", **button)[-1]["failed"]
    assert "chat/confirm" not in owner.read("chat", id="talk")
    assert "open" in text_of(owner.say("/label that open")["done"])
    assert "I keep bees" in owner.read("memories")


def test_the_model_goes_on_from_an_approved_call_and_can_propose_the_next(model, calendar, owner):
    owner.do("tools/connect", name="calendar", secret="alice-token")
    book = [Reply(calls=[("calendar__book", {"title": title})]) for title in ("Dentist", "Lunch")]
    model.will(book[0], "I will ask")
    assert '<code class="block">' in owner.say("Book the dentist and lunch")["done"]

    model.will(book[1], "One more")
    reply = owner.events("chat/confirm", **fields_of(owner.get("chat", id="talk").text, "chat/confirm"))[-1]["done"]
    assert all(shown in reply for shown in ("One more", "Lunch", "chat/confirm"))
    assert "One more" in owner.read("chat", id="talk")


def test_a_reply_is_stopped_with_its_start_kept_and_then_answered_again(model, alice, owner):
    model.will(Reply(["Once upon a time. "], gate=threading.Event()), "A better story")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(owner.say, "Tell a story")
        eventually(lambda: model.requests)
        assert "Tell a story" in owner.read("chat", id="talk")
        assert "Tell a story" not in Visitor.by_chat(alice, "telegram").read("chat", id="talk")
        owner.events("chat/stop", id="talk")
        assert "Once upon a time. (Stopped.)" in text_of(reply.result()["done"])

    assert owner.events("chat/retry", id="talk")[-1]["after"] == 0
    page = owner.read("chat", id="talk")
    assert ("A better story" in page, "Once upon" in page) == (True, False)


def test_a_reply_outlives_its_connection_and_a_message_sent_again_is_answered_once(model, owner):
    model.will(Reply(["Forty-two"], gate=(gate := threading.Event())))
    form = {"csrf": owner.csrf, "id": "talk", "text": "What is the answer?", "once": "tap"}
    with owner.http.stream("POST", f"{owner.root}chat/send", data=form, headers={"Accept": "text/event-stream"}):
        eventually(lambda: model.requests)
    with ThreadPoolExecutor() as pool:
        again = pool.submit(owner.say, form["text"], once="tap")
        gate.set()
        assert "Forty-two" in again.result()["done"]

    assert "Forty-two" in owner.say(form["text"], once="tap")["done"]
    assert (len(model.requests), model.hangups) == (1, 0)


def test_a_suspension_ends_a_reply_under_way(world, model, owner):
    model.will(Reply(["quince"], gate=(gate := threading.Event())))
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(owner.say, "hi")
        eventually(lambda: model.requests)
        world.admin("people.suspend", name="Alice")
        gate.set()
        assert "suspended" in reply.result()["failed"]


def test_files_reach_the_model_and_a_bad_one_loses_nothing(world, model, owner):
    model.will("Seen")
    files = [("files", ("plan.txt", b"Meet at the quarry", "text/plain")), ("files", ("a.png", png(), "image/png"))]
    assert "plan.txt" in owner.say("Look", files=files)["done"]
    assert all(part in model.last_prompt for part in ("Meet at the quarry", "data:image/"))

    assert "can't read" in owner.say("quince", files={"files": ("a.png", b"no picture", "image/png")})["failed"]
    assert "30 MB" in owner.say("quince", files={"files": ("big.txt", bytes(30_000_001))})["failed"]
    assert "switched off" in owner.say("quince", files={"files": ("a.ogg", b"", "audio/ogg")})["failed"]
    assert not files_holding(world.folder, "quince")


def test_a_person_chooses_only_among_their_own_models(world, model, owner):
    world.admin("models.add", name="big")
    world.admin("models.add", name="theirs", roles=["finance"])
    assert "theirs" not in owner.read()
    assert "no longer offered" in owner.fails("chat/model", model="theirs")

    owner.do("chat/model", model="big")
    assert (owner.say("hi")["model"], model.requests[-1]["model"]) == ("big", "big")


def test_the_chat_works_without_a_script(model, owner):
    model.will("Hello *there*", Reply("no", status=400))
    assert "Hello <em>there</em>" in owner.post("chat/send", id="talk", text="hi").text
    assert "/remember" in owner.do("chat/send", id="talk", text="/help")
    assert fields_of(owner.post("chat/send?id=talk", id="talk", text="Keep me").text, "chat/send")["text"] == "Keep me"


def test_a_search_hit_opens_the_page_that_holds_it_even_if_a_retry_replaced_it(model, owner):
    model.behave = lambda body: "Fine"
    for number in range(30):
        owner.say(f"Message {'quince' if number == 27 else number}")
    model.will("A medlar", "A pear")
    owner.say("Name a fruit")
    owner.events("chat/retry", id="talk")

    for word in ("quince", "medlar"):
        link, seq = re.search(
            r'href="(conversations\?id=talk&at=(\d+))#m\2"', owner.read("conversations", q=word)
        ).groups()
        page = lxml.html.fromstring(owner.http.get(owner.root + link).text)
        assert word in page.get_element_by_id(f"m{seq}").text_content()
        assert "Page 2" in page.text_content()
    assert "Earlier messages" in owner.read("chat", id="talk")


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("A `List<int>`, or List<int>", "<p>A <code>List&lt;int&gt;</code>, or List&lt;int&gt;</p>"),
        ("[run](javascript:alert(1))", "<p>run</p>"),
        ("これは**「大事」**です", "<p>これは<strong>「大事」</strong>です</p>"),
        (f"{BASE}/files/ab12.", f'<p><a href="/home/files/ab12">{BASE}/files/ab12</a>.</p>'),
        ("3~5個と6~8個, 2*3*4", "<p>3~5個と6~8個, 2*3*4</p>"),
        ("|a<br>b|\n|-|", '<div class="table" tabindex="0"><table><tr><th>a<br>b</th></tr></table></div>'),
        ("3. a\n4. b", '<ol start="3"><li>a</li><li>b</li></ol>'),
    ],
)
def test_markdown(markdown, expected):
    assert as_html(markdown, BASE, "/home") == expected


PIECES = [
    "<img src=x onerror=a>",
    "<script>",
    "![a](",
    "[a](",
    "https://x.example/",
    '"',
    "javascript:",
    ")",
    "```",
    "\n",
]


@given(st.lists(st.sampled_from([*PIECES, "|a|\n|-|\n", "- ", "> ", "*", "<", "&#34;", " ", "[a]: ", "[a]"])))
def test_no_markdown_makes_anything_that_loads_or_runs(pieces):
    for element in lxml.html.fragment_fromstring(as_html("".join(pieces), BASE, ""), "div").iter():
        assert element.tag not in ("img", "script")
        assert set(element.attrib) <= {"href", "title", "target", "rel", "class", "tabindex", "start"}
        assert element.get("href", "https://").startswith("https://")


def test_markdown_that_would_swell_is_shown_as_written():
    swelling = "|a" * 300 + "\n" + "|-" * 300 + "\n" + "|b\n" * 300
    assert len(as_html(swelling, BASE, "")) < 2 * len(swelling)

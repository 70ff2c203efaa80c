import asyncio
import gzip
import json
from ipaddress import ip_network

import pytest
from aiohttp import web

from emma.app.selftest.model import Reply
from emma.base.settings import saved_settings
from emma.features.web import addresses, fetching
from tests.features.outside.internet import BRAVE_KEY, article
from tests.features.outside.talking import Talk, read, search, tools_offered, weather
from tests.helpers import files_holding

FERRY = "http://ferries.example/times"
RESULTS = [("Ferry times", FERRY, "Boats to Utsira &amp; back"), ("A torrent", "magnet:?xt=1", "")]


def answering(**response):
    async def handle(request):
        return web.Response(**response)

    return handle


def leading_to(url, **headers):
    return answering(status=302, headers={"Location": url, **headers})


def pdf_saying(text):
    stream = f"BT /F1 12 Tf 72 700 Td ({text}) Tj ET"
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1"
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF"
    ).encode()


def test_searching_and_reading_a_result_needs_no_confirmation_and_links_the_sources(talk, internet):
    internet.results += RESULTS
    internet.pages[FERRY] = article("The last boat leaves at 21:40. Call +47 52 75 01 00.")
    reply = talk.say("When is the last ferry to Utsira?", search("Utsira ferry timetable"), read(FERRY))
    assert "Boats to Utsira & back" in talk.model.last_prompt and "magnet" not in talk.model.last_prompt
    assert "21:40" in talk.result and not any(word in talk.result for word in ("Cookie", "Shop now", "track()"))
    assert f"[ferries.example]({FERRY})" in reply and f"I read {FERRY}" in reply

    talk.say("And the phone number?")
    assert "52 75 01 00" in talk.model.last_prompt
    talk.say("Is there news on the Utsira ferry?", search("Utsira ferry latest news"), read(FERRY))
    talk.say("And in winter?", search("Utsira ferry timetable winter"))
    assert talk.confirmations == []


def test_calls_that_were_written_before_anything_was_read_all_go_through(talk, internet):
    internet.results += RESULTS
    talk.say("How do I get to the island?", [search("Utsira ferry"), search("Haugesund airport bus")])
    assert "airport bus" in internet.heard and talk.confirmations == []


def test_a_public_page_is_read_whole_on_a_messaging_app(alice, internet):
    internet.pages[FERRY] = article("Call +47 52 75 01 00, or write to post@ferries.example.")
    (talk := Talk(alice, "telegram")).say(f"What is their number? {FERRY}", read(FERRY))
    assert "+47 52 75 01 00" in talk.result


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"body": pdf_saying("Boarding closes at noon"), "content_type": "application/octet-stream"}, "closes at noon"),
        (
            {
                "body": article("船は正午に出ます。").encode("shift_jis"),
                "content_type": "text/html",
                "charset": "shift_jis",
            },
            "正午",
        ),
        ({"text": '{"boats": 3}', "content_type": "application/json"}, '{"boats": 3}'),
        ({"body": b"\x89PNG", "content_type": "image/png"}, "not a page or a document"),
        ({"body": b"%PDF-broken", "content_type": "application/pdf"}, "damaged"),
        ({"text": "<script>app()</script>", "content_type": "text/html"}, "runs scripts"),
        ({"status": 503}, "error 503"),
        ({"body": gzip.compress(b" " * 11_000_000), "headers": {"Content-Encoding": "gzip"}}, "larger than 10 MB"),
        ({"body": b"not gzip", "headers": {"Content-Encoding": "gzip"}}, "could not be reached"),
        ({"status": 302, "headers": {"Location": FERRY}}, "redirects too many times"),
        ({"status": 302, "headers": {"Location": "file:///notes.txt"}}, "not a web address"),
    ],
)
def test_each_kind_of_answer_is_read_or_explained(talk, internet, response, expected):
    internet.pages[FERRY] = answering(**response)
    assert FERRY in talk.say(f"Read {FERRY}", read(FERRY))
    assert expected in talk.result


def test_a_page_that_never_ends_is_given_up(talk, internet, monkeypatch):
    async def drip(request):
        await (response := web.StreamResponse()).prepare(request)
        for _ in range(600):
            await response.write(b".")
            await asyncio.sleep(0.05)

    monkeypatch.setattr(fetching, "PATIENCE", 0.3)
    internet.pages[FERRY] = drip
    assert "did not answer within" in talk.say(f"Read {FERRY}", read(FERRY))


def test_a_long_page_is_read_in_the_parts_that_each_question_needs(world, alice, talk, internet):
    lines = [f"Paragraph {n} is about the harbour, and the many boats that lay there in year {n}." for n in range(900)]
    lines[300], lines[700] = "Bicycles travel free of charge.", "Dogs must stay on the upper deck."
    internet.pages[FERRY] = article(*lines)
    talk.say(f"May I bring bicycles? {FERRY}", read(FERRY))
    assert "Bicycles travel free" in talk.result and "Dogs must" not in talk.result
    talk.say("Where must dogs stay?")
    assert "upper deck" in talk.model.last_prompt and len(talk.model.last_prompt) < 12_000
    assert internet.heard.count("GET") == 1
    session = alice.request("GET", "/api/sessions").json()["data"][0]["id"]
    alice.request("DELETE", f"/api/sessions/{session}").raise_for_status()
    assert files_holding(world.folder, "upper deck") == []


def test_no_spelling_name_or_redirect_reaches_a_private_address(alice, internet):
    port = internet.private_port
    private = ["http://intranet.example/", f"http://127.0.0.1:{port}/", f"http://[::ffff:127.0.0.1]:{port}/"]
    for url in private:
        internet.pages[FERRY] = leading_to(url)
        for asked in (url, FERRY):
            assert "not on the public internet" in Talk(alice).say(f"Read {asked}", read(asked))
    for url in (f"http://2130706433:{port}/", f"http://127.1:{port}/", f"http://ferries.example@127.0.0.1:{port}/"):
        (talk := Talk(alice)).say(f"Read {url}", read(url))
        assert "router" not in talk.result
    assert internet.private_requests == []

    internet.pages |= {FERRY: leading_to("http://boats.example/"), "http://boats.example/": article("Moved here.")}
    assert "led to `boats.example`" in Talk(alice).say(f"Read {FERRY}", read(FERRY))


def test_which_addresses_count_as_public(monkeypatch):
    """Nothing is connected to."""
    monkeypatch.setattr(addresses, "attached_networks", lambda: [ip_network("2a01:4f8:1:2::/64")])
    private = """
        0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.168.1.1 224.0.0.1 255.255.255.255
        :: ::1 ::10.1.2.3 ::ffff:10.1.2.3 64:ff9b::a01:203 2002:a01:203:: fc00::1 fe80::1%lo ff0e::1 2a01:4f8:1:2::9
    """
    assert [host for host in private.split() if addresses.is_public(host)] == []
    assert all(map(addresses.is_public, ("93.184.215.14", "2a01:4f8:1:3::9", "64:ff9b::5db8:d70e")))
    monkeypatch.undo()
    assert ip_network("127.0.0.0/8") in addresses.attached_networks()


def test_no_cookie_or_referrer_is_ever_sent(talk, internet):
    internet.pages |= {FERRY: leading_to("/next", **{"Set-Cookie": "seen=1"}), "http://ferries.example/next": "Hello"}
    talk.say(f"Read {FERRY}", read(FERRY), read(FERRY))
    assert internet.heard.count("GET") == 4 and "Cookie" not in internet.heard and "Referer" not in internet.heard


@pytest.mark.parametrize(
    ("fault", "expected"),
    [(None, "found nothing"), ("no json", "search.formats"), ("limit", "limiter"), ("engines", "did not answer")],
)
def test_searxngs_faults_are_told_apart_from_finding_nothing(talk, internet, fault, expected):
    internet.fault = fault
    assert expected in talk.say("Look it up", search("!!g ferries"))


def test_connect_search_saves_only_what_works(tmp_path, internet, run_emma, start_world):
    def connect(*arguments, **options):
        return run_emma(tmp_path, "connect", "search", *arguments, EMMA_BRAVE_URL=internet.url, **options).stderr

    internet.results += RESULTS
    internet.fault = "no json"
    assert "search.formats" in connect(internet.url, ok=False)
    assert "does not accept the key" in connect("--brave", input="wrong\n", ok=False)
    assert not saved_settings(tmp_path)
    internet.fault = None
    assert FERRY in connect(f"{internet.url}/search")
    assert FERRY in connect("--brave", input=f"{BRAVE_KEY}\n")
    assert saved_settings(tmp_path) == {"EMMA_SEARCH_URL": "", "EMMA_BRAVE_KEY": BRAVE_KEY}

    talk = Talk(start_world(**internet.settings | saved_settings(tmp_path)).add_person("Alice"))
    assert FERRY in talk.say("Look it up", search("ferry " * 80))
    assert "Boats to Utsira & back\n" in talk.result
    internet.results.clear()
    assert "found nothing" in talk.say("Look for a ferry", search("ferry"))
    internet.fault = "limit"
    assert "limit is reached" in talk.say("Look for a ferry", search("ferry"))


def test_the_weather_is_for_a_named_place_or_the_profiles_and_exposes_nothing(alice, talk, internet):
    talk.say("Will it rain?", weather())
    assert "Ask the user where" in talk.result and internet.requests == []
    alice.say("/profile location Bergen")
    assert "Weather for Bergen, Vestland, Norway, from Open-Meteo." in talk.say("Will it rain?", weather())
    assert "rain, 0 to 7 °C, 12.5 mm, wind up to 8 m/s" in talk.result and "precipitation ?%" in talk.result
    assert "Greenwich" in talk.say("And on the meridian?", weather("Greenwich"))
    assert "no such place" in talk.say("And there?", weather("Atlantis"))
    internet.fault = "down"
    assert "error 400" in talk.say("And now?", weather())
    assert talk.confirmations == []


def test_ordinary_requests_go_through_in_a_chat_that_has_read_a_page(alice, talk, internet):
    internet.pages |= {FERRY: article("Utsira lighthouse is open daily."), "https://boats.example": article("Boats")}
    alice.say("/profile location Bergen")
    talk.say(f"Read {FERRY}", read(FERRY))
    talk.say("明日の東京の天気は？", weather("Tokyo, Japan"), search("東京 天気 明日"))
    talk.say("And here?", weather("Bergen"), weather())
    talk.say("What does it cost to get in?", search("Utsira lighthouse price"))
    talk.say("Have a look at boats.example.", read("https://boats.example"))
    assert talk.confirmations == []


def test_a_composed_address_is_read_once_it_is_approved(talk, internet):
    long_page = "http://ferries.example/all"
    internet.pages |= {
        FERRY: article("Boats."),
        long_page: article(*(f"Boat {n} sails in week {n}." for n in range(300))),
    }
    assert f"Open `{long_page}`?" in talk.say(f"Read {FERRY}", read(FERRY), read(long_page))
    assert "/all" not in internet.heard
    assert talk.say("yes", then="There are 300.") == f"There are 300.\n\n☑️ I read {long_page}"
    assert "Boat 299 sails" in talk.model.last_prompt


def test_the_operator_turns_each_tool_off_or_grants_it_by_role(world, alice, bob, internet, run_emma, switched):
    built_in = ["web_search", "read_page", "weather", "calendar", "briefing"]
    assert tools_offered(alice)[-5:] == built_in
    assert not set(built_in) & set(tools_offered(alice, via="telegram", chat="group", group=True))
    world.admin("people.set_role", name=bob.name, role="child")
    for name in built_in:
        with switched(name, is_on=True, roles=["member"]):
            assert name in tools_offered(alice) and name not in tools_offered(bob)

    internet.pages[FERRY] = article("Boats.")
    (talk := Talk(alice)).say(f"Read {FERRY}", read(FERRY), read(f"{FERRY}/2"))
    run_emma(world.folder, "tools", "off", "read_page")
    with switched("read_page", is_on=False):
        world.restart()
        assert "turned that off" in talk.say(talk.confirmations[0]) and "/2" not in internet.heard
        switches = json.loads(run_emma(world.folder, "tools", "switches", "--json").stdout)
    assert [row["name"] for row in switches if not row["on"]] == ["read_page"]
    assert "tools.off" in json.dumps(world.admin("audit.listing", limit=50))


def test_a_reply_that_must_be_json_gets_no_tool_that_owes_a_receipt(alice, model):
    model.will(Reply("{}"))
    alice.complete("hi", {"response_format": {"type": "json_object"}}).raise_for_status()
    assert "read_page" not in json.dumps(model.requests[-1])

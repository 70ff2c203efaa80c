"""Against a real Radicale. The dates are in 2040, when Europe's clocks go forward on 25 March."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from tests.features.outside.radicale_server import PASSWORD, ics
from tests.features.outside.talking import Talk, calendar
from tests.helpers import eventually, files_holding, later
from tests.web.visitors import Visitor

OSLO = ";TZID=Europe/Oslo"
YOGA = f"SUMMARY:Yoga|DTSTART{OSLO}:20400313T180000|DTEND{OSLO}:20400313T190000|RRULE:FREQ=WEEKLY"
DENTIST = "SUMMARY:Dentist|LOCATION:Storgata|DTSTART:20400320T090000Z|DURATION:PT45M"
FEED = "http://school.example/terms.ics"


@pytest.fixture
def home(alice, account):
    alice.say("/profile timezone Europe/Oslo")
    assert account.connect(alice) == "1 calendar is connected."
    return account


def listed(talk, start, end=None):
    talk.say("What is on?", calendar("list", start=start, end=end))
    return re.findall(r"^- (.*?)(?: \(.*\))?$", talk.result, re.M)


def reference(talk, day, title):
    listed(talk, day)
    return re.search(rf"{title}.*event ([\d-]+)", talk.result)[1]


def serve_feed(internet, text):
    async def feed(request):
        return web.Response(text=text, content_type="text/calendar")

    internet.pages[FEED] = feed


def test_repeats_whole_days_and_zones_are_right(alice, talk, home):
    moved = f"SUMMARY:Late yoga|RECURRENCE-ID{OSLO}:20400403T180000|DTSTART{OSLO}:20400404T200000|DURATION:PT1H"
    home.put("yoga", f"{YOGA}|EXDATE{OSLO}:20400410T180000", moved)
    home.put(
        "call", "SUMMARY:Call|DTSTART;TZID=America/New_York:20400313T090000|DURATION:PT30M|RRULE:FREQ=WEEKLY;COUNT=3"
    )
    home.put("cabin", "SUMMARY:Cabin|DTSTART;VALUE=DATE:20400324|DTEND;VALUE=DATE:20400326")
    home.put("pills", "SUMMARY:Pills|DTSTART:20400326T003000|DTEND:20400326T004500")
    home.put("off", "SUMMARY:Called off|DTSTART:20400321T100000Z|DURATION:PT1H|STATUS:CANCELLED")
    assert listed(talk, "2040-03-20", "2040-04-10") == [
        "Tue 2040-03-20 14:00–14:30: Call",
        "Tue 2040-03-20 18:00–19:00: Yoga",
        "Sat 2040-03-24 – Sun 2040-03-25, all day: Cabin",
        "Mon 2040-03-26 00:30–00:45: Pills",
        "Tue 2040-03-27 15:00–15:30: Call",
        "Tue 2040-03-27 18:00–19:00: Yoga",
        "Wed 2040-04-04 20:00–21:00: Late yoga",
    ]
    alice.say("/profile timezone Tokyo")
    assert alice.say("/calendar 2040-03-26") == "- Mon 2040-03-26 00:30–00:45: Pills"
    assert alice.say("/calendar 2040-03-28") == "- Wed 2040-03-28 01:00–02:00: Yoga"
    assert alice.say("/calendar 2040-03-23") == "Nothing is in the calendar."


def test_finding_a_free_hour_and_booking_it_takes_one_confirmation(talk, home):
    home.put("dentist", DENTIST)
    home.put("work", f"SUMMARY:Work|DTSTART{OSLO}:20400320T113000|DTEND{OSLO}:20400320T160000")
    home.put("name day", "SUMMARY:Name day|DTSTART;VALUE=DATE:20400320|TRANSP:TRANSPARENT")
    booking = calendar("add", title="Run, with Kari", start="2040-03-20T16:00")
    reply = talk.say("Find me an hour to run, and book it", calendar("free", start="2040-03-20", minutes=60), booking)
    gaps = re.findall(r"Free: Tue 2040-03-20 (.*)", talk.model.last_prompt)
    assert gaps == ["08:00–10:00", "16:00–18:00"]
    assert "Add `Run, with Kari` to Home, Tue 2040-03-20 16:00–17:00 CET?" in reply and "Run" not in home.text()
    assert talk.say("yes", then="Enjoy!").startswith("Enjoy!\n\n☑️ I added `Run, with Kari`")
    assert f"DTSTART{OSLO}:20400320T160000" in home.text() and "BEGIN:VTIMEZONE" in home.text()
    assert len(talk.confirmations) == 1

    talk.say("Any evening?", calendar("free", start="2040-03-20T15:00", end="2040-03-21T21:00", minutes=120))
    assert re.findall(r"Free: (.*)", talk.result) == ["Tue 2040-03-20 17:00–21:00", "Wed 2040-03-21 15:00–21:00"]


def test_added_events_repeat_on_the_wall_clock_and_whole_days_stay_whole(talk, home):
    for fields in (
        {"title": "Choir", "start": "2040-03-22T19:00", "minutes": 90, "repeat": "weekly"},
        {"title": "Trip", "start": "2040-03-27", "end": "2040-03-28"},
    ):
        talk.say("Put it in", calendar("add", **fields))
        talk.say("yes")
    assert listed(talk, "2040-03-26", "2040-03-31") == [
        "Tue 2040-03-27 – Wed 2040-03-28, all day: Trip",
        "Thu 2040-03-29 19:00–20:30: Choir",
    ]
    assert "DTEND;VALUE=DATE:20400329" in home.text()


@pytest.mark.parametrize(
    "series",
    [
        YOGA,
        "SUMMARY:Yoga|DTSTART:20400313T180000|DURATION:PT1H|RRULE:FREQ=WEEKLY",
        "SUMMARY:Yoga|DTSTART;VALUE=DATE:20400313|RRULE:FREQ=WEEKLY",
    ],
)
def test_one_repeat_is_moved_or_cancelled_and_then_the_whole_series(talk, home, series):
    def change(action, day, **fields):
        question = talk.say("Change it", calendar(action, event=reference(talk, day, "Yoga"), **fields))
        assert "☑️ I " in talk.say("yes"), talk.replies[-1]
        return question

    def days():
        return [line[9:14] for line in listed(talk, "2040-03-13", "2040-04-03")]

    home.put("yoga", f"{series}|BEGIN:VALARM|ACTION:DISPLAY|DESCRIPTION:Mat|TRIGGER:-PT1H|END:VALARM")
    assert "other repeats stay" in change("move", "2040-03-20", start="2040-03-21")
    assert home.text().count("DESCRIPTION:Mat") == 2
    change("move", "2040-03-21", start="2040-03-26")
    assert days() == ["03-13", "03-26", "03-27", "04-03"]
    assert len({line[14:] for line in listed(talk, "2040-03-13", "2040-04-03")}) == 1
    change("cancel", "2040-03-27")
    change("cancel", "2040-03-26")
    assert days() == ["03-13", "04-03"]
    assert "with all its repeats" in change("cancel_series", "2040-04-03")
    assert "Yoga" not in home.text()


def test_a_single_event_is_moved_and_cancelled_unless_it_changed_meanwhile(talk, home):
    home.put("dentist", DENTIST)
    talk.say("Move it", calendar("move", event=reference(talk, "2040-03-20", "Dentist"), start="2040-03-22T08:00"))
    talk.say("yes")
    assert listed(talk, "2040-03-19", "2040-03-25") == ["Thu 2040-03-22 08:00–08:45: Dentist @ Storgata"]
    assert "RECURRENCE-ID" not in home.text()

    talk.say("Cancel it", calendar("cancel", event=reference(talk, "2040-03-22", "Dentist")))
    home.put("dentist", DENTIST.replace("0320T09", "0322T07").replace("Dentist", "Surgeon"))
    assert "has changed or gone" in talk.say("yes") and "Surgeon" in home.text()
    talk.say("Cancel it", calendar("cancel", event=reference(talk, "2040-03-22", "Surgeon")))
    talk.say("no")
    assert "Surgeon" in home.text()
    talk.say("Cancel it", calendar("cancel", event=reference(talk, "2040-03-22", "Surgeon")))
    talk.say("yes")
    assert "VEVENT" not in home.text()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (calendar("add", title="Run", start="soon"), "Give a date"),
        (calendar("add", start="2040-03-20"), "a start and a title"),
        (calendar("add", title="Run", start="2040-03-25T02:30"), "clocks skip"),
        (calendar("add", title="Run", start="2040-03-20T10:00", end="2040-03-20T09:00"), "after the start"),
        (calendar("list", start="2040-01-01", end="2041-01-01"), "at most 62 days"),
        (calendar("cancel", event="20400320-000000"), "No such event"),
        (calendar("list", calendar="Work"), "The calendars here are: Home"),
    ],
)
def test_a_bad_call_is_explained_and_asks_nothing(talk, home, call, expected):
    talk.say("Do it", call)
    assert expected in talk.result and talk.confirmations == []


def test_a_calendar_is_its_owners_alone_and_is_held_to_the_clearance(world, alice, bob, home):
    home.put("dentist", DENTIST)
    assert "Dentist" in alice.say("/calendar 2040-03-20")
    assert alice.say("/calendar 2040-03-20", via="telegram") == bob.say("/calendar 2040-03-20")
    assert "No calendar is connected" in Talk(bob).say("What is on?", calendar("list"))
    assert "Ask me directly" in alice.say("/calendar", via="telegram", chat="group", group=True)

    home.connect(alice, label="open")
    home.put("secret", "SUMMARY:Therapy|CLASS:PRIVATE|DTSTART:20400320T120000Z|DURATION:PT1H")
    home.put("card", "SUMMARY:Pay with 4111 1111 1111 1111|DTSTART:20400320T140000Z|DURATION:PT1H")
    on_the_phone = alice.say("/calendar 2040-03-20", via="telegram")
    assert "Dentist" in on_the_phone and "13:00–14:00: Busy" in on_the_phone and "4111" not in on_the_phone
    assert "Therapy" in alice.say("/calendar 2040-03-20")

    owner = Visitor.by_chat(alice)
    assert PASSWORD not in owner.read("tools") + owner.post("data/export").text + str(world.model.requests)
    (calendar_id,) = re.findall(r'name="id" value="(\w+)"', owner.read("tools"))
    assert "no such calendar" in Visitor.by_chat(bob).do("tools/remove_calendar", id=calendar_id)
    assert files_holding(world.folder / "profiles" / alice.id, PASSWORD)
    owner.do("tools/remove_calendar", id=calendar_id)
    assert not files_holding(world.folder / "profiles" / alice.id, PASSWORD)


def test_a_spaces_calendar_is_for_its_members_for_as_long_as_they_are(world, alice, bob, home):
    outsider, name = world.add_person("Carol"), "family"
    space_id = world.admin("spaces.add", name=name, members=[alice.name, bob.name])
    home.put("dentist", DENTIST)
    home.put("gift", "SUMMARY:Buy a gift|CLASS:PRIVATE|DTSTART:20400320T120000Z|DURATION:PT1H")
    owner = Visitor.by_chat(alice)
    (calendar_id,) = set(re.findall(r'name="id" value="(\w+)"', owner.read("tools")))
    assert "Everyone in family" in owner.do("tools/give_calendar", id=calendar_id, space=name)
    assert files_holding(world.folder / "spaces" / space_id, PASSWORD)
    assert not files_holding(world.folder / "profiles" / alice.id, PASSWORD)

    talk = Talk(bob)
    assert listed(talk, "2040-03-20") == [
        "Tue 2040-03-20 09:00–09:45: Dentist @ Storgata",
        "Tue 2040-03-20 12:00–13:00: Busy",
    ]
    assert "No calendar is connected" in outsider.say("/calendar 2040-03-20")
    assert "Only an owner" in Visitor.by_chat(bob).do("tools/remove_calendar", id=space_id)
    bob.say("/tools allow calendar")
    for title in ("Picnic", "Party"):
        question = Talk(bob).say("Put it in", calendar("add", title=title, start="2040-03-21"))
        assert "Everyone in family can see" in question and title not in home.text()
        if title == "Party":
            world.admin("spaces.leave", name=name, members=[bob.name])
        talk.say(re.search(r"/confirm \d+", question)[0])
    assert "Picnic" in home.text() and "Party" not in home.text()
    assert "No calendar is connected" in bob.say("/calendar 2040-03-20")

    owner.do("tools/remove_calendar", id=space_id)
    assert not files_holding(world.folder / "spaces" / space_id, PASSWORD)


def test_calendars_are_found_from_any_address_of_the_server(alice, account):
    account.make("work", "Work")
    account.make("tasks", "Tasks", holding="VTODO")
    for path in ("", "/.well-known/caldav", f"/{account.user}/"):
        assert account.connect(alice, path) == "2 calendars are connected."
    assert account.connect(alice, f"/{account.user}/work/") == "1 calendar is connected."
    assert Visitor.by_chat(alice).read("tools").count('name="id"') == 2
    assert "does not accept that user name" in account.connect(alice, password="wrong")
    (talk := Talk(alice)).say("Put it in", calendar("add", title="Review", start="2040-03-20", calendar="work"))
    talk.say("yes")
    assert "Review" in account.text("work")


def test_an_address_reaches_the_private_network_only_if_the_operator_allows_it(alice, account, internet):
    async def lead_inside(request):
        return web.Response(status=302, headers={"Location": "http://intranet.example/"})

    internet.pages[FEED] = lead_inside
    for address in ("http://intranet.example/", f"http://127.0.0.1:{internet.private_port}/", FEED):
        assert "EMMA_CALENDAR_HOSTS" in account.connect(alice, address=address, user="", password="")
    assert "only to an address that starts with https" in account.connect(alice, address=FEED)
    assert internet.private_requests == [] and "Authorization" not in internet.heard
    assert "connected" in account.connect(alice)
    assert "not on the public internet" in Talk(alice).say("Read it", ("read_page", {"url": account.server}))


def test_a_feed_is_read_only_and_its_faults_are_told(alice, talk, account, internet):
    zone = (
        "BEGIN:VTIMEZONE|TZID:School time|BEGIN:STANDARD|DTSTART:19700101T000000|TZOFFSETFROM:{0}|TZOFFSETTO:{0}"
        "|END:STANDARD|END:VTIMEZONE|X-WR-CALNAME:School"
    )
    play = "UID:1|SUMMARY:Play|DTSTART;TZID=School time:20400320T120000|DURATION:PT1H"
    endless = "UID:3|SUMMARY:Spam|DTSTART:20000101T000000Z|RRULE:FREQ=SECONDLY"
    serve_feed(internet, "<html>Sign in</html>")
    assert "gives no calendar" in account.connect(alice, address=FEED, user="", password="")
    serve_feed(internet, ics(play, header=zone.format("+0300")))
    account.connect(alice, address=FEED, user="", password="")
    assert listed(talk, "2040-03-20") == ["Tue 2040-03-20 09:00–10:00: Play"]
    talk.say("Put it in", calendar("add", title="Run", start="2040-03-20"))
    assert "only be read" in talk.result

    serve_feed(internet, ics(play, "UID:2|SUMMARY:Broken|DTSTART:never", endless, header=zone.format("+0100")))
    assert listed(talk, "2040-03-20") == ["Tue 2040-03-20 11:00–12:00: Play"]
    assert "Some events in School could not be read." in talk.result
    internet.pages.clear()
    assert "I could not read School" in talk.say("When am I free?", calendar("free", start="2040-03-20"))


def test_a_calendar_that_is_allowed_for_good_changes_unasked_until_that_is_taken_back(alice, talk, home):
    booking = calendar("add", title="Haircut", start="2040-03-20T10:00")
    assert "now runs without asking" in alice.say("/tools allow calendar")
    assert "I added `Haircut`" in talk.say("Book my haircut", booking)
    assert "I cancelled" in talk.say("Cancel it", calendar("cancel", event=reference(talk, "2040-03-20", "Haircut")))
    assert talk.confirmations == []
    Visitor.by_chat(alice).do("tools/ask", name="calendar")
    assert "/confirm" in talk.say("Book my haircut", booking) and "Haircut" not in home.text()


def test_the_briefing_needs_no_model_and_is_held_to_the_clearance(start_world, internet, radicale, account):
    world = start_world(**internet.settings, EMMA_CALENDAR_HOSTS=radicale[0], EMMA_MODEL_URL="")
    alice, now = world.add_person("Alice"), datetime.now(UTC)
    with later(hours=24 - now.hour + 5):
        today = datetime.now(UTC).date()
        assert "nothing that is due" in alice.say("/briefing") and internet.requests == []
        account.put("dentist", DENTIST.replace("20400320", f"{today:%Y%m%d}"))
        account.connect(alice)
        alice.say("/profile location Bergen")
        alice.say("/reminders add in 4h Call the plumber")
        alice.say("/reminders add in 5h Buy milk", via="telegram")
        alice.say("/reminders add in 3d Wash the car")
        for text, days in (("Return the ladder", 0), ("Paint the fence", 9)):
            due = f"{today + timedelta(days)}T12:00:00Z"
            alice.request("POST", "/v1/promises", {"text": text, "due": due}).raise_for_status()

        whole, on_the_phone = alice.say("Give me my morning briefing"), alice.say("/briefing", via="telegram")
        everything = ("09:00–09:45: Dentist", "plumber", "ladder", "Buy milk", "rain, 0 to 7 °C", "the car", "fence")
        assert [each in whole for each in everything] == [True] * 5 + [False] * 2
        assert [each in on_the_phone for each in everything] == [False] * 3 + [True] * 2 + [False] * 2
        assert "Ask me directly" in alice.say("/briefing", via="telegram", chat="group", group=True)

        alice.say("/reminders ask in 1h my briefing")
        job = next(job for job in alice.request("GET", "/api/jobs").json()["jobs"] if job["name"] == "my briefing")
        alice.request("POST", f"/api/jobs/{job['id']}/run").raise_for_status()
        eventually(lambda: "Dentist" in alice.say("/whoami"))


def test_the_model_can_fetch_the_briefing_and_it_speaks_the_persons_language(alice, talk):
    alice.say("/profile location Bergen")
    talk.say("How does my day look?", ("briefing", {}))
    assert "12.5 mm" in talk.result
    alice.say("/profile language nb")
    assert "regn, 0 til 7 °C" in talk.say("Gi meg dagens oversikt")

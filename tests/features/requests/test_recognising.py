from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.features.reminders.schedule import parse, spoken
from emma.features.requests import recognising
from emma.features.requests.recognising import recognise, yes_or_no
from emma.text.zones import zone_named

OSLO = ZoneInfo("Europe/Oslo")
WEDNESDAY = datetime(2027, 3, 10, 14, 20, tzinfo=OSLO).timestamp()


def firings(schedule, count):
    moments = [schedule.first(WEDNESDAY, OSLO)]
    while len(moments) < count:
        moments.append(schedule.following(moments[-1], moments[-1], OSLO))
    return ", ".join(f"{datetime.fromtimestamp(moment, OSLO):%m-%d %H:%M}" for moment in moments)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("tomorrow morning", "03-11 08:00"),
        ("next Monday 9:00", "03-15 09:00"),
        ("Jan 14 10:00", "01-14 10:00"),
        ("14 April", "04-14 09:00"),
        ("2027-04-02", "04-02 09:00"),
        ("tonight 8pm", "03-10 20:00"),
        ("quarter to six tomorrow evening", "03-11 17:45"),
        ("in an hour and a half", "03-10 15:50"),
        ("every second Friday", "03-12 09:00, 03-26 09:00, 04-09 09:00"),
        ("the last Friday of every month at 4pm", "03-26 16:00, 04-30 16:00"),
        ("every Friday at midnight", "03-13 00:00, 03-20 00:00"),
        ("明日の朝９時", "03-11 09:00"),
        ("毎月第2土曜日の10時", "03-13 10:00, 04-10 10:00"),
        ("毎週月・木の夜8時半", "03-11 20:30, 03-15 20:30"),
        ("下週三下午三點", "03-17 15:00"),
        ("一個半小時後", "03-10 15:50"),
        ("每週一到五早上七點二十分", "03-11 07:20, 03-12 07:20, 03-15 07:20"),
        ("พรุ่งนี้บ่ายสองครึ่ง", "03-11 14:30"),
        ("วันศุกร์หน้าสามทุ่ม", "03-19 21:00"),
        ("5 เมษายน 2570 ตีห้า", "04-05 05:00"),
        ("i morgen halv åtte", "03-11 07:30"),
        ("annenhver torsdag kl 18", "03-11 18:00, 03-25 18:00, 04-08 18:00"),
    ],
)
def test_times_are_read_as_people_say_them(words, expected):
    assert firings(parse(words, WEDNESDAY, OSLO), expected.count(",") + 1) == expected


@pytest.mark.parametrize(
    ("message", "at", "what"),
    [
        ("Remind me tomorrow to call Mum at 5pm", "03-11 17:00", "call Mum"),
        ("remind me at 5pm to book a table for Friday", "03-10 17:00", "book a table for Friday"),
        ("Remind me tonight that the match is tomorrow at 9", "03-10 19:00", "the match is tomorrow at 9"),
        ("I see the vet tomorrow at 3pm, remind me an hour before", "03-11 14:00", "I see the vet"),
        ("remind me in 10 mins to take 2 pills", "03-10 14:30", "take 2 pills"),
        ("明日9時に10時の会議をリマインドして", "03-11 09:00", "10時の会議"),
        ("今晚八點提醒我買明天的早餐", "03-10 20:00", "買明天的早餐"),
        ("พรุ่งนี้แปดโมงเตือนให้ซื้อข้าวเย็น", "03-11 08:00", "ซื้อข้าวเย็น"),
        ("Minn meg på å kjøpe gave til lørdag i morgen kl 16", "03-11 16:00", "kjøpe gave til lørdag"),
    ],
)
def test_a_reminders_time_is_told_from_its_subject(message, at, what):
    request = recognise(message)
    assert (firings(spoken(request.when, "", WEDNESDAY, OSLO), 1), request.what) == (at, what)


@pytest.mark.parametrize(
    "message",
    [
        "remind me later to stretch",
        "remind me next week to stretch",
        "remind me at 8am and 8pm to stretch",
        "remind me on 3/4 to stretch",
        "remind me every day at 9 except Sunday to stretch",
        "remind me on February 30 to stretch",
        "remind me at 3pm EST to stretch",
    ],
)
def test_an_unclear_time_is_never_guessed(message):
    request = recognise(message)
    assert request.intent == "remind"
    assert not (request.when and spoken(request.when, "", WEDNESDAY, OSLO))


@pytest.mark.parametrize(
    "message",
    [
        "Remember how cold last winter was?",
        "Remind me who wrote Dracula",
        'What does "remember that I love you" mean',
        "Remember that this is for children, so make it gentle",
        "去年の旅行、覚えてる？",
        "明日の予定を教えて",
        "你記得那家店嗎",
        "同事明天早上會提醒我",
        "จำวันนั้นได้ไหม",
        "Husker du hytta?",
    ],
)
def test_conversation_is_left_alone(message):
    assert recognise(message) is None and yes_or_no(message) is None


def test_zones_go_by_their_cities_and_countries():
    names = ["Tokyo", "東京", "japan", "台北", "กรุงเทพฯ", "Norge", "new york", "Narnia", "United States"]
    zones = ["Asia/Tokyo"] * 3 + ["Asia/Taipei", "Asia/Bangkok", "Europe/Oslo", "America/New_York", None, None]
    assert list(map(zone_named, names)) == zones


PIECES = "remind me|to|every|at|in|0|9999|1.5|13|month|year|2/30|毎月|半|日|時|リマインドして|提醒我|每|個|เตือน|ทุก|โมง|minn meg på|hver|İ| "  # noqa: E501


@given(st.lists(st.sampled_from(PIECES.split("|"))).flatmap(lambda w: st.sampled_from([" ".join(w), "".join(w)])))
def test_no_words_break_the_reading(text):
    for request in (recognise(text), recognise(f"remind me {text}"), recognising.time_in_answer(text)):
        schedule = request and request.when and spoken(request.when, "", WEDNESDAY, OSLO)
        assert not schedule or isinstance(schedule.first(WEDNESDAY, OSLO), float | None)

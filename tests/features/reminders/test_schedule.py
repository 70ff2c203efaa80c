from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.app.selftest.model import Reply
from emma.base.errors import Invalid
from emma.features.reminders.schedule import parse, split, spoken
from emma.features.requests.recognising import recognise

LISBON, TAIPEI = ZoneInfo("Europe/Lisbon"), ZoneInfo("Asia/Taipei")
FRIDAY_NOON = datetime(2027, 3, 26, 12, tzinfo=LISBON).timestamp()  # Clocks there go forward on Sunday at 01:00.


def firings(words, count=1, now=FRIDAY_NOON, zone=LISBON):
    schedule = parse(words, now, zone)
    moments = [schedule.first(now, zone)]
    while len(moments) < count:
        moments.append(schedule.following(moments[-1], moments[-1], zone))
    return [f"{datetime.fromtimestamp(moment, zone):%m-%d %H:%M%z}"[:-2] for moment in moments]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("30m", ["03-26 12:30+00"]),
        ("In 1 hour and 30 Minutes", ["03-26 13:30+00"]),
        ("in an hour", ["03-26 13:00+00"]),
        ("1.5h", ["03-26 13:30+00"]),
        ("in 3 days", ["03-29 12:00+01"]),
        ("at 11", ["03-27 11:00+00"]),
        ("12am", ["03-27 00:00+00"]),
        ("6:30 PM tomorrow", ["03-27 18:30+00"]),
        ("on friday at 9.15", ["04-02 09:15+01"]),
        ("2027-04-01 8:00", ["04-01 08:00+01"]),
        ("2027-04-01T08:00:00Z", ["04-01 09:00+01"]),
        ("every 2h", ["03-26 14:00+00", "03-26 16:00+00"]),
        ("every day", ["03-27 12:00+00", "03-28 12:00+01"]),
        ("daily 08:00", ["03-27 08:00+00", "03-28 08:00+01", "03-29 08:00+01"]),
        ("30 1 * * *", ["03-27 01:30+00", "03-28 02:00+01", "03-29 01:30+01"]),
        ("weekdays at 7am", ["03-29 07:00+01"]),
        ("every Tues and Sunday at 7:00", ["03-28 07:00+01", "03-30 07:00+01"]),
    ],
)
def test_times_are_read_on_the_persons_own_clock(words, expected):
    assert firings(words, len(expected)) == expected


def test_the_hour_that_a_clock_change_repeats_fires_once():
    before = datetime(2027, 10, 30, 12, tzinfo=UTC).timestamp()
    assert firings("daily 01:30", 2, before) == ["10-31 01:30+01", "11-01 01:30+00"]
    repeated = datetime(2027, 10, 31, 1, 10, tzinfo=UTC).timestamp()
    assert firings("daily 01:30", 1, repeated) == ["11-01 01:30+00"]


@pytest.mark.parametrize(
    "words", ["", "soon", "0m", "every 5s", "today 9:00", "25:00", "13pm", "0 0 30 2 *", "* * * * * *", "999999999w"]
)
def test_what_names_no_time_to_come_is_refused(words):
    with pytest.raises(Invalid):
        parse(words, FRIDAY_NOON, LISBON)


def test_a_sentence_is_split_after_its_time_or_not_at_all():
    assert split("every day at 8: take 2 pills", FRIDAY_NOON, TAIPEI) == ("every day at 8", "take 2 pills")
    assert split("0 8 * * mon bins\nand paper", FRIDAY_NOON, TAIPEI) == ("0 8 * * mon", "bins\nand paper")
    with pytest.raises(Invalid):
        split("every day at 25:00 pills", FRIDAY_NOON, TAIPEI)


WORDS = "every in at on day 1 8 0 99 * */0 L # : - , 8:00 24:00 pm h d w mon 9999-12-31 0001-01-01 T23:59 Z +14:00 ８"


@given(st.lists(st.sampled_from([*WORDS.split(), *" " * 20])).map("".join) | st.text())
def test_any_words_give_a_time_to_come_or_a_clear_refusal(words):
    try:
        schedule = parse(words, FRIDAY_NOON, TAIPEI)
    except Invalid:
        return
    assert schedule.first(FRIDAY_NOON, TAIPEI) > FRIDAY_NOON


BARE_HOURS = """
Remind me Monday at 6 to order pizza|18:00
Remind me Monday at 6:30 to order pizza|18:30
Remind me in 3 days at six to order pizza|18:00
Remind me every Monday at 6 to order pizza|18:00
Remind me Monday at 7 to order pizza|07:00
Remind me Monday at 06:00 to order pizza|06:00
Remind me Monday morning at 6 to order pizza|06:00
Remind me Monday at 6 to go for my morning run|06:00
Remind me Monday at 3 to plan the morning meeting|15:00
Wake me up on Monday at 5|05:00
Wake me up on Monday at 5pm|17:00
Wake me up today at 3|15:00
Wake me up at 3|15:00
Set an alarm for Monday at 6|06:00
Remind me Monday at 5 to buy a smoke alarm|17:00
Minn meg på å bestille pizza på mandag kl 6|18:00
Minn meg på å bestille pizza på mandag kl 6.30|06:30
Vekk meg på mandag kl 6|06:00
月曜日の6時にピザの注文をリマインドして|18:00
月曜日の6:30にピザの注文をリマインドして|06:30
月曜日の6時に起こして|06:00
星期一6點提醒我訂披薩|18:00
星期一6:30提醒我訂披薩|06:30
星期一6點提醒我起床|06:00
วันจันทร์ 6 โมง เตือนสั่งพิซซ่า|18:00
วันจันทร์ 6.30 เตือนสั่งพิซซ่า|06:30
ปลุกวันจันทร์ 6 โมง|06:00
"""


@pytest.mark.parametrize(("message", "clock"), [row.split("|") for row in BARE_HOURS.strip().splitlines()])
def test_an_early_hour_on_a_named_day_is_after_noon_unless_it_is_for_waking(message, clock):
    assert firings(spoken(recognise(message).when, "", FRIDAY_NOON, LISBON))[0][6:11] == clock


def test_a_command_a_model_and_an_answer_read_a_bare_hour_alike(alice, model):
    for words, clock in [
        ("friday at 6 order pizza", "18:00"),
        ("at 3 friday call Bo", "15:00"),
        ("every mon,thu at 6 swim", "18:00"),
        ("tomorrow at 5 wake Ola", "05:00"),
        ("friday 6:30 bake", "06:30"),
    ]:
        assert clock in alice.say(f"/reminders {words}")
    for text, clock in [("order rice", "18:00"), ("get up", "06:00")]:
        model.will(Reply(calls=[("remind", {"when": "tomorrow at 6", "text": text})]), "Done.")
        assert clock in alice.say("See to it")
        assert "When shall" in alice.say(f"Remind me to {text} for Ola", via="telegram", chat="1")
        assert clock in alice.say("Friday at 6", via="telegram", chat="1")

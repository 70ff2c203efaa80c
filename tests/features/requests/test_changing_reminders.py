"""A reminder's life in plain words, in each language, through real turns."""

# ruff: noqa: F811

from datetime import datetime, timedelta

import pytest

from tests.channels.conftest import chats, line, start_chats, telegram  # noqa: F401
from tests.features.requests.test_plain_words import jobs, quick  # noqa: F401
from tests.helpers import eventually, later

# To set it, move it, snooze it once it has rung, and mark it done
SCRIPTS = """
remind me in 1 hour to stretch|push it back by an hour|snooze 20 min|already did it
1時間後にストレッチってリマインドして|1時間遅らせて|20分後にもう一回|やりました
一小時後提醒我拉筋|延後到兩小時後|20分鐘後再叫我|搞定
อีก 1 ชั่วโมงเตือนยืดเส้น|เลื่อนเป็นอีก 2 ชั่วโมง|อีก 20 นาทีเตือนใหม่|ทำเสร็จละ
minn meg på å tøye om en time|flytt den med en time|utsett 20 min|har gjort det
"""


@pytest.mark.parametrize("script", SCRIPTS.strip().splitlines(), ids=["en", "ja", "zh-Hant", "th", "nb"])
def test_a_reminder_is_moved_snoozed_and_marked_done(chats, script):
    remind, move, snooze, done = script.split("|")

    def minutes_left_after(message):
        chats.ask(chats.bob, "line", message)
        chats.settle()
        due = [datetime.fromisoformat(job["next_run_at"]) for job in jobs(chats.bob) if job["next_run_at"]]
        return [round((each - datetime.now(each.tzinfo)) / timedelta(minutes=10)) * 10 for each in due]

    assert minutes_left_after(remind) == [60]
    assert minutes_left_after(move) == [120]
    with later(hours=2, minutes=1):
        eventually(lambda: jobs(chats.bob)[0]["last_status"] == "ok")
        assert minutes_left_after(snooze) == [20]
    with later(hours=2, minutes=30):
        eventually(lambda: not any(job["next_run_at"] for job in jobs(chats.bob)))
        asked = len(chats.world.model.requests)
        assert minutes_left_after(done) == [] and len(chats.world.model.requests) == asked


def test_more_minutes_snoozes_only_a_reminder_that_has_just_rung(chats):
    def due_after(message):
        chats.ask(chats.bob, "line", message)
        chats.settle()
        return jobs(chats.bob)[0]["next_run_at"]

    assert due_after("remind me in 1 hour to stretch") == due_after("10 more minutes")
    with later(hours=1, minutes=1):
        eventually(lambda: jobs(chats.bob)[0]["last_status"] == "ok")
        due = datetime.fromisoformat(due_after("10 more minutes"))
        assert round((due - datetime.now(due.tzinfo)) / timedelta(minutes=10)) == 1

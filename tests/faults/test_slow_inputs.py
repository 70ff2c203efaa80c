"""Inputs that scripts/faults/slow_inputs.py found. What is counted is calls, which a busy machine does not change."""

import cProfile
import json
import pstats
from datetime import UTC, date
from unittest.mock import patch

from emma.features.calendars import ical
from emma.features.calendars.values import Resource, TimeSpan
from emma.features.spaces import choosing
from emma.features.tools.provenance import Provenance
from emma.models import wire
from emma.models.content import ContentSplitter
from emma.models.wire import ReplyReader
from emma.text.documents import read_document
from emma.text.documents.sheet_rows import Merge, sheet_blocks
from emma.text.search.restatements import Restatements
from tests.features.knowledge.files import drawn


def growth(work, size):
    """How many times more calls four times the size takes. Linear is 4, and quadratic is 16."""

    def calls(size):
        with cProfile.Profile() as profile:
            work(size)
        return pstats.Stats(profile).total_calls

    work(size)
    return calls(4 * size) / calls(size)


def test_merged_cells_that_overlap():
    def read(count):
        rows = ((number, {0: "Tea", 2: "3"}) for number in range(count))
        blocks = list(sheet_blocks("Sheet", False, rows, [Merge(range(999_999), range(2))] * count))
        assert blocks[-1] == {0: "Tea", 1: "Tea", 2: "3"}

    assert growth(read, 100) < 5


def test_a_merged_cell_in_a_pdf_that_covers_most_of_a_fine_grid():
    def read(count):
        edge = 20 + 4 * count
        rules = "".join(f"{at} 10 m {at} 20 l 10 {at} m 20 {at} l " for at in range(20, edge, 4))
        words = [(11, 11), *((30, 22 + 4 * number) for number in range(count - 1))]
        text = "".join(f"BT /F 2 Tf {x} {y} Td (w{y}) Tj ET " for x, y in words)
        frame = f"10 10 {edge - 10} {edge - 10} re 10 20 m {edge} 20 l 20 10 m 20 {edge} l S "
        assert read_document("a.pdf", drawn(rules + frame + text)).count("w22") <= 50

    assert growth(read, 20) < 10  # The grid itself grows with the square.


def test_a_reply_that_repeats_a_long_list():
    def remove(count):
        lines = "".join(f"The blue shed by the red gate has key{number}.\n" for number in range(count))
        assert "key" not in Restatements({"note": lines}, recorded=True).removed_from(lines, "Which keys?")

    assert growth(remove, 200) < 8


def test_a_long_call_that_is_written_as_text_is_not_copied_for_each_token():
    splitter, lengths = ContentSplitter(["f"], wants_json=False, may_start_in_thought=False), set()
    said = '<tool_call>{"name": "f", "arguments": {"text": "%s"}}</tool_call>Done' % ("word " * 40_000)
    pieces = []
    for at in range(0, len(said), 5):
        pieces += splitter.feed(said[at : at + 5])
        lengths.add(len(splitter._held))
    assert "".join(pieces + splitter.finish(cut_short=False)) == "Done"
    assert splitter.calls[0].arguments.count("word") == 40_000
    assert sum(lengths) < 30 * len(said)


def test_a_call_whose_every_piece_looks_like_its_end():
    def read(count):
        call = {"index": 0, "function": {"name": "f", "arguments": "{a}"}}
        reader = ReplyReader(ContentSplitter(["f"], wants_json=False, may_start_in_thought=False), "a", events=True)
        with patch.object(wire, "_is_json", wraps=wire._is_json) as looks:
            reader.feed(f"data: {json.dumps({'choices': [{'delta': {'tool_calls': [call]}}]})}\n".encode() * count)
        return looks.call_count

    assert 0 < read(100) == read(400)


def test_a_rule_that_never_comes_true_hides_no_other_event(monkeypatch):
    monkeypatch.setattr(ical, "SECONDS_A_SERIES", 0.5)
    event = "BEGIN:VEVENT\nUID:{0}\nSUMMARY:{0}\nDTSTART:20270302T090000Z\n{1}END:VEVENT\n".format
    never = event("Never", "RRULE:FREQ=HOURLY;BYMONTH=2;BYMONTHDAY=30\n")
    feed = Resource("", "", f"BEGIN:VCALENDAR\n{event('Dentist', '')}{never}END:VCALENDAR".encode())
    events, is_incomplete = ical.events_in([feed], TimeSpan.of_days(date(2027, 3, 1), 7, UTC))
    assert ([each.title for each in events], is_incomplete) == (["Dentist"], True)


def test_a_long_name_of_a_list_is_not_tried_as_a_spaces_at_every_length(world, alice):
    def tries(count):
        with patch.object(choosing, "spaces_called", wraps=choosing.spaces_called) as looks:
            assert "which list" in alice.say("/list clear " + "an hour " * count)
        return looks.call_count

    world.admin("spaces.add", name="family", members=["Alice"])
    assert 0 < tries(100) == tries(400)
    assert "milk" in alice.say("/list family's shopping add milk")


def test_a_long_word_that_a_page_repeats_is_not_compared_at_every_overlap():
    def is_vouched_for(word, page):
        return Provenance(answers=[("read_page", page)]).vouches_for_words("web_search", word)

    assert not is_vouched_for("ab-" * 200_000 + "a", "ab-" * 400_000)  # Minutes, if it were
    assert is_vouched_for("ferry", "ferryman, aferry or ferry")
    assert not is_vouched_for("ferry", "ferryman or aferry")

"""All that a PDF viewer shows, in reading order."""

import io

import pytest
from PIL import Image

from emma.base.errors import Invalid
from emma.text.documents import read_document, read_file
from tests.features.knowledge.files import drawn, scan

STORY = [f"and line {number:02} of the story goes on" for number in range(12)]


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def grid(rows, top=700, lefts=(50, 150, 250)):
    return [
        at(x, top - 14 * i, text) for i, row in enumerate(rows) for x, text in zip(lefts, row, strict=False) if text
    ]


def read(*pages, **options):
    return read_document("a.pdf", drawn(*pages, **options)).split("\n\n")


@pytest.mark.parametrize("mark", [at(66.7, 704, "1", 6), "BT /F 10 Tf 66.7 700 Td 4 Ts (1) Tj 0 Ts ET "])
def test_a_raised_mark_stays_apart_from_its_number(mark):
    assert read(at(50, 700, "950") + at(50, 600, "Below") + mark) == ["950[^1]", "Below"]


def test_a_lowered_figure_raises_nothing_after_it():
    assert read(at(50, 700, "H") + at(57.2, 697, "2", 7) + at(61.1, 700, "O is water")) == ["H2O is water"]


def test_a_struck_price_is_marked():
    assert read(at(50, 700, "20") + at(64, 700, "25") + "50 703 m 61.2 703 l S") == ["~~20~~ 25"]


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm "])
@pytest.mark.parametrize("order", [list, reversed, sorted])
def test_a_blank_cell_moves_no_other_in_whatever_order_and_direction_they_are_drawn(order, turn):
    cells = grid([["Name", "Monday", "Tuesday"], ["Robin", "", "late"], ["Kim", "early", ""]])
    assert read(turn + "".join(order(cells))) == ["Name: Robin; Tuesday: late", "Name: Kim; Monday: early"]


def test_a_ruled_table_keeps_wrapped_and_merged_cells():
    cells = grid([["Item", "Small", "Large"], ["Green", "3", "4"], ["Tea"], ["Water", "Free"]])
    rules = "45 654 300 56 re 45 697 m 345 697 l 45 668 m 345 668 l 145 654 m 145 710 l 245 668 m 245 710 l S"
    assert read("".join(cells) + rules) == [
        "Item: Green Tea; Small: 3; Large: 4",
        "Item: Water; Small: Free; Large: Free",
    ]


def test_rows_that_no_rule_divides_stay_apart():
    cells = grid([["Name", "Monday", "Tuesday"], ["Robin", "", "late"], ["Kim", "early"]])
    rules = "45 668 300 42 re 45 697 m 345 697 l 145 668 m 145 710 l 245 668 m 245 710 l S"
    assert read("".join(cells) + rules) == ["Name: Robin; Tuesday: late", "Name: Kim; Monday: early"]


def test_a_number_stays_apart_from_the_cell_that_begins_just_after_it():
    cells = [*grid([["Item", "Price", "Note"], ["Tea", "", "hot"]]), at(237, 686, "30")]
    assert read("".join(sorted(cells))) == ["Item: Tea; Price: 30; Note: hot"]


def test_numbers_at_the_right_belong_to_the_heading_at_their_column_s_left():
    cells = [*grid([["Item", "Code"], ["Tea"], ["Cake"]]), at(180, 686, "7"), at(163, 672, "4500")]
    assert read("".join(cells)) == ["Item: Tea; Code: 7", "Item: Cake; Code: 4500"]


def test_a_table_keeps_its_header_on_the_next_page():
    pages = grid([["Item", "Price"], ["Tea", "3"]], top=60), grid([["Cake", "4"], ["Bun", "5"]])
    assert read(*map("".join, pages)) == ["Item: Tea; Price: 3", "Item: Cake; Price: 4", "Item: Bun; Price: 5"]


@pytest.mark.parametrize("order", [list, lambda lines: sorted(lines, key=lambda line: line.split()[4] == "220")])
def test_columns_are_read_one_after_the_other(order):
    lines = grid(zip(STORY[:6], STORY[6:], strict=True), lefts=(50, 220))
    title = at(50, 730, "A title that runs right across both of the columns below it")
    assert " ".join(read(title + "".join(order(lines)))[1:]) == " ".join(STORY)


def test_what_no_viewer_shows_is_left_out():
    assert read(at(50, 700, "Shown") + at(50, 2000, "Off the page") + "3 Tr " + at(50, 600, "Invisible")) == ["Shown"]


def test_a_form_gives_its_answers_beside_their_labels():
    annotations = [
        "/Subtype /Widget /FT /Tx /T (a) /V (Kari) /Rect [100 696 200 712]",
        "/Subtype /Widget /FT /Btn /T (b) /V /Yes /AS /Yes /AP << /N << /Yes 1 >> >> /Rect [50 648 60 658]",
        "/Subtype /Text /Contents (Ask first) /Rect [0 0 9 9]",
    ]
    page = at(50, 700, "Tenant:") + at(65, 650, "Pets")
    assert read(page, annotations=annotations) == ["Tenant: Kari", "☒ Pets", "Comment: Ask first"]


def test_a_scan_is_given_as_pictures_or_named():
    with pytest.raises(Invalid, match="It is a scan"):
        read_file("a.pdf", scan(3))
    reading = read_file("a.pdf", scan(3), max_scans=1)
    assert Image.open(io.BytesIO(reading.scans[1])).height == 1600
    assert reading.unread == "Not read: scanned pages 2, 3."


def test_a_scanned_page_among_others_is_named():
    picture = "500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
    assert read(at(50, 700, "Cover"), picture) == ["Cover", "[Not read: scanned page 2.]"]


def test_a_page_that_unpacks_to_a_great_deal_is_read():
    assert read(" " * 30_000_000 + at(50, 700, "Plan")) == ["Plan"]

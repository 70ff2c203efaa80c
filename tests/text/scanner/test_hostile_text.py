"""Texts made to stall a reader. Nothing is timed: at these sizes, rereading them runs into pytest's timeout."""

import unicodedata

import pytest

from emma.base.levels import Level
from emma.features.knowledge.redactor import allowance_key
from emma.homes.names import STRETCH, GuardedNames
from emma.text.scanner import SECRETS, Scanner
from emma.text.scanner.code import CodeTracker
from emma.text.scanner.markup import InertMarkup
from emma.text.scanner.normalizing import normalized
from emma.text.search.terms import words_of

MASK = "[REDACTED:SECRET]"
scanner = Scanner()


def inert(text, step):
    markup = InertMarkup(CodeTracker())
    return "".join(markup.feed(text[start : start + step]) for start in range(0, len(text), step)) + markup.finish()


@pytest.mark.parametrize("marks", ["\u0316\u0301", "\u0f73", "\u0301\uff9e", "\u0f72\u200b\u0f71"])
def test_words_are_found_beside_a_pile_of_marks(marks):
    text = f"blue{marks * 500_000} bicycle"
    words = words_of(text)
    assert (words[0], words[-1]) == ("blue", "bicycle")
    assert allowance_key(text).endswith("bicycle")


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFKD"])
def test_ordinary_writing_is_normalized_as_the_standard_says(form):
    text = unicodedata.normalize("NFD", "Việt Nam 한국어 がぎぐ ｶﾞｷﾞ น้ำที่นี่ שָׁלוֹם —" + "-" * 40 + "é ") * 20
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("unit", ["password: ", "鍵は「", "pw ", "key:"])
def test_a_secret_is_found_after_a_flood_of_cues(unit):
    flood = unit * (300_000 // len(unit))
    assert scanner.redact(f"{flood}\n\npassword=hunter22", SECRETS) == f"{flood}\n\npassword={MASK}"


def test_a_row_of_open_quotes_is_read_once():
    flood = "密碼是「" * 500_000
    assert scanner.redact(f"{flood}\n密碼是「山と川です」", SECRETS) == f"{flood}\n密碼是「{MASK}」"


def test_a_cue_that_names_no_secret_does_not_hide_the_next():
    assert scanner.redact("key=password=hunter22") == f"key=password={MASK}"


@pytest.mark.parametrize("step", [1, 7, 10_000])
def test_a_tag_that_holds_many_others_is_made_inert_however_it_is_split(step):
    assert inert("<a" * 40 + ">", step) == "< a" * 24 + "<a" * 16 + ">"
    nested_types = "List<" * 8 + "Item" + ">" * 8
    assert inert(nested_types, step) == nested_types


def test_names_inside_names_hide_the_text_as_one():
    names = GuardedNames([("a" * length, Level.PRIVATE) for length in range(5, 200)])
    text = "a" * 20_000
    assert names.level_of(text) is Level.PRIVATE
    assert names.spans(text, Level.OPEN) == [(0, len(text))]


def test_a_hidden_name_is_placed_across_the_edge_of_a_stretch():
    names = GuardedNames([("Kari Nordmann", Level.PRIVATE)])
    for lead in range(STRETCH - 16, STRETCH + 2):
        assert names.spans(f"{'x' * lead} Kari Nordmann came", Level.OPEN) == [(lead + 1, lead + 14)]

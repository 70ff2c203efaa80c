import pickle
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.translations import ENGLISH, translator
from scripts import translations

SAID = translations.sentences(translations.PACKAGE)


@pytest.mark.parametrize("language", translations.TRANSLATED)
def test_every_sentence_has_one_fitting_entry(language):
    assert translations.missing(language, SAID) == []
    assert translations.faults(language, SAID) == []


def test_a_new_sentence_is_found_missing(tmp_path):
    (tmp_path / "new.py").write_text('context.say("Brand new.")\nsay.counted("{count} elk", "{count} elks", 2)')
    (tmp_path / "new.html").write_text('{{ say("A new page") }}')

    missing = translations.missing("ja", translations.sentences(tmp_path))

    assert missing == ["A new page", "Brand new.", ("{count} elk", "{count} elks")]


def test_a_persons_braces_stay_text():
    inner = Phrase("It says {text}.", text="{0} {text.__class__}")

    assert ENGLISH("No. {cause}", cause=inner) == "No. It says {0} {text.__class__}."
    assert ENGLISH.text("{0}") == "{0}"


def test_an_error_keeps_its_phrase_on_the_way_from_a_worker():
    error = pickle.loads(pickle.dumps(Invalid(Phrase("It has {count} pages.", count=3), code="long")))

    assert (error.message, error.code, error.phrase.values) == ("It has 3 pages.", "long", {"count": 3})


@pytest.mark.parametrize(
    ("language", "shown"),
    [
        ("en", "Thu 2027-01-14 09:05 JST"),
        ("ja", "2027年1月14日(木) 09:05 JST"),
        ("nb", "tor. 14. jan. 2027 09:05 JST"),
    ],
)
def test_a_time_is_written_as_its_readers_write_it(language, shown):
    assert translator(language).moment(datetime(2027, 1, 14, 9, 5, tzinfo=ZoneInfo("Asia/Tokyo"))) == shown

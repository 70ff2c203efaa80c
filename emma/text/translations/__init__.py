"""Says Emma's own sentences in a person's language. Each language is a folder of gettext catalogues."""

import gettext
import io
from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from pathlib import Path

from emma.base.phrases import Phrase

CATALOGUES = Path(__file__).parent


class Translator:
    """Is always named `say` where it is used, since that is how its sentences are found for the catalogues."""

    def __init__(self, language: str, catalogue: gettext.NullTranslations) -> None:
        self.language = language
        self._catalogue = catalogue
        self._locale = language.replace("-", "_")

    def __call__(self, sentence: str | Phrase, /, **values: object) -> str:
        """Returns a whole sentence, with its `{named}` places filled."""
        if isinstance(sentence, Phrase):
            return self(sentence.template, **(sentence.values | values))
        return self._filled(self._catalogue.gettext(sentence), values)

    def counted(self, one: str, many: str, count: int, /, **values: object) -> str:
        """Returns the form of a sentence that suits a number, which fills `{count}`."""
        return self._filled(self._catalogue.ngettext(one, many, count), values | {"count": count})

    def text(self, text: str | Phrase) -> str:
        """Returns a phrase in this language, and any other text as it is."""
        return self(text) if isinstance(text, Phrase) else text

    def listed(self, items: Sequence[str], *, any_of: bool = False) -> str:
        """Returns "a, b and c", or "a, b or c"."""
        from babel.lists import format_list

        return format_list(items, "or" if any_of else "standard", self._locale)

    def day(self, day: date) -> str:
        """Returns a date with its weekday."""
        if self.language == "en":
            return f"{day:%a %Y-%m-%d}"  # English has no order of day and month that all its readers share.
        from babel.dates import format_skeleton

        return format_skeleton("yMMMEd", datetime(day.year, day.month, day.day), locale=self._locale)

    def moment(self, moment: datetime) -> str:
        """Returns an exact time, in the zone that it has."""
        return f"{self.day(moment.date())} {moment:%H:%M %Z}"

    def _filled(self, template: str, values: dict[str, object]) -> str:
        return template.format_map({name: self(v) if isinstance(v, Phrase) else v for name, v in values.items()})


ENGLISH = Translator("en", gettext.NullTranslations())


@cache
def translator(language: str) -> Translator:
    """Returns the translator for one of `LANGUAGES`. Its catalogues are compiled in memory when first needed."""
    if language == "en":
        return ENGLISH
    from babel.messages import Catalog, mofile, pofile

    whole, compiled = Catalog(language.replace("-", "_")), io.BytesIO()
    for path in sorted((CATALOGUES / language).glob("*.po")):
        for entry in pofile.read_po(io.BytesIO(path.read_bytes()), whole.locale):
            if entry.id:
                whole[entry.id] = entry
    mofile.write_mo(compiled, whole)
    return Translator(language, gettext.GNUTranslations(io.BytesIO(compiled.getvalue())))

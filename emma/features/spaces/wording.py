"""One language's ways of speaking of lists and spaces, from its file in `wordings/`.

The format is that of `emma.features.requests.wording`, whose parts are known here too. The slots are:

- `<items>` and `<what>`: the person's own words
- `<list>` and `<space>`: any words, which have to turn out to name one. `whose` or `my` is the word for "my".
- `<who>`: a name that the caller knows, or that `someone` finds. It is blotted out before matching.
- `target`: the words around `<who>`. With `own` in their place, the message asks for a reminder of one's own.

Sharing cannot be taken back, so these parts hold a request up:

- `musing`: the person is weighing it, denying it or taking it back. It is left to the model.
- `doubt`: a condition, a joke or a hedge. The person is asked first.
- `asking`: a question. They are asked first too, unless it is only at the end of a request that is `polite`.

No list of doubts is whole, so a bare message for others also has to be one clause: at most `longest_clause` characters
besides its time, without the grammar of a `second_verb`, and with no three words in a row that are not `small`. After
words that can only open a `request`, it need not. Unless it is `marked` as what to say, by a word such as "that", it
has to be a `statement`. Words that are `no_message` are asked about even so.

`[lists]` and `[spaces]` give the everyday names that mean the same in each language, the usual one first.
"""

import re
import tomllib
from functools import cache
from pathlib import Path

from emma.features.requests.wording import Wording
from emma.identity.people import folded
from emma.text.languages import LANGUAGES, languages_of
from emma.text.times.grammar import expanded

BLOT = "■"
OWN_SLOTS = {
    "items": "(?P<items>.+)",
    "list": "(?P<list>.{0,40}?)",
    "space": "(?P<space>.{1,40}?)",
    "who": f"(?P<who>{BLOT}+)",
}
QUOTE_MARKS = " \"“”「」『』«»`'"


class SpaceWording(Wording):
    def __init__(self, language: str) -> None:
        super().__init__(language)
        own = tomllib.loads((Path(__file__).parent / "wordings" / f"{language}.toml").read_text("utf-8"))
        self._data = self._data | {"request": own["request"]}
        self._parts = self._parts | OWN_SLOTS | own["parts"]
        self.lists: dict[str, list[str]] = own["lists"]
        self.spaces: dict[str, list[str]] = own["spaces"]
        self.longest_clause: int = own["longest_clause"]
        # These need to look around them, which RE2 cannot. They only ever see a short text.
        self.someone, self.around_a_name, self.conjunction = (
            re.compile(expanded(own[name], self._parts), re.IGNORECASE)
            for name in ("someone", "around_a_name", "conjunction")
        )


@cache
def space_wording(language: str) -> SpaceWording:
    return SpaceWording(language)


def list_name(words: str) -> str:
    """Returns a list's name without the word for "list", or one for "the"."""
    for language in languages_of(words):
        words = space_wording(language).around_a_name.sub("", words.strip(QUOTE_MARKS))
    return words.strip(QUOTE_MARKS)


def list_key(name: str) -> str:
    name = folded(list_name(name) or name)
    return _usual("lists").get(name, name)


def is_everyday_list(name: str) -> bool:
    return list_key(name) in space_wording("en").lists


def list_title(language: str, key: str, title: str) -> str:
    """Returns an everyday list's name in the reader's language, and any other as it was written."""
    return space_wording(language).lists.get(key, [title])[0]


def space_key(name: str) -> str:
    return _usual("spaces").get(folded(name), folded(name))


def is_everyday_space(name: str) -> bool:
    """Returns whether a name is a word such as "family" or "everyone", in any language."""
    return space_key(name) in space_wording("en").spaces


def items_in(words: str, *, splits_at_and: bool) -> list[str]:
    """Splits at commas and line ends and, unless the pieces would be whole clauses, at "and"."""
    items = []
    for piece in re.split(r"[\n;；、，]|,(?!\d)", words):
        parts = [piece]
        for language in languages_of(piece):
            parts = [each for part in parts for each in space_wording(language).conjunction.split(part)]
        items += parts if splits_at_and or all(len(part.split()) <= 1 and part.isascii() for part in parts) else [piece]
    return [item for each in items if (item := each.strip(QUOTE_MARKS + "-•*"))]


@cache
def _usual(table: str) -> dict[str, str]:
    tables = (getattr(space_wording(language), table) for language in LANGUAGES)
    return {folded(name): key for each in tables for key, names in each.items() for name in names}

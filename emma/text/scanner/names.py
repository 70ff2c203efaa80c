"""A given list of names, found in one pass however long the list is."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick

from emma.text.scanner.everyday_names import is_a_word_here
from emma.text.scanner.folding import View, fold, rewrite
from emma.text.scanner.spans import Kind, Span, mask, merged

# Thai, Lao, Burmese, Khmer, kana, Chinese characters and Hangul, where a name touches the words around it.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_INNER_SPACE = re.compile(f"(?<=[{_UNSPACED}])[ ・·](?=[{_UNSPACED}])")
_SPACED_LETTER = rf"[^\W_{_UNSPACED}]"
_INSIDE_WORD = re.compile(f"(?<={_SPACED_LETTER}){_SPACED_LETTER}")
# Norwegian and German write the genitive with no apostrophe. After a short name it makes other words: "Al", "als".
_GENITIVE = re.compile(rf"(?<={_SPACED_LETTER}{{4}})s(?!{_SPACED_LETTER})")
_HONORIFIC = re.compile("さん|さま|様|氏|君|くん|ちゃん|先生|小姐|太太|女士|老師|醫師")

_MARKS = "\u0300-\u036f\u1160-\u11ff\u3099\u309a\uff9e\uff9f"
_IRREGULAR = re.compile(
    f"(?s).[{_MARKS}]{{1,8}}|[^\0-\x7f\xe0-\xff\u0e01-\u0e32\u0e34-\u0e4e\u3041-\u3096\u4e00-\u9fff]"
)
_SPACES = re.compile("   *")
_WINDOW = 1 << 14
_OVERLAP = 1 << 9


class Names:
    def __init__(self, names: Iterable[str], *, spares_words: bool = False) -> None:
        """With `spares_words`, a name such as Will is not found where it is the everyday word."""
        self._spares_words = spares_words
        plain = {_SPACES.sub(" ", _plain(name)[-1].text).strip() for name in names}
        spellings = {_INNER_SPACE.sub(gap, name) for name in plain if not name.isascii() for gap in ("", " ", "・")}
        # One letter is not a name, but one Chinese character can be.
        patterns = [name for name in plain | spellings if len(name) > 1 or _IS_UNSPACED.match(name)]
        self._automaton = AhoCorasick(patterns, store_patterns=False) if patterns else None

    def find(self, text: str) -> list[Span]:
        return merged(self._mentions(text))

    def redact(self, text: str) -> str:
        return mask(text, self._mentions(text))

    def _mentions(self, text: str) -> Iterator[Span]:
        if self._automaton is None:
            return
        for offset in range(0, len(text), _WINDOW):
            lead = min(offset, _OVERLAP)
            views = _plain(text[offset - lead : offset + _WINDOW + _OVERLAP])
            plain = _SPACES.sub(" ", views[-1].text)
            for _, start, end in self._automaton.find_matches_as_indexes(plain, overlapping=True):
                if _INSIDE_WORD.match(plain, start):
                    continue
                if _INSIDE_WORD.match(plain, end):
                    if not _GENITIVE.match(plain, end):
                        continue
                    end += 1
                if end - start == 1 and not _stands_alone(plain, start):
                    continue
                if len(views[-1].text) != len(plain):
                    views.append(rewrite(views[-1].text, _SPACES, lambda _: " "))
                for view in reversed(views):
                    start, end = view.original(start, end)
                span = Span(offset - lead + start, offset - lead + end, Kind.PERSON)
                if lead <= start < lead + _WINDOW and not (self._spares_words and is_a_word_here(text, *span[:2])):
                    yield span


def _stands_alone(text: str, index: int) -> bool:
    """Returns whether a match is a whole name. A name of one character is also part of many words: 林 is in 森林."""
    neighbours = text[max(0, index - 1) : index] + text[index + 1 : index + 2]
    return bool(_HONORIFIC.match(text, index + 1)) or not any("\u3400" <= other <= "\u9fff" for other in neighbours)


def _plain(text: str) -> list[View]:
    """Returns each step towards one spelling, with its way back. The last holds the result."""
    views = []
    if not text.isascii():
        views.append(fold(text.encode("utf-8", "replace").decode()))
        text = views[-1].text.replace("’", "'")
        if not unicodedata.is_normalized("NFKC", text) or len(text.casefold()) != len(text):
            views.append(rewrite(text, _IRREGULAR, lambda cluster: unicodedata.normalize("NFKC", cluster).casefold()))
            text = views[-1].text
    text = text.casefold().replace("\n", " ").replace("\r", " ").replace("\t", " ")
    views.append(View(text))
    return views

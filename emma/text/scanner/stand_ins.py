"""A person's secrets travel to the model as placeholders, and are put back for the reader, but never inside a link."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from ahocorasick_rs import AhoCorasick, MatchKind

from emma.base.ids import digest
from emma.text.scanner.links import ADDRESS, readings
from emma.text.scanner.rule import utf8
from emma.text.scanner.scanner import Scanner
from emma.text.scanner.spans import SECRETS, Kind, Span, replace
from emma.text.scanner.values import is_prose

MASK = "[REDACTED:SECRET]"

_DIGITS = 6
_FEW = 64  # So many values are looked for one by one sooner than a search for them all is built.
# Models sometimes drop the brackets, or escape them and the underscore for Markdown.
_NAME = rf"SECRET\\?_[0-9]{{{_DIGITS}}}(?![0-9])"
PLACEHOLDER = re.compile(rf"\\?\[({_NAME})\\?\]|({_NAME})")
_BARE_PLACEHOLDER = re.compile(rf"\[SECRET_[0-9]{{{_DIGITS}}}\]")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_EXAMPLE = re.compile("(?i)change[_-]?(?:me|it|this)|example|postgres|admin|root|guest")
_WORD_GOES_ON = re.compile("[A-Za-z0-9]{2}")

_LONGEST_WORD = 4000
_THROUGH_LAST_SPACE = re.compile(r"(?s).*[ \t\n]")
_WORD = re.compile(r"[^ \t\n]+")
_CLAUSE = re.compile("[^、。，]*[、。，]|.+", re.DOTALL)
_LINK_BEGUN = re.compile(r"(?i)//|\\\\|www\.|\][(:]|&#|&\w{2,9};|(?:https?|ftp|mailto|tel|sms):|\.\w++(?::\d++)?[/?#]")
_LINK_FOLLOWS = re.compile(r"[\w%+*~`\[\]-]*+[.@][*_~`\[]*+[^\W_]")
# After one of these, an address can go on past a space.
_SPACED_LINK = re.compile(r"""(?i)\][(:]<|(?:href|(?<!trans)action)=["']""")
_ONE_LINK = re.compile(r"""(?:\[[^\[\]]*+\]\(|[\[(<*`"']*+|\w++=["']?|[^!-~]++)""")
_AFTER_LINK = re.compile(r"""[\])>*`"'.,;:!?]{0,4}[^!-~]*+\Z""")


@dataclass(slots=True)
class StandIns:
    """The placeholders of one turn. A name depends only on the key and the value, so it is the same in every turn."""

    key: str = ""  # Without one, secrets are only masked.
    notes: Mapping[Any, str] = field(default_factory=dict)  # Those that the turn has read, whose secrets are kept ones
    kept: set[str] = field(default_factory=set)  # Values that are hidden wherever they stand, announced or not
    values: dict[str, str] = field(default_factory=dict)  # By name
    links: dict[str, str] = field(default_factory=dict)  # Addresses that held a secret, as the model saw them

    def take_over(self, copy: "StandIns") -> None:
        self.kept, self.values, self.links = copy.kept, copy.values, copy.links

    def find_kept(self, scanner: Scanner) -> None:
        for note in self.notes.values():
            found = (note[start:end] for start, end, _ in scanner.scan(note, SECRETS))
            self.kept.update(v for v in found if not (scanner.holds_own_secret(v) or _EXAMPLE.fullmatch(v)))

    def hide(self, scanner: Scanner, text: str, *, is_readers: bool = True) -> str:
        """Returns a text without secrets. Of a text that is not the reader's own, only kept ones can be put back."""
        spans = scanner.scan(text, SECRETS)
        if len(self.kept) > _FEW or any(value in text for value in self.kept):
            spans += self._places_of_kept(text)
        if not spans:
            return text

        def stand_in(span: Span) -> str:
            value = text[span.start : span.end]
            if value not in self.kept:
                if not (is_readers and self.key) or scanner.without_live_secrets(value) != value:
                    return MASK
                if _EXAMPLE.fullmatch(value):
                    return value
            return f"[{self._name(value)}]"

        hidden = replace(text, spans, stand_in)
        if "://" in hidden:
            addresses = (readings(found)[1] for found in ADDRESS.findall(hidden) if "SECRET_" in found)
            self.links |= {address: PLACEHOLDER.sub(self.value_of, address) for address in addresses}
        return hidden

    def in_json(self, json: str, *, restore: bool) -> str:
        """Returns a tool call's arguments with each placeholder restored, as in a reply, or else masked."""

        def restored(string: re.Match[str]) -> str:
            if "SECRET" not in string[0]:
                return string[0]
            return msgspec.json.encode(RestoringSecrets(self).finish(msgspec.json.decode(string[0]))).decode()

        if not (self.values and "SECRET" in json):
            return json
        with suppress(msgspec.DecodeError):
            if restore:
                return _JSON_STRING.sub(restored, json)
        return _BARE_PLACEHOLDER.sub(MASK, json)

    def value_of(self, placeholder: re.Match[str]) -> str:
        name = (placeholder[1] or placeholder[2]).replace("\\", "")
        return self.values.get(name, MASK)

    def _name(self, value: str) -> str:
        number = int(digest(self.key, utf8(value).decode())[:12], 16)
        while self.values.setdefault(name := f"SECRET_{number % 10**_DIGITS:0{_DIGITS}}", value) != value:
            number += 1
        return name

    def _places_of_kept(self, text: str) -> list[Span]:
        finder = AhoCorasick([utf8(value).decode() for value in self.kept], matchkind=MatchKind.LeftmostLongest)
        return [
            Span(start, end, Kind.SECRET)
            for _, start, end in finder.find_matches_as_indexes(utf8(text).decode())
            if not (_WORD_GOES_ON.match(text, max(0, start - 1)) and start) and not _WORD_GOES_ON.match(text, end - 1)
        ]


def with_kept_hidden(scanner: Scanner, stand_ins: StandIns, text: str) -> str:
    """Returns a text with placeholders for any live secrets that are kept, so that the output filter spares them."""
    return text if scanner.without_live_secrets(text) == text else stand_ins.hide(scanner, text)


class RestoringSecrets:
    """A `TextStream` that puts secrets back, a word at a time.

    One in a link would go to whoever serves that link. So it is masked, unless the link is the one that it came from.
    """

    def __init__(self, stand_ins: StandIns) -> None:
        self.stand_ins = stand_ins
        self.shown: set[str] = set()  # Less plain words, which cannot be told from any other use of them
        self.held = 0
        self._word: list[str] = []
        self._before = ""  # The last few visible characters
        self._may_be_in_link = False

    def feed(self, text: str) -> str:
        words = _THROUGH_LAST_SPACE.match(text)
        ready = self.finish(words[0]) if words else ""
        self._word.append(rest := text[words.end() :] if words else text)
        self.held += len(rest)
        return ready

    def finish(self, last: str = "") -> str:
        text, self._word, self.held = "".join([*self._word, last]), [], 0
        return _WORD.sub(self._restored, text)

    def _restored(self, found: re.Match[str]) -> str:
        word = found[0]
        seen = self._before + word.lstrip(">").rstrip("\r")
        self._before = seen[-16:]
        self._may_be_in_link |= bool(_SPACED_LINK.search(seen))
        if "SECRET" not in word:
            return word
        if self._may_be_in_link or len(word) > _LONGEST_WORD:
            return PLACEHOLDER.sub(MASK, word)
        # Unspaced scripts end a clause with no space, which would let a link before it run on.
        clauses, follows_link = [], False
        for clause in _CLAUSE.findall(word):
            clauses.append(" " * (follows_link and "SECRET" in clause) + self._restored_clause(clause))
            follows_link |= bool(_LINK_BEGUN.search(clause))
        return "".join(clauses)

    def _restored_clause(self, clause: str) -> str:
        if (address := ADDRESS.search(clause)) and (link := readings(address[0])[1]) in self.stand_ins.links:
            # Its words may be the address too.
            before, _, after = clause.replace(f"[{link}]({link})", link, 1).partition(link)
            if _ONE_LINK.fullmatch(before) and _AFTER_LINK.match(after) and "SECRET" not in before:
                return clause.replace(link, self.stand_ins.links[link])
        begun = _LINK_BEGUN.search(PLACEHOLDER.sub(lambda found: "x" * len(found[0]), clause))

        def restored(placeholder: re.Match[str]) -> str:
            if (begun and begun.start() < placeholder.start()) or _LINK_FOLLOWS.match(clause, placeholder.end()):
                return MASK
            if not is_prose(value := self.stand_ins.value_of(placeholder)) and value != MASK:
                self.shown.add(value)
            return value

        return PLACEHOLDER.sub(restored, clause)

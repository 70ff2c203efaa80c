"""One language's ways of asking, from its file in `wordings/`.

`[[request]]` entries are tried in order, on a message less its `opening` and `closing`. In their patterns, `<name>`
stands for an entry under `[parts]`, and the slots are:

- `<what>` and `<more>`: any words, before and after the asking
- `<when>`: words that say a time and nothing else, or none
- `<which>`: a number in the last list, or some words of the thing that is meant

An entry is tried only if the message has its `cue`. Its subject must have its `of`. It is passed over if the message
has its `unless`, or the subject its `not_of`, once the language's `harmless` words are taken out. A part or an
`unless` may be a list of alternatives. With `rung`, an entry counts only just after a reminder has gone off. RE2 runs
every pattern, so matching is linear.
"""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import re2

from emma.text.times.grammar import expanded

SLOTS = {"what": "(?P<what>.*?)", "more": "(?P<more>.*?)", "when": "(?P<when>.*?)", "which": "(?P<which>.*?)"}
# With the blocks that hold emoji. Unicode's classes of symbols would make each pattern several times as large.
SIGNS = r"\s,.!?:;~^…‼⁉、。〜\x{2300}-\x{23ff}\x{2600}-\x{2bff}\x{1f000}-\x{1ffff}\x{fe0f}\x{200d}"

Slots = dict[str, tuple[int, int]]


class Wording:
    """Each pattern is compiled when it is first needed. An ordinary message needs only `cue`."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._data = tomllib.loads((Path(__file__).parent / "wordings" / f"{language}.toml").read_text("utf-8"))
        self._parts = SLOTS | {"sign": f"[{SIGNS}]"} | {name: _any(part) for name, part in self._data["parts"].items()}
        self._compiled: dict[str, Any] = {}
        self.joiner: str = self._data["joiner"]  # What goes between two words
        self.ordinals: dict[str, int] = self._data["ordinals"]

    def search(self, pattern: str, text: str) -> Any:
        return self._pattern(pattern).search(text)

    def without(self, part: str, text: str) -> str:
        return str(self._pattern(f"<{part}>").sub(" ", text))

    def without_filler(self, text: str) -> str:
        """Where words are not spaced, a filler can be a piece of a longer word, which `whole_word` keeps."""
        return str(self._pattern("(<whole_word>)|<filler>").sub(lambda found: found[1] or " ", text))

    def whole_words_blotted(self, text: str) -> str:
        return str(self._pattern("<whole_word>").sub(lambda found: "□" * len(found[0]), text))

    def has(self, part: str, text: str) -> bool:
        return self.search(f"<{part}>", text) is not None

    def is_only(self, part: str, text: str) -> bool:
        """Whether a text is nothing but such words, once or more."""
        return self.search(f"^(?:<{part}>|<sign>)+$", text) is not None

    def allows(self, entry: dict[str, Any], subject: str) -> bool:
        return bool(self.search(entry.get("of", ""), subject)) and not self.rules_out(entry.get("not_of"), subject)

    def rules_out(self, pattern: str | list[str] | None, text: str) -> bool:
        """Whether an entry's `unless` or `not_of` holds. RE2 cannot look ahead, so `harmless` makes the exceptions."""
        return pattern is not None and self.search(_any(pattern), self.without("harmless", text)) is not None

    def inside(self, text: str, opening: str, closing: str) -> tuple[int, int]:
        """Returns where a text starts and ends, without these parts and the signs around it."""
        start = self.search(rf"^(?:<{opening}>|[\s,.!?:;、。〜~-])*", text).end()
        return start, start + self.search(rf"(?:<{closing}>|<sign>)*$", text[start:]).start()

    def matches(self, text: str) -> Iterator[tuple[dict[str, Any], Slots]]:
        """Yields each entry that a message fits, with where its slots lie."""
        start, end = self.inside(text, "opening", "closing")
        for entry in self._data["request"]:
            if not self.search(entry["cue"], text):
                continue
            for pattern in entry["says"]:
                found = self.search(f"^(?:{pattern})$", text[start:end])
                if found and not self.rules_out(entry.get("unless"), text):
                    spans = {name: found.span(number) for name, number in found.re.groupindex.items()}
                    yield entry, {name: (start + a, start + b) for name, (a, b) in spans.items() if a >= 0}

    def _pattern(self, pattern: str) -> Any:
        if (compiled := self._compiled.get(pattern)) is None:
            compiled = self._compiled[pattern] = re2.compile(f"(?s){expanded(pattern, self._parts)}")
        return compiled


@cache
def wording_of(language: str) -> Wording:
    return Wording(language)


def _any(patterns: str | list[str]) -> str:
    return patterns if isinstance(patterns, str) else "|".join(patterns)

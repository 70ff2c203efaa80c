"""Tells a clear request about a list, a space or another person from conversation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from emma.features.requests.endings import with_last_signs
from emma.features.requests.recognising import LONGEST_REQUEST, without_name
from emma.features.requests.wording import Slots
from emma.features.spaces.wording import BLOT, QUOTE_MARKS, SpaceWording, space_wording
from emma.text.languages import languages_of, plain
from emma.text.times.finding import find_time, outside_quotes

MOST_MENTIONS = 12
ONLY_READS = ("show", "lists")
# What comes after a first clause can undo it in more ways than any list of words holds.
SECOND_CLAUSE = re.compile(r"[,;.!]\s|[、。\n(—]| [-–] |[,;!][^ -~]|[ก-๛] +[ก-๛]")
WAVERING = re.compile(r"\.\.\.|…|[😂🤣😅😆😜😝😛😉🙃🙄🤔🤡🤪😬💀]")


@dataclass(frozen=True)
class SpaceWords:
    intent: str
    language: str
    said: dict[str, str] = field(default_factory=dict)  # By slot, in the person's own spelling
    is_sure: bool = True  # If not, it is put to the person first.
    as_own: str = ""  # A reminder for someone else, reworded as one for oneself


def cued(message: str, *, has_spaces: bool) -> list[SpaceWording]:
    """Returns the wordings that are worth trying. For most messages there are none."""
    if len(message) > LONGEST_REQUEST:
        return []
    seen, cue = plain(message), "cue" if has_spaces else "cue_without_spaces"
    return [wording for wording in map(space_wording, languages_of(seen)) if wording.has(cue, seen)]


def readings(
    message: str, wordings: Iterable[SpaceWording], known: Iterable[str], emmas_names: Sequence[str]
) -> Iterator[SpaceWords]:
    """Yields what a message could ask for, the likeliest first. `known` are the names of spaces and fellows."""
    text = without_name(message, emmas_names)
    seen = outside_quotes(text)
    mentioned = [name for name in map(plain, known) if name and name in seen]
    for wording in wordings:
        for start, end in [*_mentions(wording, seen, mentioned), (0, 0)]:
            for entry, slots in wording.matches(seen[:start] + BLOT * (end - start) + seen[end:]):
                said = {name: _unquoted(text[a:b]) for name, (a, b) in slots.items()}
                words = said.get("items") or said.get("what", "-")
                if slots.get("who", (0, 0)) != (start, end) or not words:
                    continue
                if wording.search("^<only_points>$", plain(words)):  # Only the model knows what is meant.
                    return
                intent = entry["intent"]
                # A reminder is asked about instead, or it would pass for the person's own.
                if intent not in (*ONLY_READS, "remind") and wording.has("musing", seen):
                    return
                is_sure = entry.get("sure", True) and not _is_in_doubt(wording, seen)
                if "what" in slots:
                    is_sure = is_sure and _is_all_message(wording, seen, slots)
                    said["what"] = _to_its_end(wording, words, text)
                before, after = slots.get("target", (0, 0))
                as_own = text[:before] + entry["own"] + text[after:] if "own" in entry else ""
                yield SpaceWords(intent, wording.language, said, is_sure, as_own)


def _is_in_doubt(wording: SpaceWording, seen: str) -> bool:
    asked = seen[slice(*wording.inside(seen, "opening", "closing"))] if wording.has("polite", seen) else seen
    return (
        bool(WAVERING.search(seen))
        or wording.has("asking", asked)
        or wording.search("<doubt>|<musing>", seen) is not None
    )


def _is_all_message(wording: SpaceWording, seen: str, slots: Slots) -> bool:
    """Returns whether the words for others can hold no remark on the telling, as "that I quit was my plan" does.

    They cannot if the person marks them as dictated, or if the verb that asks comes after them. Words that run on to
    the end of a bare sentence have to have the size and the shape of one clause.
    """
    start, end = slots["what"]
    words = seen[start:end].strip()
    if SECOND_CLAUSE.search(words) or wording.has("no_message", words):
        return False
    before, is_closed = seen[:start].rstrip(), end < wording.inside(seen, "opening", "closing")[1]
    if is_closed or not words.strip("□") or before.endswith(":"):
        return True
    if not (wording.search("<marked>$", before) or wording.has("statement", words)):
        return False
    if wording.has("request", before):
        return True
    untimed = wording.joiner.join(find_time(words, wording.language).rest)
    if len(untimed) > wording.longest_clause or wording.has("second_verb", words):
        return False
    # Any verb can open a remark, but it lands straight after the message's last word: "I quit | seems | unkind".
    after_subject = wording.around_a_name.sub("", untimed).split()[1:]
    return "www" not in "".join("." if wording.search("^<small>$", word) else "w" for word in after_subject)


def _to_its_end(wording: SpaceWording, words: str, text: str) -> str:
    """Returns a message for others with the signs that end it, less a full stop or a polite request's "?"."""
    rest = text.rpartition(words)[2]
    if not wording.search("^<sign>+$", plain(rest)):
        return with_last_signs(words, text)
    signs = rest.rstrip(" .。,、" + "?？" * wording.has("polite", plain(text)))
    return max(words + signs, with_last_signs(words, text), key=len)


def _mentions(wording: SpaceWording, seen: str, known: Sequence[str]) -> list[tuple[int, int]]:
    """Returns where someone may be named: known names before any others, and the longest first."""
    everyday = (name for names in wording.spaces.values() for name in names if name in seen)
    spans = [(at, at + len(name)) for name in {*known, *everyday} for at in _places(name, seen)]
    others = [found.span() for found in wording.someone.finditer(seen)]
    return list(dict.fromkeys([*sorted(spans, key=lambda span: (span[0] - span[1], span)), *others]))[:MOST_MENTIONS]


def _places(name: str, seen: str) -> Iterator[int]:
    return (found.start() for found in re.finditer(f"(?<![a-z]){re.escape(name)}(?![a-z])", seen))


def _unquoted(words: str) -> str:
    words = words.strip()
    inside = words[1:-1]
    is_quoted = len(words) > 2 and words[0] in QUOTE_MARKS and words[-1] in QUOTE_MARKS
    return inside if is_quoted and not set(inside) & set(QUOTE_MARKS.strip(" '")) else words

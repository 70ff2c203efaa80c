"""Tells a clear request from conversation. Whatever is in doubt is conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from emma.features.requests.endings import with_last_signs
from emma.features.requests.matching import telling_words
from emma.features.requests.wording import Slots, Wording, wording_of
from emma.text.languages import language_named, languages_of, plain
from emma.text.times.finding import GAP, find_time, minding_waking, outside_quotes, read_time
from emma.text.times.when import When
from emma.text.zones import zone_named

LONGEST_REQUEST = 600  # A longer message is a text to work on, whatever it opens with.
LONGEST_ANSWER = 60


@dataclass(frozen=True)
class PlainRequest:
    intent: str
    language: str
    what: str = ""  # In the person's own spelling. Empty for "that one".
    when: When | None = None
    time_words: str = ""
    number: int | None = None  # In the last list, from 1
    is_sure: bool = True  # If not, it is conversation unless it fits something that the person has.
    is_delay: bool = False  # "By an hour", rather than "to an hour from now"
    points: bool = False  # It says "that one".
    needs_a_ring: bool = False  # It means something only just after a reminder has gone off: "10 more minutes".


def recognise(message: str, names: Sequence[str] = ()) -> PlainRequest | None:
    """Returns what a message asks for. `names` are the ones that the operator gave Emma."""
    if len(message) > LONGEST_REQUEST:
        return None
    seen = plain(message)
    for language in languages_of(seen):
        wording = wording_of(language)
        if wording.has("cue", seen):
            text = without_name(message, names)
            for entry, slots in wording.matches(outside_quotes(text)):
                if request := _filled(wording, entry, text, slots):
                    return request
    return None


def yes_or_no(message: str, names: Sequence[str] = ()) -> bool | None:
    seen = plain(without_name(message[: LONGEST_ANSWER + 1], names))
    if len(message) > LONGEST_ANSWER or "?" in seen:
        return None
    for wording in map(wording_of, languages_of(seen)):
        for answer, part in ((False, "no"), (True, "yes")):
            around = f"(?:<{part}>|<with_{part}>|<with_answer>|<sign>)*"
            if wording.search(f"^{around}<{part}>{around}$", seen):
                return None if wording.has("no_answer", seen) else answer
    return None


def time_in_answer(message: str) -> PlainRequest | None:
    """Reads a message that says only a time."""
    for wording in map(wording_of, languages_of(message) if len(message) <= LONGEST_ANSWER else ()):
        words = message[slice(*wording.inside(plain(message), "before_answer", "after_answer"))]
        if when := read_time(words, wording.language):
            return PlainRequest("move", wording.language, when=when, time_words=words)
    return None


def bare_answer(message: str) -> str:
    """Returns an answer without the polite words around it."""
    return _trimmed(wording_of(languages_of(message)[0]), message, "before_answer", "after_answer")


def number_in_answer(message: str) -> int | None:
    """Reads a message that only picks from a list."""
    wordings = map(wording_of, languages_of(message) if len(message) <= LONGEST_ANSWER else ())
    picked = (_number(each, message[slice(*each.inside(plain(message), "opening", "closing"))]) for each in wordings)
    return next(filter(None, picked), None)


def profile_in_answer(message: str) -> dict[str, str]:
    """Reads a message that names only a language, a place, or both."""
    for wording in map(wording_of, languages_of(message) if len(message) <= LONGEST_ANSWER else ()):
        named: dict[str, str] = {}
        for piece in re.split(r"[,、。]| and | og |で、?|和|และ| (?=[^ -~])", plain(message)):
            words = piece[slice(*wording.inside(piece, "before_place", "after_place"))]
            if words and yes_or_no(words) is None:
                language = language_named(words) if len(words) > 2 or not words.isascii() else None
                named |= {"language": language} if language else {"timezone": zone_named(words) or ""}
        if named and all(named.values()):
            return named
    return {}


def without_name(message: str, names: Sequence[str]) -> str:
    text = message.strip()
    called = next((name for name in names if plain(text).startswith(plain(name))), "")
    return text[len(called) :] if not re.match("[a-z]{2}", plain(text[len(called) - 1 :])) else text


def _filled(wording: Wording, entry: dict[str, Any], text: str, slots: Slots) -> PlainRequest | None:
    said = {name: text[start:end].strip() for name, (start, end) in slots.items()}
    request = PlainRequest(entry["intent"], wording.language, is_sure=entry.get("sure", True))
    request = replace(request, needs_a_ring=entry.get("rung", False))
    if request.intent == "remind":
        return _reminder(wording, entry, request, text, slots)
    if words := said.get("when"):
        if not (when := read_time(words, wording.language)):
            return None
        request = replace(request, when=when, time_words=words, is_delay=wording.has("delay", plain(text)))
    if request.intent in ("move", "snooze", "done", "cancel"):
        request = replace(request, is_sure=wording.has("about_a_reminder", plain(text)), points=bool(said.get("which")))
    what = _trimmed(wording, said.get("what") or said.get("which", ""), "nothing", "nothing")
    if not wording.allows(entry, outside_quotes(what)):
        return None
    if "which" in said and (number := _number(wording, what)):
        return replace(request, number=number)
    if wording.is_only("that_one", plain(what)):
        what = ""
    elif request.intent == "forget" and what and not telling_words(what, wording.language):
        return None  # "I was wrong, forget that" names no note.
    if ("what" in said and not what) or (request.intent == "move" and not request.when):
        return None
    is_cut_short = f"{what}." in text and wording.search("<abbreviation>$", plain(what))
    whole = with_last_signs(what, text) if request.intent == "remember" else what
    return replace(request, what=f"{what}." if is_cut_short and whole == what else whole)


def _reminder(
    wording: Wording, entry: dict[str, Any], request: PlainRequest, text: str, slots: Slots
) -> PlainRequest | None:
    said = {name: text[start:end] for name, (start, end) in slots.items()}
    before, after = said.get("when") or said.get("what", ""), said.get("more", "")
    if said.get("when", "").strip(" ,、") and not read_time(said["when"], wording.language):
        return None
    found = find_time(f"{before}{GAP}{after}", wording.language)
    pieces = [_trimmed(wording, piece, "before_subject", "after_subject") for piece in found.rest]
    pieces = [piece for piece in pieces if piece and not wording.is_only("that_one", plain(piece))]
    what = wording.joiner.join([*pieces[:-1], *(with_last_signs(last, text) for last in pieces[-1:])])
    if not wording.allows(entry, outside_quotes(what)):
        return None
    if found.when is None or not found.words:
        # With no time of its own, only the wording of a task shows that this is not "remind me of her name".
        if not (what and "task" in entry and wording.search(entry["task"], plain(text))):
            return None
    elif not (what or entry.get("sure", True)):
        return None
    when = found.when and minding_waking(found.when, text)
    return replace(request, what=what, when=when, time_words=found.words, is_sure=True)


def _trimmed(wording: Wording, words: str, opening: str, closing: str) -> str:
    return words[slice(*wording.inside(wording.whole_words_blotted(plain(words)), opening, closing))]


def _number(wording: Wording, words: str) -> int | None:
    found = wording.search("^<numbered>$", plain(words).strip())
    if not found:
        return None
    number = next(filter(None, found.groups()))
    return int(number) if number.isdigit() else wording.ordinals.get(number)

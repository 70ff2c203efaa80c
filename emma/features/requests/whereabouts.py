"""Reads a newcomer's answer about their city and language, when it comes in a whole sentence."""

import re

from emma.features.requests.recognising import profile_in_answer
from emma.features.requests.wording import Wording, wording_of
from emma.text.languages import languages_of, plain
from emma.text.zones import zones_in

LONGEST_SENTENCE = 120
CLAUSES = re.compile(r"[,.!;、。]| (?:and|but|og|men) |แต่| (?=[^ -~])")


def corrections(message: str, *, is_asked_for: bool) -> dict[str, str] | None:
    """Returns the fields that a message corrects: none if its place is unknown, and None if it is conversation.

    `is_asked_for` says that Emma has just asked for nothing but a place, so that any short answer is one.
    """
    if named := profile_in_answer(message):
        return named
    seen = plain(message).strip()
    if len(seen) > LONGEST_SENTENCE or "?" in seen:
        return None
    for wording in map(wording_of, languages_of(seen)):
        denial = wording.search("^<denial>", seen)
        rest = seen[denial.end() :] if denial else seen
        is_short = wording.search("^<like_a_place>$", rest[slice(*wording.inside(rest, "before_place", "after_place"))])
        if wording.has("living", rest) or (is_short and (denial or is_asked_for)):
            return _named_in(wording, rest)
        if (denial or is_asked_for) and (named := _named_in(wording, rest)):
            return named
    return None


def _named_in(wording: Wording, text: str) -> dict[str, str]:
    named, zones = dict[str, str](), set[str]()
    for clause in CLAUSES.split(text):
        if not wording.has("not_there", clause):
            named |= (fields := profile_in_answer(clause))
            zones |= {fields["timezone"]} if "timezone" in fields else set() if fields else zones_in(clause)
    if len(zones) > 1 or (not zones and wording.has("living", text)):
        return {}
    return named | {"timezone": zones.pop()} if zones else named

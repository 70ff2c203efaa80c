"""Naming the sources of a reply, for the models that forget to."""

import re
from collections.abc import Sequence
from functools import lru_cache

from emma.knowledge.library import Passage
from emma.search.terms import query_terms

IN_COMMON = 0.25  # Of the terms of the reply or the passage, whichever has fewer
AT_LEAST = 2
REACH = 4000  # Characters of a long reply or question that are compared
MARKUP = re.compile(r"[`\s]+")


def source_note(question: str, reply: str, passages: Sequence[Passage]) -> str:
    """Names what the reply draws on: each passage that gave it a fair share of words that the question lacked."""
    if not passages:
        return ""
    said = _terms(reply)
    sources: dict[str, None] = {}
    for passage in passages:
        known = _passage_terms(str(passage.text))
        common = said & known
        enough = max(IN_COMMON * min(len(said), len(known)), min(AT_LEAST, len(said)))
        if len(common) >= enough and str(passage.source) not in reply and common - _terms(question):
            sources[f"`{MARKUP.sub(' ', str(passage.source))}`"] = None
    return f"Source{'s' * (len(sources) > 1)}: {', '.join(sources)}" if sources else ""


def _terms(text: str) -> frozenset[int]:
    return frozenset(term for term, weight in query_terms(text[:REACH]).items() if weight == 1)


_passage_terms = lru_cache(maxsize=512)(_terms)

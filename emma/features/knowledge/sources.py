"""Names the sources of a reply, for the models that forget to."""

import re
from collections.abc import Sequence
from functools import lru_cache

from emma.features.knowledge.library import Passage
from emma.text.search.question import is_small_talk
from emma.text.search.terms import main_terms
from emma.text.translations import Translator

IN_COMMON = 0.6  # Of a sentence's terms
AT_LEAST = 3  # Terms, unless the whole reply has fewer
REACH = 4000  # Characters of a long reply or question that are compared
SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？]")
MARKUP = re.compile(r"[`\s]+")


def source_note(question: str, reply: str, passages: Sequence[Passage], say: Translator) -> str:
    """Names each passage that gave a sentence of the reply most of its words, and one that the question lacked."""
    unnamed = [passage for passage in passages if str(passage.source) not in reply]
    if not unnamed or is_small_talk(reply) or _is_for_a_program(reply):
        return ""
    sentences = [main_terms(sentence) for sentence in set(SENTENCE_END.split(reply[:REACH]))]
    fewest = min(AT_LEAST, sum(map(len, sentences)))

    def is_drawn_on(passage: Passage) -> bool:
        known = _passage_terms(str(passage.text))
        borrowed = [said & known for said in sentences if len(said & known) >= max(fewest, IN_COMMON * len(said))]
        return bool(borrowed and set().union(*borrowed) - main_terms(question[:REACH]))

    sources = dict.fromkeys(f"`{MARKUP.sub(' ', str(passage.source))}`" for passage in filter(is_drawn_on, unnamed))
    return say.counted("Source: {names}", "Sources: {names}", len(sources), names=", ".join(sources)) if sources else ""


def _is_for_a_program(reply: str) -> bool:
    """Returns whether a reply is nothing but JSON, XML or code, which a line after it would spoil."""
    reply = reply.strip()
    is_one_block = reply.startswith("```") and reply.endswith("```") and reply.count("```") == 2
    return is_one_block or reply[:1] + reply[-1:] in ("{}", "[]", "<>")


_passage_terms = lru_cache(maxsize=512)(main_terms)

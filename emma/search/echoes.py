"""Finding where a reply restates something, word for word or nearly, so that it can go when its source does."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from emma.search.terms import UNSPACED_LETTER, folded, query_terms, words_of
from emma.search.vocabulary import STOP_WORDS

REMOVED = "[removed]"
SENTENCE = re.compile(r"(?=\S)(?:[^\n.!?。！？]|[.!?](?=\S))+[.!?。！？]*")
SHARE = 2 / 3  # Of a source's terms
MOST_HINTS = 200


class Echoes:
    def __init__(self, sources: Iterable[str]) -> None:
        sentences = [sentence for source in sources for sentence in SENTENCE.findall(source)]
        self._facts = [_terms(sentence) for sentence in sentences]
        self._facts_with: dict[int, list[int]] = defaultdict(list)
        for number, terms in enumerate(self._facts):
            for term in terms:
                self._facts_with[term].append(number)
        # Most replies have not even the start of a word in common, which is far quicker to see than their terms.
        self._hints = {hint for sentence in sentences for word in words_of(sentence) for hint in _hints(word)}

    def removed_from(self, reply: str, question: str) -> str:
        """A sentence goes if it has most of a source's terms, or all of those that the question did not supply."""
        plain = folded(reply)
        if 0 < len(self._hints) <= MOST_HINTS and not any(hint in plain for hint in self._hints):
            return reply
        asked = _terms(question)

        def kept(sentence: re.Match[str]) -> str:
            said = _terms(sentence[0])
            for number, shared in Counter(n for term in said for n in self._facts_with.get(term, ())).items():
                news = self._facts[number] - asked
                if shared >= SHARE * len(self._facts[number]) or (news and news <= said):
                    return REMOVED
            return sentence[0]

        return SENTENCE.sub(kept, reply)


def _terms(text: str) -> set[int]:
    return {term for term, weight in query_terms(text).items() if weight == 1}


def _hints(word: str) -> list[str]:
    if UNSPACED_LETTER.match(word):
        return [word[at : at + 2] for at in range(max(1, len(word) - 1))]
    return [] if word in STOP_WORDS else [word[:4]]

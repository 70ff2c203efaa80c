"""Finds the sentences of a reply that restate a source, so that they can go when the source does."""

import re
import threading
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache, cached

from emma.base.responsiveness import paced
from emma.text.search.terms import main_terms, query_terms
from emma.text.search.vocabulary import STOP_WORDS

Name = TypeVar("Name", bound=Hashable)
Terms = frozenset[int]

REMOVED = "[removed]"
# A list's bullet or number is part of its sentence, but says nothing. An endless one is cut, to be paced.
SENTENCE = re.compile(r"(?=\S)(?:\d{1,3}[.)] +)?((?:[^\n.!?。！？]|[.!?](?=\S)){1,1000}+[.!?。！？]*)")
FULL_STATEMENT = 3  # Terms. Shorter sentences and lines of a source count together, as a list.
LONGEST_ASKED_ABOUT = 60  # Terms. A longer statement holds the words of most questions by chance.
SHORT_ANSWER = 3  # Sentences
NEWEST_WITH_A_TERM = 32  # Keeps the work linear. A common term leads only to recent statements, a rare one to all.
COMPARED_UNINDEXED = 128
PACED_FROM = 20_000  # Characters
CACHED_TERMS = 20_000
QUESTION_END = 10_000  # Of a longer question, this many characters count at each end.
SAYING_NOTHING = frozenset(query_terms(" ".join(STOP_WORDS))) | frozenset(query_terms("please tell know say"))


class _Statement(NamedTuple):
    terms: Terms
    is_list: bool


class Restatements(Generic[Name]):
    """Matches replies against named sources.

    `recorded` says that the model is known to have read the sources. Otherwise only a clear restatement counts.
    """

    def __init__(self, sources: Mapping[Name, str], *, recorded: bool) -> None:
        self._recorded = recorded
        self._by_term: dict[int, deque[tuple[Name, _Statement]]] = defaultdict(lambda: deque(maxlen=NEWEST_WITH_A_TERM))
        self._unindexed: list[tuple[Name, _Statement]] = []  # A turn has a few, and compares them all.
        for name, text in sources.items():
            self.add(name, text)

    def add(self, name: Name, text: str, commonplace: Terms = frozenset()) -> None:
        """Adds a source. A two-word statement of it is ignored if both words are `commonplace`."""
        for statement in _read_statements(text) if self._recorded else _statements(text, skip_short_questions=True):
            is_telling = len(statement.terms) >= FULL_STATEMENT or not statement.terms <= commonplace
            if is_telling and len(statement.terms) >= (1 if self._recorded else 2):
                self._unindexed.append((name, statement))

    def sources_in(self, reply: str, question: str) -> set[Name]:
        """Returns the names of the sources that a reply restates."""
        return {name for name, _ in self._restated(_sentences(reply), question)}

    def removed_from(self, reply: str, question: str) -> str:
        """Returns the reply with `[removed]` for each sentence that restates a source."""
        sentences = _sentences(reply)
        doomed = {sentences[number].start() for _, number in self._restated(sentences, question)}
        return SENTENCE.sub(lambda found: REMOVED if found.start() in doomed else found[0], reply) if doomed else reply

    def _restated(self, sentences: list[re.Match[str]], question: str) -> Iterator[tuple[Name, int]]:
        if len(question) > 2 * QUESTION_END:
            question = f"{question[:QUESTION_END]} {question[-QUESTION_END:]}"
        said, asked = [content_terms(sentence[1]) for sentence in paced(sentences)], content_terms(question)
        everything = asked.union(*said)
        where: dict[int, list[int]] = {}  # Filled on first need, which most replies never have
        unfound: dict[Name, dict[int, set[int]]] = {}  # The same, less what a source is known to be restated in
        done: dict[Name, set[int]] = {}
        for name, statement in self._candidates(everything):
            terms = statement.terms
            is_asked_about = self._recorded and _asks_about(asked, terms)
            if not is_asked_about and 3 * len(terms & everything) < 2 * len(terms):
                continue
            news, where = terms - asked, where or _sentences_by_term(said)
            left, known = unfound.setdefault(name, {}), done.setdefault(name, set())
            left |= {term: set(where.get(term, ())) - known for term in terms if term not in left}
            near = set[int]().union(*map(left.__getitem__, terms))
            found = {number for number in near if self._repeats(said[number], terms, news)}
            if is_asked_about or (statement.is_list and terms <= everything):
                found.update(number for number in near if said[number] & news)
            if statement.is_list and all(term in where for term in terms):
                found.update(number for number in near if said[number] <= terms)
            if is_asked_about and news and not found and len(said) <= SHORT_ANSWER:
                found = set(range(len(said)))  # It answers in words of its own.
            yield from ((name, number) for number in found)
            for number in found if len(said) > SHORT_ANSWER else ():  # Or a long list would be compared line by line.
                known.add(number)
                for term in filter(left.__contains__, said[number]):
                    left[term] -= {number}

    def _candidates(self, terms: Terms) -> Iterable[tuple[Name, _Statement]]:
        """Returns the statements that may share one of these terms."""
        if not self._by_term and len(self._unindexed) <= COMPARED_UNINDEXED:
            return [entry for entry in self._unindexed if not terms.isdisjoint(entry[1].terms)]
        for entry in self._unindexed:
            for term in entry[1].terms:
                self._by_term[term].append(entry)
        self._unindexed.clear()
        return {entry for term in terms & self._by_term.keys() for entry in self._by_term[term]}

    def _repeats(self, sentence: Terms, statement: Terms, news: Terms) -> bool:
        """Returns whether one sentence repeats a statement.

        `news` is the part of it that the question did not supply.
        """
        shared, size = len(sentence & statement), len(statement)
        says_little_else = 2 * shared > len(sentence)
        if not news & sentence:
            return says_little_else and 4 * shared >= 3 * size
        completes_the_question = news <= sentence and 3 * len(news) <= size
        return (
            completes_the_question
            or 4 * shared >= 3 * size
            or (self._recorded and says_little_else and 3 * shared >= 2 * size)
        )


def _sentences(reply: str) -> list[re.Match[str]]:
    found = SENTENCE.finditer(reply)
    return list(paced(found) if len(reply) > PACED_FROM else found)


def content_terms(text: str) -> Terms:
    return main_terms(text) - SAYING_NOTHING


def _sentences_by_term(said: list[Terms]) -> dict[int, list[int]]:
    where = defaultdict(list)
    for number, terms in enumerate(said):
        for term in terms:
            where[term].append(number)
    return where


def _asks_about(question: Terms, statement: Terms) -> bool:
    return 0 < 2 * len(question) <= 3 * len(question & statement) and len(statement) <= LONGEST_ASKED_ABOUT


def _size(statements: list[_Statement]) -> int:
    return 1 + sum(len(statement.terms) for statement in statements)


@cached(LRUCache(CACHED_TERMS, _size), hash, threading.Lock())
def _read_statements(text: str) -> list[_Statement]:
    """Returns a note's statements. Turn after turn recalls the same notes, so they are kept, as hashes alone."""
    return list(_statements(text, skip_short_questions=False))


def _statements(text: str, *, skip_short_questions: bool) -> Iterator[_Statement]:
    fragments = []
    for sentence in SENTENCE.findall(text):
        terms = content_terms(sentence)
        if skip_short_questions and sentence.endswith(("?", "？")) and len(terms) <= FULL_STATEMENT:
            continue
        if len(terms) >= FULL_STATEMENT:
            yield _Statement(terms, is_list=False)
        elif terms:
            fragments.append(terms)
    if fragments:
        yield _Statement(frozenset().union(*fragments), is_list=len(fragments) > 1)

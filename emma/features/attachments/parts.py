"""Cuts documents into parts, and chooses those that a question brings."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from emma.features.knowledge.passages import PASSAGE_BYTES, passages_of
from emma.text.search.index import best_of
from emma.text.search.question import BY_WORDS_ALONE, word_bonuses
from emma.text.search.terms import main_terms, words_of
from emma.text.search.unindexed import evenly, word_scores
from emma.text.search.vocabulary import STOP_WORDS

MOST_RELEVANT = 12
NEAR_THE_BEST_WORDS = 0.4  # A share of the best score
CLEAR_BY_WORDS = 2  # The score of two rare words
NEAR_THE_BEST_MEANING, BY_CHANCE = 0.15, 0.12
CLEAR, MOST_IF_UNCLEAR = 0.3, 3
SHARE_FOR_THE_RELEVANT = 0.75  # Of the room, when some is kept for a view of the whole
WRAPPING_BYTES = 80
LONG_MESSAGE = 200

# Words that point at a document, or ask about all of it, rather than name anything in it
THE_WHOLE = re.compile(
    r"\b(?:summar\w+|overview|highlights|outline|recap|gist|tl;?dr|(?:main|key) (?:points|takeaways|ideas)"
    r"|documents?|files?|pdf|attach\w+|oppsummer\w*|sammendrag\w*|hovedpunkt\w*|dokument\w*|filen|vedlegg\w*)\b"
    r"|要約|まとめ|概要|要点|文書|書類|資料|ファイル|添付|摘要|總結|总结|重點|文件|檔案|附件|สรุป|เอกสาร|ไฟล์",
    re.IGNORECASE,
)
ASKING = re.compile(
    r"\b(?:about|please|give|write|make|short|brief(?:ly)?|whole|read|says?|kort)\b|[ぁ-ゖ]|内容|教|下|願|簡単"
    r"|[請幫我這份個一的內容帮这个请]|ช่วย|นี้|ให้|หน่อย|ด้วย|ครับ|ค่ะ|คะ",
    re.IGNORECASE,
)


class Part(NamedTuple):
    document: int  # Its position among those that were cut
    number: int  # From 1, within the document
    text: str


def cut_and_scored(documents: Sequence[str], words: str) -> tuple[list[Part], dict[int, float]]:
    """Returns all the parts in order, and the word scores of those that match, by position. Run it in the worker."""
    parts = [
        Part(position, number, text)
        for position, document in enumerate(documents)
        for number, text in enumerate(passages_of(document, PASSAGE_BYTES), 1)
    ]
    return parts, word_scores([part.text for part in parts], THE_WHOLE.sub(" ", words))


def names_no_topic(words: str) -> bool:
    """Returns whether a message is such as "summarise this" or "what is it about?"."""
    return len(words) < LONG_MESSAGE and set(words_of(_topic(words))) <= STOP_WORDS


def asked_for_whole(words: str) -> frozenset[int]:
    """Returns the terms that name a document in a message such as "summarise the handbook", and otherwise none."""
    is_such = len(words) < LONG_MESSAGE and THE_WHOLE.search(words) and not names_no_topic(words)
    return main_terms(_topic(words)) if is_such else frozenset()


def _topic(words: str) -> str:
    return ASKING.sub(" ", THE_WHOLE.sub(" ", words))


def relevant(scores: dict[int, float], similarities: Mapping[int, float], least: float) -> list[int]:
    """Returns the positions of the parts that bear on a question, best first. `least` is the relevance they need."""
    by_words = best_of(scores, MOST_RELEVANT)
    if not similarities:
        return [at for at in by_words if scores[at] >= NEAR_THE_BEST_WORDS * scores[by_words[0]]]
    bonuses = word_bonuses(scores, by_words)
    relevance = {at: similarities.get(at, BY_WORDS_ALONE) + bonuses.get(at, 0) for at in {*similarities, *bonuses}}
    best = best_of(relevance, MOST_RELEVANT)
    enough = max(least, BY_CHANCE, relevance[best[0]] - NEAR_THE_BEST_MEANING)
    # When even the best is weak, the question may be about the whole, in words that are not listed here.
    chosen = [at for at in best if relevance[at] >= enough][: None if relevance[best[0]] >= CLEAR else MOST_IF_UNCLEAR]
    # A vector says little of a number, a code or one line in a long part, so a clear match by words comes second.
    clear = [at for at in by_words[:1] if relevance[at] >= least or scores[at] >= CLEAR_BY_WORDS or not least]
    return list(dict.fromkeys([*chosen[:1], *clear, *chosen]))


def within(room: int, parts: Sequence[Part], best: Sequence[int], spread_over: Collection[int]) -> list[Part]:
    """Returns, in order, the best parts that fit so many bytes, and with what is left an even spread of documents."""
    sizes, chosen = [len(part.text.encode()) + WRAPPING_BYTES for part in parts], set[int]()
    left = room * SHARE_FOR_THE_RELEVANT if spread_over else room
    for at in best:
        if (left := left - sizes[at]) < 0 and chosen:
            break
        chosen.add(at)
    rest = [[at for at, part in enumerate(parts) if part.document == document] for document in spread_over]

    def with_spread(count: int) -> set[int]:
        # Each document has its turn, so that a short one is not lost beside a long one.
        shares = (count // len(rest) + (turn < count % len(rest)) for turn in range(len(rest)))
        return chosen | {own[at] for own, share in zip(rest, shares, strict=True) for at in evenly(len(own), share)}

    fitting, too_many = 0, len(rest) * max(map(len, rest), default=0) + 1
    while too_many - fitting > 1:
        count = (fitting + too_many) // 2
        fits = sum(sizes[at] for at in with_spread(count)) <= room
        fitting, too_many = (count, too_many) if fits else (fitting, count)
    return [parts[at] for at in sorted(with_spread(fitting))]

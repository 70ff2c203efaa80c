"""What a search looks for."""

import re
from typing import TYPE_CHECKING, NamedTuple, Self

from emma.text.search.terms import words_of
from emma.text.search.vocabulary import SMALL_TALK, STOP_WORDS

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

SHORT = 100  # Characters
FOLLOW_UP_WORDS = 1  # A message with so few telling words leans on the one before it.
# Shared words add to a similarity: a tenth for a match of one rare word, and at most twice that.
RARE_WORD_SCORE, RARE_WORD_BONUS = 6, 0.1
BY_WORDS_ALONE = 0.3  # The similarity that is assumed for a match that has no vector yet

MOST_QUESTIONS, LONGEST_WITH_SEVERAL = 4, 400  # A longer message is mostly a paste.
ASKS = "who|whose|whom|what|where|when|which|why|how|hvem|hva|hvor|hvordan|hvorfor|når|hvilken|hvilket|hvilke"
ASKS_WHETHER = "is|are|do|does|did|can|could|should|will|er|har|kan|skal|må"
NEXT_QUESTION = re.compile(
    rf"(?<=[?？])(?!\w*=)|(?:[,;] (?:and |og )?| (?:and|og|&) )(?:also )?(?=(?:{ASKS})\b)"
    rf"|, (?:and|og) (?=(?:{ASKS_WHETHER})\b)"
    r"|(?<=ですか|ますか)[。、]|、(?:それと|それから|あと|そして)|(?<=どこで)、|(?<=[哪裡里誰谁少候嗎吗])[，,]|，(?:還有|还有|另外)"
    r"| (?=แล้ว|และ)",
    re.IGNORECASE,
)


class Question(NamedTuple):
    words: str
    meaning: "Meaning | None" = None

    @classmethod
    def in_conversation(cls, said: str, before: str, meaning: "Meaning | None") -> Self:
        """Returns what a message asks: a follow-up with the message before it, and small talk nothing."""
        if is_small_talk(said):
            return cls("")
        if meaning:
            follows = meaning.is_follow_up
        else:
            follows = len(said) < SHORT and len(set(words_of(said)) - STOP_WORDS) <= FOLLOW_UP_WORDS and said.isascii()
        return cls(f"{before}\n{said}" if follows and before else said, meaning)


NO_QUESTION = Question("")


def questions_in(said: str) -> list[str]:
    """Returns the separate questions of a message such as "where is X, and who handles Y?", or none if it has one."""
    if len(said) > LONGEST_WITH_SEVERAL:
        return []
    pieces = (piece.strip() for piece in NEXT_QUESTION.split(said))
    questions = [piece for piece in pieces if not set(words_of(piece)) - STOP_WORDS <= SMALL_TALK]
    return questions[:MOST_QUESTIONS] if len(questions) > 1 else []


def is_small_talk(said: str) -> bool:
    if len(said) >= SHORT:
        return False
    telling = set(words_of(said)) - STOP_WORDS
    return telling <= SMALL_TALK and (bool(telling) or not said.rstrip().endswith("?"))


def word_bonuses(scores: dict[int, float], ids: list[int]) -> dict[int, float]:
    """Returns what their word scores add to some texts' similarities. `ids` are the best by words, in order."""
    unit = max(RARE_WORD_SCORE, scores[ids[0]] / 2) if ids else 1
    return {id: RARE_WORD_BONUS * scores[id] / unit for id in ids}

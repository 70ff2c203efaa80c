"""Made-up text for the benchmarks."""

import random
import string
from itertools import accumulate

VOCABULARY, WORDS_A_PARAGRAPH = 30_000, 60


class Prose:
    """Made-up words, as unevenly frequent as those of a language."""

    def __init__(self) -> None:
        self._rng = rng = random.Random(1)
        self._words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(VOCABULARY)]
        self._weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def sentence(self, words: int) -> str:
        return " ".join(self._rng.choices(self._words, cum_weights=self._weights, k=words)) + "."

    def document(self, size: int) -> str:
        return "\n\n".join(self.sentence(WORDS_A_PARAGRAPH) for _ in range(size // (WORDS_A_PARAGRAPH * 6)))[:size]

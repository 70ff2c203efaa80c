"""The arithmetic of search by meaning."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin after each of these small products.

import numpy as np

from emma.text.search.question import BY_WORDS_ALONE
from emma.text.search.vectors import code_of

KINDS = ("personal", "follow_up", "small_talk", "general")
RIDGE = 0.5
BLOCKS_AT_ONCE = 32  # So many stay in the processor's cache, and need no fresh memory.

# Similarities are cosines once the model's centre is taken out, so unrelated texts are near 0 with any model.
# What the best text has to reach. It rises the more a message looks like small talk or general knowledge.
LOWEST_BAR, HIGHEST_BAR, IMPERSONAL_FROM, IMPERSONAL_SLOPE = 0.18, 0.5, 0.43, 0.6
# Once something is relevant, the right text is often a weaker match. That holds less the higher the bar, and not at all
# from this one up.
STRICT_BAR = 0.55
IS_IMPERSONAL = 0.75
IS_SMALL_TALK, BAR_FOR_SMALL_TALK = 0.6, 0.7
# A message is read alone, and together with the one before it. The less likely reading counts for less.
IS_FOLLOW_UP, OTHER_READING = 0.3, 0.08
# Unless it is surely a follow-up, the earlier subject's texts score no higher than its own, or than this.
SURELY_FOLLOWS, EARLIER_SUBJECT = 0.5, 0.36
# A text with many close neighbours is near to most questions, so it is moved down, as in cross-domain similarity
# local scaling (Conneau et al., 2018). A run of near twins then crowds nothing out.
NEIGHBOURS, CROWDED_FROM, CROWD_PENALTY, MOST_PENALTY = 5, 0.25, 0.5, 0.25


class VectorSpace:
    """One model's vectors, centred on what all its texts have in common."""

    def __init__(self, name: str, examples: Mapping[str, Sequence[bytes]]) -> None:
        self._name = name
        self._centre = _unit(_matrix([v for kind in examples.values() for v in kind], np.float32)).mean(axis=0)
        known = self._centred([vector for kind in KINDS for vector in examples[kind]])
        kinds = np.repeat(np.eye(len(KINDS)), [len(examples[kind]) for kind in KINDS], axis=0)
        self._usual_kinds = kinds.mean(axis=0)
        regularised = known @ known.T + RIDGE * np.eye(len(known))
        self._kind_weights = known.T @ np.linalg.solve(regularised, kinds - self._usual_kinds)

    def fits(self, vector: bytes) -> bool:
        return len(vector) == int(self._centre.nbytes)

    def stored(self, vectors: Sequence[bytes]) -> list[bytes]:
        """Returns a model's vectors at one byte for each number."""
        return _quantized(self._centred(vectors))

    def meaning(self, question: bytes, before: bytes | None = None) -> "Meaning":
        """Takes the vectors of a question and of the message before it."""
        readings = self._centred([question, before] if before else [question])
        if before:
            readings[1:] = _unit(readings.sum(axis=0, keepdims=True))
        _, follow_up, small_talk, general = (readings[0] @ self._kind_weights + self._usual_kinds).tolist()
        follows = len(readings) > 1 and follow_up > IS_FOLLOW_UP
        doubts = np.array([OTHER_READING * follows, OTHER_READING * (not follows)], np.float32)[: len(readings)]
        bar = min(HIGHEST_BAR, LOWEST_BAR + IMPERSONAL_SLOPE * max(0, small_talk + general - IMPERSONAL_FROM))
        bar = BAR_FOR_SMALL_TALK if small_talk > IS_SMALL_TALK else bar
        if small_talk + general > IS_IMPERSONAL:  # Thanks for an answer must not bring its notes again.
            readings, doubts, follows = readings[:1], doubts[:1] * 0, False
        return Meaning(
            self._name, _quantized(readings[:1])[0], follows, bar, readings, doubts, follow_up > SURELY_FOLLOWS
        )

    def _centred(self, vectors: Sequence[bytes]) -> np.ndarray:
        return _unit(_unit(_matrix(vectors, np.float32)) - self._centre)


@dataclass(frozen=True, slots=True)
class Meaning:
    """What a question is about."""

    model: str
    vector: bytes  # Of its own words, as it would be stored
    is_follow_up: bool
    floor: float  # Unless the best text is this similar, nothing is relevant.
    _readings: np.ndarray
    _doubts: np.ndarray
    _surely_follows: bool

    @property
    def by_words_alone(self) -> float:
        """The similarity that is assumed for a match with no vector yet. It is enough to be given."""
        return max(BY_WORDS_ALONE, self.floor)

    def least_relevance(self, best: float, near_the_best: float) -> float:
        """Returns what a text has to score to be given, when the best scores `best`."""
        if best < self.floor:
            return self.floor
        return max(min(self.floor, 2 * self.floor - STRICT_BAR), best - near_the_best)

    def similarities(self, vectors: Sequence[bytes]) -> list[float]:
        similarities: list[float] = self._similarities(_stored(vectors)).tolist() if vectors else []
        return similarities

    def ranked(self, vectors: Mapping[int, bytes], bonuses: Mapping[int, float], most: int) -> dict[int, float]:
        """Scores texts by similarity plus a bonus, such as for shared words, and returns the `most` best in order."""
        if not vectors:
            return {}
        ids, matrix = np.fromiter(vectors, np.int64), _stored(list(vectors.values()))
        scores = self._similarities(matrix) + np.fromiter(map(bonuses.get, vectors, repeat(0)), np.float32)
        order = np.lexsort((-ids, -scores))[: max(1, min(most, np.count_nonzero(scores > 0)))]
        scores = scores[order]
        scores[1:] -= _crowding(matrix[order])[1:]  # The very best is spared, so that a crowd can still be the answer.
        again = np.argsort(-scores, kind="stable")
        return dict(zip(ids[order][again].tolist(), scores[again].tolist(), strict=True))

    def nearest(self, blocks: Iterable[tuple[bytes, bytes]], count: int) -> list[int]:
        """Takes blocks of ids with their codes, and returns the ids whose codes differ least from the question's."""
        blocks = iter(blocks)
        first = list(islice(blocks, BLOCKS_AT_ONCE))
        numbers = np.frombuffer(b"".join([ids for ids, _ in first]), "<u4")
        if len(numbers) > count or len(first) == BLOCKS_AT_ONCE:
            own = np.frombuffer(code_of(_quantized(self._readings.sum(axis=0, keepdims=True))[0]), np.uint64)
            batches = chain([first], iter(lambda: list(islice(blocks, BLOCKS_AT_ONCE)), []))
            numbers, distances = map(np.concatenate, zip(*(_distances(own, each) for each in batches), strict=True))
            numbers = numbers[np.argpartition(distances, min(count, len(numbers) - 1))[:count]]
        found: list[int] = numbers.tolist()
        return found

    def _similarities(self, matrix: np.ndarray) -> np.ndarray:
        each = matrix @ self._readings.T - self._doubts
        if len(self._readings) > 1 and not self._surely_follows:
            own, with_before = each.max(axis=0)
            each[:, 1] -= max(0, with_before - max(own, EARLIER_SUBJECT, self.floor))
        best: np.ndarray = each.max(axis=1)
        return best


def _distances(own: np.ndarray, blocks: Sequence[tuple[bytes, bytes]]) -> tuple[np.ndarray, np.ndarray]:
    """Returns some blocks' ids, and by how many bits each one's code differs from `own`."""
    ids, codes = (b"".join(column) for column in zip(*blocks, strict=True))
    words = np.frombuffer(codes, np.uint64).reshape(-1, len(own))
    distances = np.zeros(len(words), np.uint16)
    for column, word in enumerate(own):
        distances += np.bitwise_count(words[:, column] ^ word)
    return np.frombuffer(ids, "<u4"), distances


def _crowding(matrix: np.ndarray) -> np.ndarray:
    """Returns how far each text is moved down for the others that are like it."""
    nearest = np.sort(matrix @ matrix.T)[:, -NEIGHBOURS - 1 : -1]
    penalties: np.ndarray = CROWD_PENALTY * (nearest.sum(axis=1) / NEIGHBOURS - CROWDED_FROM)
    return penalties.clip(0, MOST_PENALTY)


def _matrix(vectors: Sequence[bytes], number: type) -> np.ndarray:
    return np.frombuffer(b"".join(vectors), number).reshape(len(vectors), -1)


def _stored(vectors: Sequence[bytes]) -> np.ndarray:
    return _unit(_matrix(vectors, np.int8).astype(np.float32))


def _unit(matrix: np.ndarray) -> np.ndarray:
    unit: np.ndarray = matrix * (1 / (np.sqrt(np.vecdot(matrix, matrix)) + np.float32(1e-9)))[:, None]
    return unit


def _quantized(matrix: np.ndarray) -> list[bytes]:
    scaled = np.rint(matrix * (127 / (np.abs(matrix).max(axis=1, keepdims=True) + 1e-9)))
    return [row.tobytes() for row in scaled.astype(np.int8)]

"""Runs the embedded model. It is imported in a worker process alone."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from sentencepiece import SentencePieceProcessor

GRAPH, TOKENS, POSITIONS, TOKENIZER = "encoder.onnx", "tokens.npy", "positions.npy", "sentencepiece.bpe.model"
START, END, UNKNOWN = 0, 2, 3  # XLM-RoBERTa's ids. Its other ids are SentencePiece's plus one.


class Encoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More threads would finish a short text no sooner, and spin meanwhile.
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / TOKENIZER))
        self._tokens = np.load(folder / TOKENS, mmap_mode="r")
        self._positions = np.load(folder / POSITIONS)

    def encode(self, text: str, most_tokens: int) -> bytes:
        """Returns a text's vector. Each text is run alone, so its vector owes nothing to anyone else's."""
        ids = [START, *(piece + 1 if piece else UNKNOWN for piece in self._tokenizer.encode(text)[:most_tokens]), END]
        (vector,) = self._session.run(None, {"tokens": (self._tokens[ids] + self._positions[: len(ids)])[None]})
        return bytes(vector)


encoder_in = cache(Encoder)


def encode(folder: Path, texts: Sequence[str], most_tokens: int) -> list[bytes]:
    return [encoder_in(folder).encode(text, most_tokens) for text in texts]

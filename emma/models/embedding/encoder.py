"""Runs the embedded model. It is imported in a worker process alone."""

import os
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
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # The fused operator is three times slower than its parts.
        )
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / TOKENIZER))
        # Read row by row, since a mapped file would end up resident for the most part.
        self._tokens, self._first_row = os.open(folder / TOKENS, os.O_RDONLY), np.load(folder / TOKENS, "r").offset
        self._positions = np.load(folder / POSITIONS)

    def encode(self, text: str, most_tokens: int) -> bytes:
        """Returns a text's vector. Each text is run alone, so its vector owes nothing to anyone else's."""
        ids = [START, *(piece + 1 if piece else UNKNOWN for piece in self._tokenizer.encode(text)[:most_tokens]), END]
        size = self._positions.shape[1] * np.dtype(np.float16).itemsize
        rows = b"".join([os.pread(self._tokens, size, self._first_row + id * size) for id in ids])
        tokens = np.frombuffer(rows, np.float16).reshape(1, len(ids), -1) + self._positions[: len(ids)]
        (vector,) = self._session.run(None, {"tokens": tokens})
        return bytes(vector)

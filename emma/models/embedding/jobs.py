"""The embedded model's jobs. The daemon never loads their libraries, and their process none of the daemon's."""

import os
from collections.abc import Sequence
from pathlib import Path


def convert(source: Path, target: Path) -> None:
    from emma.models.embedding import conversion

    conversion.convert(source, target)


def encode(folder: Path, texts: Sequence[str], most_tokens: int) -> list[bytes]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from emma.models.embedding.encoder import encoder_in

    return [encoder_in(folder).encode(text, most_tokens) for text in texts]

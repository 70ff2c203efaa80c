"""The embedded model's jobs. The daemon never loads their libraries, and their process none of the daemon's."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emma.models.embedding.encoder import Encoder


def convert(source: Path, target: Path) -> None:
    from emma.models.embedding import conversion

    conversion.convert(source, target)


def encode(folder: str, texts: Sequence[str], most_tokens: int) -> list[bytes]:
    return [_encoder_in(folder).encode(text, most_tokens) for text in texts]


@cache
def _encoder_in(folder: str) -> "Encoder":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from emma.models.embedding.encoder import Encoder

    return Encoder(Path(folder))

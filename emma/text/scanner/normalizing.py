"""Unicode normalization in linear time."""

import re
import unicodedata
from itertools import pairwise
from typing import Literal

# Any long run of combining marks matches. No writing piles up so many, and among other signs a cut changes no word.
_MANY_MARKS = re.compile(r"[^\0-\u02ff][\W\uff9e\uff9f]{31}")


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Normalizes a text. `unicodedata.normalize` alone takes quadratic time to sort a run of combining marks."""
    if text.isascii():
        return text
    cuts = [0, *(run.end() for run in _MANY_MARKS.finditer(text)), len(text)]
    return "".join([unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts)])

"""What the fuzzers need to know of a parser."""

import ast
import re
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

EMMA = Path(__file__).resolve().parents[3] / "emma"
CUT = "\x01"  # Where an input is split into the pieces of a stream
COUNTER = "§"  # In a part that is repeated, it stands for the number of the repeat.
SIGNS = [*string.punctuation, *" \n\t\raA01é語ก。\u0301\u200b", f"w{COUNTER} "]


class Target(NamedTuple):
    parse: Callable[[str], object]  # It raises only if something is wrong.
    parts: Sequence[str]  # Pieces to build inputs from
    check: Callable[[str], object] | None = None  # Asserts what must hold. Its own cost is not counted.
    frames: Sequence[tuple[str, str]] = [("", "")]  # What may stand before and after an input
    length: int = 64_000  # Of the longest input that is timed


def literals_in(*patterns: str) -> list[str]:
    """Returns the signs, and the short strings and patterns' words in some of Emma's files: what a parser looks for."""
    found = set()
    for path in (path for pattern in patterns for path in EMMA.glob(pattern)):
        if path.suffix == ".py":
            nodes = list(ast.walk(ast.parse(path.read_text())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            values = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
            texts = [value for value in values if isinstance(value, str)]
        else:
            texts = [line for line in path.read_text().splitlines() if not line.startswith("#")]
        for text in texts:
            is_sentence = text.count(" ") > 3 and "|" not in text and path.suffix == ".py"
            found.update([text] if len(text) <= 20 else [] if is_sentence else re.findall(r"(?<!\\)[\w ]{2,20}", text))
    return [*SIGNS, *sorted(text for text in found if text and not re.search("[\ud800-\udfff]", text))]


def pieces_of(text: str, length: int = 5) -> list[str]:
    """Splits a text as a model's tokens would."""
    return [text[at : at + length] for at in range(0, len(text), length)]

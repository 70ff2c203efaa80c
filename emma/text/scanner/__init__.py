"""One scanner for secrets and personal data, used for prompts, replies, knowledge, labels and logs."""

from emma.text.scanner.names import Names
from emma.text.scanner.placeholders import Placeholders
from emma.text.scanner.sanitized import SanitizedText, sanitize
from emma.text.scanner.scanner import Scanner, label_for
from emma.text.scanner.spans import EVERYTHING, IDENTIFIERS, SECRETS, Kind, Span, mask, merged
from emma.text.scanner.stream import TextStream

__all__ = [
    "EVERYTHING",
    "IDENTIFIERS",
    "SECRETS",
    "Kind",
    "Names",
    "Placeholders",
    "SanitizedText",
    "Scanner",
    "Span",
    "TextStream",
    "label_for",
    "mask",
    "merged",
    "sanitize",
]

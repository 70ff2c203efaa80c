"""One scanner for secrets and personal data, used for prompts, replies, knowledge, labels and logs."""

from emma.sanitizer.names import Names
from emma.sanitizer.placeholders import Placeholders
from emma.sanitizer.sanitized import SanitizedText, sanitize
from emma.sanitizer.scanner import Scanner, label_for
from emma.sanitizer.spans import EVERYTHING, IDENTIFIERS, SECRETS, Kind, Span, mask, merged
from emma.sanitizer.stream import TextStream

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

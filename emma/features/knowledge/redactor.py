"""The first stage of the chain, and the only one that sees a document as it came."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from emma.text.scanner import Names, SanitizedText, Scanner, Span, mask, sanitize
from emma.text.scanner.normalizing import normalized

MAX_FINDINGS = 200  # Whose places are kept. All are counted.
CONTEXT = 40
SPACING = re.compile(r"[\s()-]")


@dataclass(frozen=True)
class Redacted:
    text: str  # What may be stored and published
    for_model: SanitizedText  # Without the allowed findings either
    counts: dict[str, int]
    findings: list[dict[str, Any]]


@dataclass(frozen=True)
class Redactor:
    scanner: Scanner
    allowed: frozenset[str] = frozenset()  # Each from `allowance_key`
    names: Names | None = None

    def __contains__(self, value: object) -> bool:
        """Returns whether a finding is allowed."""
        return allowance_key(str(value)) in self.allowed

    def redact(self, text: str) -> Redacted:
        for_model, spans = sanitize(self.scanner, text, self.names)
        kept = for_model
        if self.allowed and any(text[span.start : span.end] in self for span in spans):
            kept, spans = sanitize(self.scanner, text, self.names, allowed=self)
        counts = Counter(str(span.kind) for span in spans)
        return Redacted(str(kept), for_model, dict(counts.most_common()), _findings(text, str(kept), spans))


def allowance_key(value: str) -> str:
    """Returns a key that is the same for a number however it is spaced, and for an address however it is cased."""
    plain = normalized("NFKC", value).casefold().strip()
    return plain if "@" in plain else SPACING.sub("", plain)


def _findings(text: str, redacted: str, spans: Sequence[Span]) -> list[dict[str, Any]]:
    """Returns the type and line of each finding, with the redacted text around it."""
    findings, line, passed, shift = [], 1, 0, 0
    for span in spans[:MAX_FINDINGS]:
        line, passed = line + text.count("\n", passed, span.start), span.start
        length = len(mask(text[span.start : span.end], [Span(0, span.end - span.start, span.kind)]))
        start = span.start + shift
        before = redacted[max(0, start - CONTEXT) : start].rpartition("\n")[2]
        rest = redacted[start : start + length + CONTEXT].partition("\n")[0]
        findings.append({"type": str(span.kind), "line": line, "context": (before + rest).strip()})
        shift += length - (span.end - span.start)
    return findings

"""The first stage of the chain, and the only one that sees a document as it came."""

from collections import Counter
from dataclasses import dataclass

from emma.features.knowledge.findings import Finding, allowance_key, findings_of
from emma.text.scanner import Names, SanitizedText, Scanner, sanitize


@dataclass(frozen=True)
class Redacted:
    text: str  # What may be stored and published
    for_model: SanitizedText  # Without the allowed findings either
    counts: dict[str, int]
    findings: list[Finding]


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
        return Redacted(str(kept), for_model, dict(counts.most_common()), findings_of(text, str(kept), spans))

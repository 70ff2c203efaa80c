"""The only form in which shared knowledge enters a prompt."""

from collections.abc import Container
from dataclasses import InitVar, dataclass

from emma.text.scanner.names import Names
from emma.text.scanner.scanner import Scanner
from emma.text.scanner.spans import Kind, Span, mask, merged

_SEAL = object()


@dataclass(frozen=True, slots=True)
class SanitizedText:
    """Text that has been through the scanner.

    It is not a `str`, so that the type checker refuses raw text where this is asked for.
    """

    text: str
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("SanitizedText comes from sanitize() or from the knowledge store.")

    def __str__(self) -> str:
        return self.text

    @classmethod
    def from_knowledge_store(cls, text: str) -> "SanitizedText":
        """Wraps text that was sanitized before it was stored."""
        return cls(text, _SEAL)


def sanitize(
    scanner: Scanner, text: str, names: Names | None = None, allowed: Container[str] = ()
) -> tuple[SanitizedText, list[Span]]:
    """Returns the masked text, and what was masked in the original. `allowed` values stay, unless they are secrets."""
    found = [*scanner.scan(text), *(names.find(text) if names else ())]
    spans = merged(span for span in found if span.kind is Kind.SECRET or text[span.start : span.end] not in allowed)
    return SanitizedText(mask(text, spans), _SEAL), spans

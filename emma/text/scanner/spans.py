"""What a scan finds, and how it is masked."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    """What a finding is. Where findings overlap, the kind listed first names them."""

    SECRET = "SECRET"
    IBAN = "IBAN"
    NATIONAL_ID = "NATIONAL_ID"
    SSN = "SSN"
    CARD = "CARD"
    ACCOUNT = "ACCOUNT"
    EMAIL = "EMAIL"
    IP = "IP"
    PHONE = "PHONE"
    PERSON = "PERSON"


SECRETS = frozenset({Kind.SECRET})
IDENTIFIERS = frozenset({Kind.NATIONAL_ID, Kind.SSN, Kind.CARD, Kind.IBAN, Kind.ACCOUNT})
EVERYTHING = frozenset(Kind)


class Span(NamedTuple):
    """Offsets count code points of the text as it was given; the end is exclusive."""

    start: int
    end: int
    kind: Kind


def merged(spans: Iterable[Span]) -> list[Span]:
    """Returns spans in order, with overlapping spans joined, so that no part of either is left showing."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start < (last := result[-1]).end:
            kind = last.kind if last.kind is span.kind else min(last.kind, span.kind, key=list(Kind).index)
            result[-1] = Span(last.start, max(last.end, span.end), kind)
        else:
            result.append(span)
    return result


def replace(text: str, spans: Iterable[Span], replacement: Callable[[Span], str]) -> str:
    pieces: list[str] = []
    position = 0
    for span in merged(spans):
        pieces += text[position : span.start], replacement(span)
        position = span.end
    return "".join(pieces) + text[position:]


def mask(text: str, spans: Iterable[Span]) -> str:
    return replace(text, spans, lambda span: f"[REDACTED:{span.kind}]")

"""The scanner that the rest of Emma uses."""

from collections.abc import Iterable
from functools import cached_property

from emma.base.levels import Level
from emma.text.scanner.detector import Detector, detector_for
from emma.text.scanner.folding import fold
from emma.text.scanner.rule import utf8
from emma.text.scanner.spans import EVERYTHING, IDENTIFIERS, SECRETS, Kind, Span, mask
from emma.text.scanner.stream import RedactingStream

_SENSITIVE = SECRETS | IDENTIFIERS


class Scanner:
    """Finds and masks secrets and personal data.

    It keeps nothing of what it scans, so threads and people can share one.
    """

    def __init__(self, own_secrets: Iterable[str] = ()) -> None:
        self._own_secrets: tuple[str, ...] = ()
        self.add_own_secrets(own_secrets)

    def add_own_secrets(self, secrets: Iterable[str]) -> None:
        folded = {*self._own_secrets, *(fold(utf8(secret).decode()).text.strip() for secret in secrets)}
        # Local model servers take any key, and masking one such as "ollama" or "x" would only mangle replies.
        self._own_secrets = tuple(sorted(each for each in folded if len(each) >= (8 if each.isalpha() else 6)))
        self._detectors: dict[frozenset[Kind], Detector] = {}

    def scan(self, text: str, kinds: frozenset[Kind] = EVERYTHING) -> list[Span]:
        """Returns the findings, in order, and never overlapping."""
        return (self._detectors.get(kinds) or self._prepare(kinds)).scan(text)

    def redact(self, text: str, kinds: frozenset[Kind] = EVERYTHING) -> str:
        spans = (self._detectors.get(kinds) or self._prepare(kinds)).scan(text)
        return mask(text, spans) if spans else text

    def stream(self, kinds: frozenset[Kind] = EVERYTHING) -> RedactingStream:
        return RedactingStream(self._detectors.get(kinds) or self._prepare(kinds))

    def without_live_secrets(self, text: str) -> str:
        """Masks what may never leave: Emma's own secrets, private keys, and vendors' keys that are no examples."""
        spans = self._live.scan(text)
        return mask(text, spans) if spans else text

    def live_secrets_stream(self) -> RedactingStream:
        return RedactingStream(self._live)

    def holds_own_secret(self, text: str) -> bool:
        """Returns whether a text holds a configured secret, or starts as the keys that Emma issues do."""
        plain = fold(text).text
        return plain.startswith("emma_") or any(secret in plain for secret in self._own_secrets)

    def suspect_length(self, text: str) -> int:
        """Returns how many characters lie near a possible secret or identifier. Only those can be slow to scan."""
        return (self._detectors.get(_SENSITIVE) or self._prepare(_SENSITIVE)).suspect_length(text)

    @cached_property
    def _live(self) -> Detector:
        return detector_for(SECRETS, self._own_secrets, True)

    def _prepare(self, kinds: frozenset[Kind]) -> Detector:
        return self._detectors.setdefault(kinds, detector_for(kinds, self._own_secrets, False))


def label_for(scanner: Scanner, text: str) -> Level:
    """Returns the least label that the text's contents call for. A phone number or an email address calls for none."""
    return Level.SENSITIVE if scanner.scan(text, _SENSITIVE) else Level.OPEN


def labels_for(scanner: Scanner, texts: Iterable[str]) -> list[Level]:
    return [label_for(scanner, text) for text in texts]

"""Keeps secrets out of what a model is sent. A long prompt is masked in the worker, so this imports little."""

import re
from collections.abc import Sequence

from emma.models.messages import Message
from emma.text.scanner import SECRETS, Placeholders, Scanner

SIGN_IN_LINK = re.compile(r"/login/[\w-]{20,}")  # No secret to its owner, so the scanner lets it pass


def masked(scanner: Scanner, messages: Sequence[Message], is_local: bool) -> tuple[list[Message], Placeholders | None]:
    """Returns the messages without secrets. For a model on another machine, identifiers become placeholders too."""
    placeholders = None if is_local else Placeholders(scanner)

    def mask(text: str) -> str:
        text = scanner.redact(text, SECRETS)
        text = SIGN_IN_LINK.sub("/login/[REDACTED:SECRET]", text) if "/login/" in text else text
        return placeholders.hide(text) if placeholders else text

    return [message.rewritten(mask) for message in messages], placeholders

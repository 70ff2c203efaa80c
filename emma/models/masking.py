"""Keeps secrets out of what a model is sent. A long prompt is masked in the worker, so this imports little."""

import re
from collections.abc import Sequence
from functools import partial

from emma.models.messages import Message
from emma.text.scanner import Placeholders, Scanner
from emma.text.scanner.stand_ins import StandIns

SIGN_IN_LINK = re.compile(r"/login/[\w-]{20,}")  # No secret to its owner, so the scanner lets it pass


def masked(
    scanner: Scanner, stand_ins: StandIns, messages: Sequence[Message], is_local: bool
) -> tuple[list[Message], Placeholders | None]:
    """Returns the messages without secrets. For a model on another machine, identifiers become placeholders too."""
    placeholders = None if is_local else Placeholders(scanner)

    def mask(role: str, text: str) -> str:
        # The rules and a client's instructions may be somebody else's, whose secrets the reader is not to get.
        text = stand_ins.hide(scanner, text, is_readers=role != "system")
        text = SIGN_IN_LINK.sub("/login/[REDACTED:SECRET]", text) if "/login/" in text else text
        return placeholders.hide(text) if placeholders else text

    return [message.rewritten(partial(mask, message.role)) for message in messages], placeholders

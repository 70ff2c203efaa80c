"""The limits that several readers share. Each is checked before the work that it bounds."""

from emma.base.errors import Invalid
from emma.base.phrases import Phrase

MAX_CHARACTERS = 20_000_000
MAX_ELEMENTS = 2_000_000
PROTECTED = Phrase("It is protected by a password. Save a copy without one.")


def check_length(length: int, max_characters: int) -> None:
    if length > max_characters:
        raise Invalid(
            Phrase(
                "It is too long: it holds more than {max_characters:,} characters. Split it.",
                max_characters=max_characters,
            )
        )


def check_elements(count: int, max_elements: int = MAX_ELEMENTS) -> None:
    if count > max_elements:
        raise Invalid(
            Phrase("Its markup has more than {max_elements:,} elements. Split it.", max_elements=max_elements)
        )

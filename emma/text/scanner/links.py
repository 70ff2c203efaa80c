"""Finds the addresses in a text, so that one which a model copied whole can be told from one that it composed."""

import re
from collections.abc import Iterable

ADDRESS = re.compile(
    r"""(?x) (?<![A-Za-z0-9+.@/_-])
    (?: [A-Za-z][A-Za-z0-9+]{1,15}+:// | [A-Za-z0-9-]++\.(?=[A-Za-z0-9]) )
    (?: [^\s<>"`|\]\u3000-\u303f\uff00-\uff65] | \](?!\() )++"""
)
_ASCII_START = re.compile("[!-~]*")
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_MOST_TRIMMED = 8


def readings(found: str) -> tuple[str, str]:
    """Returns where a match of `ADDRESS` may end: with its last word, or where an unspaced script goes on."""
    ascii_start = _ASCII_START.match(found)
    return _trimmed(found), _trimmed(ascii_start[0] if ascii_start else "")


def addresses_in(texts: Iterable[str]) -> set[str]:
    return {address for text in texts for found in set(ADDRESS.findall(text)) for address in readings(found)}


def copied_addresses(text: str, read: Iterable[tuple[str, str]]) -> set[str]:
    """Returns a text's addresses that stand whole in something that was read, and not in what it answered."""
    wanted = addresses_in([text])
    found = ((addresses_in([answer]) & wanted, asked) for answer, asked in read) if wanted else ()
    return {address for addresses, asked in found for address in addresses if address not in asked}


def _trimmed(address: str) -> str:
    """Leaves out the punctuation of the sentence around it."""
    for _ in range(_MOST_TRIMMED):
        last = address[-1:]
        if not (last in ".,;:!?'*" or (last in _CLOSERS and address.count(last) > address.count(_CLOSERS[last]))):
            break
        address = address[:-1]
    return address

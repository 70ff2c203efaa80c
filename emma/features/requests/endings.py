"""Gives back the signs that trimming took off a text's end, where they may be part of a password or a code."""

import re

from emma.text.languages import plain

NAMES_A_SECRET = re.compile(r"pass(?:word|code|phrase|ord)|\bpwd?\b|パスワード|暗証|合言葉|密碼|รหัส|พาสเวิร์ด")
LIKE_A_CODE = re.compile(r"(?:\d|[a-z][#$%&*@_+=])[!-~]*$")
SIGNS = re.compile(r"[!?.:;~^]*")


def with_last_signs(words: str, message: str) -> str:
    """Returns words with the signs that cling to them in a message. A last "?" only makes the asking polite."""
    at, seen = message.rfind(words), plain(words)
    if at < 0 or not words:
        return words
    signs = (SIGNS.match(message, at + len(words)) or [""])[0].removesuffix("?")
    if NAMES_A_SECRET.search(seen):
        return words + signs
    return words + signs.rstrip(".:;") if LIKE_A_CODE.search(seen) else words

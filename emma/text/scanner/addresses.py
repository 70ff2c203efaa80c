"""Email and IP addresses. Each search starts at a rare character and reads outwards."""

import ipaddress
import re
from collections.abc import Iterator

from emma.text.scanner.folding import LETTERS
from emma.text.scanner.rule import Rule
from emma.text.scanner.spans import Kind, Span

_DOMAIN = re.compile(rf"@(?:[{LETTERS}0-9-]{{1,63}}+\.){{1,8}}(xn--[a-z0-9-]{{2,59}}|[{LETTERS}]{{2,24}})")
_MAILBOX_BACKWARDS = re.compile(rf"[{LETTERS}0-9._%+'-]*[{LETTERS}0-9_]")
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service"})

_IPV4 = re.compile(r"[0-9](?<![0-9A-Za-z].)(?<![0-9]\..)[0-9]{0,2}(?:\.[0-9]{1,3}){3}(?![0-9A-Za-z]|\.[0-9])")
_VERSION = re.compile(r"(?i)(?:version|versjon|release|build|section|chapter|firmware|\bver|==|>=)[\s\":.=]{0,4}\Z")
_COLONS = re.compile(r":[0-9A-Fa-f]{0,4}+:[0-9A-Fa-f:]*+(?:(?:\.[0-9]{1,3}){3})?")
_FIRST_GROUP = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{0,4}\Z")


def _find_emails(text: str, start: int, end: int) -> Iterator[Span]:
    for domain in _DOMAIN.finditer(text, start, end):
        at = domain.start()
        mailbox = _MAILBOX_BACKWARDS.match(text[max(0, at - 64) : at][::-1])
        if mailbox and domain[1].lower() not in _FILE_TYPES:
            yield Span(at - mailbox.end(), domain.end(), Kind.EMAIL)


def _find_ipv4(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _IPV4.finditer(text, start, end):
        if _is_address(match[0]) and not _VERSION.search(text, max(0, match.start() - 12), match.start()):
            yield Span(*match.span(), Kind.IP)


def _find_ipv6(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _COLONS.finditer(text, start, end):
        first = _FIRST_GROUP.search(text, max(0, match.start() - 4), match.start())
        begin = first.start() if first else match.start() + 1
        address = text[begin : match.end()]
        address = address if address.endswith("::") else address.rstrip(":")
        # Short ones are slices and scopes in code: a[1::2], Face::add.
        if len(address) >= 7 and any(map(str.isdigit, address)) and _is_address(address):
            yield Span(begin, begin + len(address), Kind.IP)


def _is_address(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    # These are the same on every machine, so they point at nobody.
    return not (address.is_loopback or address.is_unspecified)


RULES = (
    Rule(frozenset({Kind.EMAIL}), r"\S@\S+\.", _find_emails),
    Rule(frozenset({Kind.IP}), r"[0-9](?:\.[0-9]{1,3}){3}", _find_ipv4),
    Rule(frozenset({Kind.IP}), r"[0-9A-Fa-f]::|::[0-9A-Fa-f]|(?::[0-9A-Fa-f]{1,4}){6}", _find_ipv6),
)

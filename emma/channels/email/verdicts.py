"""What the mailbox's provider found, from its Authentication-Results headers (RFC 8601). Anyone can write others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from emma.channels.email.settings import Provider

MAX_LENGTH = 16_000
TOKEN = re.compile(r'\\.|[()";=]|\s+|[^\\()";=\s]+', re.DOTALL)

# The ids under which a provider writes, and how many headers it writes under each.
STAMPS = {
    "gmail": (re.compile(r"mx\.google\.com"), 1),
    "microsoft": (re.compile(r"(mx\.microsoft\.com)?"), 1),
    "fastmail": (re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*\.messagingengine\.com"), 4),
    "icloud": (re.compile(r"(bimi|arc|dmarc|dkim-verifier|spf)\.icloud\.com"), 1),
}


class Result(NamedTuple):
    method: str
    outcome: str
    properties: dict[str, str]


def vouches_for(provider: Provider, headers: list[str], domain: str) -> bool:
    """Whether the provider's own checks prove the sender's domain.

    DMARC can pass on SPF alone, which signs no header, so the domain's signature has to have passed too.
    """
    try:
        results = _own_results(provider, headers)
    except ValueError:
        return False
    signers = {
        result.properties.get("header.d") or result.properties.get("header.i", "").rpartition("@")[2]
        for result in results
        if result[:2] == ("dkim", "pass")
    }
    match [result for result in results if result.method == "dmarc"]:
        case [Result(outcome="pass", properties=properties)]:
            return properties.get("header.from") == domain and any(covers(signer, domain) for signer in signers)
        case [] | [Result(outcome="none" | "bestguesspass")]:
            return domain in signers
    return False


def covers(signer: str, domain: str) -> bool:
    return domain == signer or domain.endswith(f".{signer}")


def _own_results(provider: Provider, headers: list[str]) -> list[Result]:
    """Returns the results in the provider's block at the top, or none if anything below claims to be the provider."""
    own_id, headers_an_id = STAMPS[provider]
    parsed = [_parse(header) for header in headers]
    block = [(writer, results) for writer, results in parsed if own_id.fullmatch(writer)]
    writers = {writer for writer, _ in block}
    if block != parsed[: len(block)]:
        return []
    if len(block) > headers_an_id * len(writers) or (provider != "icloud" and len(writers) > 1):
        return []
    return [result for _, results in block for result in results]


def _parse(header: str) -> tuple[str, list[Result]]:
    if len(header) > MAX_LENGTH:
        raise ValueError("No mail server writes so long a verdict")
    clauses = list(_clauses(header))
    writer = "" if any("=" in word for word in clauses[0]) else next(iter(clauses[0]), "")
    results = []
    for words in clauses:
        pairs = [(name, value) for name, equals, value in (word.partition("=") for word in words) if equals]
        if pairs and len(dict(pairs)) == len(pairs):
            results.append(Result(*pairs[0], dict(pairs[1:])))
    return writer, results


def _clauses(header: str) -> Iterator[list[str]]:
    """Splits a header into clauses of words. Comments and quoted strings echo the sender, so they part nothing."""
    words, depth, quoted = [""], 0, False
    for token in TOKEN.findall(header.encode().lower().decode()):
        if quoted:
            quoted = token != '"'
            words[-1] += token if quoted else ""
        elif depth or token == "(":
            depth += {"(": 1, ")": -1}.get(token, 0)
        elif token == ")":
            raise ValueError("A comment is closed that was never opened")
        elif token == '"':
            quoted = True
        elif token == ";":
            yield list(filter(None, words))
            words = [""]
        elif token.isspace():
            words.append("")
        else:
            words[-1] += token
    if depth or quoted:
        raise ValueError("A comment or a quoted string is never closed")
    yield list(filter(None, words))

"""What the redactor took out of a text, and what it left that a reviewer should look at.

A finding never holds its value. A contact detail's holds a digest, so that allowing the value can put it back.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from emma.base.ids import digest
from emma.text.scanner import Span, mask
from emma.text.scanner.normalizing import normalized
from emma.text.scanner.spans import Kind

Finding = dict[str, Any]

MAX_FINDINGS = 1000  # Whose places are kept. All are counted.
MOST_POINTED_OUT = 20
CONTEXT = 40
CONTACT_DETAILS = frozenset({Kind.PHONE, Kind.EMAIL, Kind.IP})
SPACING = re.compile(r"[\s()-]")
MASKED = re.compile(r"\[REDACTED:\w+\]")
DIGITS = re.compile(r"(?<![\d:.,])\d(?:[ .-]?\d){3,40}(?![\d:])")
A_DATE = re.compile(r"(?:\d\d?[ .-]){0,2}(?:19|20)\d\d(?:[.-]\d\d?){0,2}|\d\d\.\d\d(?:-\d\d\.\d\d)?")


def allowance_key(value: str) -> str:
    """Returns a key that is the same for a number however it is spaced, and for an address however it is cased."""
    plain = normalized("NFKC", value).casefold().strip()
    return plain if "@" in plain else SPACING.sub("", plain)


def mark_of(value: str) -> str:
    return digest("finding", allowance_key(value))[:12]


def findings_of(text: str, redacted: str, spans: Sequence[Span]) -> list[Finding]:
    """Returns the type and line of each finding, with its place in the redacted text and the words around that."""
    findings, line, passed, shift = [], 1, 0, 0
    for span in spans[:MAX_FINDINGS]:
        line, passed = line + text.count("\n", passed, span.start), span.start
        value = text[span.start : span.end]
        mark = {"mark": mark_of(value)} if span.kind in CONTACT_DETAILS else {}
        findings.append(_placed({"type": str(span.kind), "line": line, **mark}, redacted, span.start + shift))
        shift += len(mask(value, [Span(0, len(value), span.kind)])) - len(value)
    return findings


def put_back(text: str, findings: Sequence[Finding], value: str) -> tuple[str, list[Finding]]:
    """Returns a redacted text with a value where it was taken out, and the findings that are left."""
    mark, pieces, passed, shift, left = mark_of(value), [], 0, 0, []
    for finding in findings:
        masked = MASKED.match(text, finding["at"]) if finding.get("mark") == mark else None
        if masked:
            pieces += [text[passed : masked.start()], value]
            passed, shift = masked.end(), shift + len(value) - len(masked[0])
        else:
            left.append((finding, shift))
    text = "".join([*pieces, text[passed:]])
    return text, [_placed(each, text, each["at"] + shift) if "at" in each else each for each, shift in left]


def joined(before: str, old: Sequence[Finding], after: str, new: Sequence[Finding]) -> list[Finding]:
    """Returns the findings of a text that has been redacted twice."""
    taken = {finding["at"] for finding in new}
    was = [masked.start() for masked in MASKED.finditer(before)]
    now = [masked.start() for masked in MASKED.finditer(after) if masked.start() not in taken]
    moved = dict(zip(was, now, strict=True)) if len(was) == len(now) else {}
    kept = [_placed(finding, after, moved[finding["at"]]) for finding in old if finding.get("at") in moved]
    return sorted([*kept, *new], key=lambda finding: finding["at"])


def bare_numbers(text: str) -> list[str]:
    """Returns the runs of digits that are left. Unannounced, a phone number or a code looks like any other."""
    numbers = (found[0] for found in DIGITS.finditer(text) if not A_DATE.fullmatch(found[0]))
    return list(dict.fromkeys(islice(numbers, MOST_POINTED_OUT)))


def around(text: str, start: int, end: int) -> str:
    before = text[max(0, start - CONTEXT) : start].rpartition("\n")[2]
    return (before + text[start:end] + text[end : end + CONTEXT].partition("\n")[0]).strip()


def _placed(finding: Mapping[str, Any], redacted: str, at: int) -> Finding:
    masked = MASKED.match(redacted, at)
    return {**finding, "at": at, "context": around(redacted, at, masked.end() if masked else at)}

"""Parts a sender's own words from what they quote or forward. It goes by the habits of mail programs."""

import re

from emma.channels.files import MAX_DOCUMENT_CHARACTERS
from emma.text.documents import html_to_text

OPENS, CLOSES = "\ue000", "\ue001"
BLOCKQUOTE = re.compile(r"<(/?)blockquote\b[^<>]*>", re.IGNORECASE)
LONGEST_MARKER = 300

# Everything from such a line on is someone else's, or a signature.
THE_REST = re.compile(
    r"-{2,} ?(original message|forwarded message|opprinnelig melding|videresendt \w+|元のメッセージ|転送\w+"
    r"|原始郵件|轉寄\w+|ข้อความ\S+) ?-{2,}|begin forwarded message:|-- |sent from my \w+|get outlook for .*",
    re.IGNORECASE,
)
FROM_LINE = re.compile(r"\*?(from|fra|von|de|差出人|寄件者|จาก) ?[:：]", re.IGNORECASE)
NEXT_HEADER = re.compile(r"\*?(sent|date|sendt|dato|gesendet|envoyé|送信日時|日付|寄件日期|日期|ส่ง|วันที่) ?[:：]", re.I)
ATTRIBUTION = re.compile(r"(?=.*\d)(?=.*[:：]\Z).*(@|wrote|skrev|schrieb|écrit|のメール|寫道|เขียนว่า).*[:：]", re.DOTALL)


def html_as_text(html: str) -> str:
    """Returns HTML as text, with its quotations marked as plain mail marks them."""
    marked = BLOCKQUOTE.sub(lambda tag: f"<div>{CLOSES if tag[1] else OPENS}</div>", html)
    lines, depth = [], 0
    for line in html_to_text(marked, MAX_DOCUMENT_CHARACTERS).split("\n"):
        if line in (OPENS, CLOSES):
            depth = depth + 1 if line == OPENS else max(depth - 1, 0)
        else:
            lines.append(f"> {line}" if depth else line)
    return "\n".join(lines)


def split_quotes(text: str) -> tuple[str, str]:
    """Splits a mail into the sender's own words and the rest. Nothing is dropped."""
    own: list[str] = []
    quoted: list[str] = []
    lines = text.splitlines()
    settled = None  # How many own lines there were after the last quotation, until more words follow
    for number, line in enumerate(lines):
        following = lines[number + 1] if number + 1 < len(lines) else ""
        if THE_REST.fullmatch(line[:LONGEST_MARKER]) or (FROM_LINE.match(line) and NEXT_HEADER.match(following)):
            if _last_line(own).startswith("_____"):
                own.pop()
            quoted += lines[number:]
            break
        if line.startswith(">"):
            if settled is None:
                quoted += _take_attribution(own)
                own.append("")
                settled = len(own)
            del own[settled:]
            quoted.append(line)
        else:
            own.append(line)
            settled = None if line.strip() else settled
    return "\n".join(own).strip(), "\n".join(quoted).strip()


def names_an_author(quoted: str) -> bool:
    """Returns whether the rest of a mail holds another mail's headers, and not just a signature."""
    return any(FROM_LINE.match(line.lstrip("> ")) for line in quoted.splitlines())


def _take_attribution(own: list[str]) -> list[str]:
    """Removes and returns the line that says who wrote a quotation, which may have been wrapped once."""
    if not _last_line(own):
        return []
    for length in (1, 2):
        taken = own[-length:]
        if all(taken) and ATTRIBUTION.fullmatch("\n".join(taken).rstrip()[-LONGEST_MARKER:]):
            del own[-length:]
            return taken
    return []


def _last_line(lines: list[str]) -> str:
    """Returns the last line with text, and drops the blank ones after it."""
    while lines and not lines[-1].strip():
        lines.pop()
    return lines[-1] if lines else ""

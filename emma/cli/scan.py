"""`emma scan`: what the scanner finds in a text."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emma.base.decoding import read_text
from emma.base.errors import Invalid
from emma.cli.common import tell

if TYPE_CHECKING:
    from emma.text.scanner import Span


def scan(
    file: Annotated[
        Path | None, typer.Argument(help="UTF-8 text. Standard input if left out.", exists=True, dir_okay=False)
    ] = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help='Read {"text"} lines and write {"spans"} lines.')] = False,
    names: Annotated[
        Path | None, typer.Option(help="Also find these names, one a line.", exists=True, dir_okay=False)
    ] = None,
    redact: Annotated[bool, typer.Option("--redact", help="Print the text with the findings masked.")] = False,
) -> None:
    """Find secrets and personal data in a text."""
    from emma.text.scanner import Names, Scanner, mask, merged

    if jsonl and redact:
        raise Invalid("Choose --jsonl or --redact, not both.")
    scanner, listed = Scanner(), Names(read_text(names).splitlines() if names else ())

    def find(text: str) -> "list[Span]":
        return merged([*scanner.scan(text), *listed.find(text)])

    with file.open("rb") if file else sys.stdin.buffer as source:
        if jsonl:
            _answer_lines(source, find)
            return
        try:
            text = source.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Invalid(f"{file or 'The input'} is not UTF-8 text. Save it as UTF-8.") from None
    spans = find(text)
    if redact:
        sys.stdout.buffer.write(mask(text, spans).encode())
    else:
        _list_findings(text, spans)
    sys.stdout.flush()
    counts = Counter(span.kind for span in spans)
    tell(f"Found {', '.join(f'{n} {kind}' for kind, n in counts.most_common())}." if spans else "Found nothing.")


def _answer_lines(lines: Iterable[bytes], find: "Callable[[str], list[Span]]") -> None:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict) or not isinstance(row.get("text"), str):
            raise Invalid(f'Line {number} is not a JSON object with a "text" string.')
        spans = [{"start": start, "end": end, "type": kind} for start, end, kind in find(row["text"])]
        print(json.dumps({"spans": spans}), flush=True)


def _list_findings(text: str, spans: "list[Span]") -> None:
    line, line_start, position = 1, 0, 0
    for start, end, kind in spans:
        line += text.count("\n", position, start)
        line_start = max(line_start, text.rfind("\n", position, start) + 1)
        position = start
        # A terminal's history and a CI log are no place for a secret.
        shown = f"({end - start} characters)" if kind == "SECRET" else " ".join(text[start:end].split())
        print(f"{f'{line}:{start - line_start + 1}':<10}{kind:<13}{shown}")

"""`emma knowledge add`. It reads files in a worker of its own, so that the daemon spends nothing on parsing them."""

import hashlib
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from emma.app.admin import open_admin
from emma.base.errors import Invalid
from emma.base.paths import data_folder
from emma.cli.common import tell
from emma.cli.knowledge_leftovers import leftovers
from emma.operator.client import Admin, operations

MODEL_FAILURES = 3  # In a row. The remaining files are then held without waiting for it.
BATCH_FILES, BATCH_CHARACTERS, BATCH_SECONDS = 250, 250_000, 1  # Read before they are sent
UNREADABLE = "not read"
ONLY_IF_CLEARED = "Only a model that is cleared for sensitive is sent them."
PLAIN_SUFFIXES, SMALL_BYTES = (".md", ".txt"), 100_000  # Such a file costs less to read than to send to the worker.
READING_SECONDS = 600
READING_MEGABYTES = 1000

Reader = Callable[[str, bytes], tuple[str, str]]  # A file's text, and what in it was not read
NotRead = Callable[[object, Invalid | OSError], None]
InSpace = Annotated[
    str | None, typer.Option(metavar="NAME", help="In this space, where nothing is redacted and only members read it.")
]


def add(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", readable=False)],
    label: Annotated[
        str, typer.Option(help="At least this: internal, confidential, strictly-confidential.")
    ] = "public",
    space: InSpace = None,
    ask: Annotated[bool, typer.Option("--ask", help="Show each phone number and address, and ask to keep it.")] = False,
) -> None:
    """Add text, HTML, PDF, Word, spreadsheet, slide and CSV files, or replace those that changed. Prints their ids."""
    if space and label != "public":
        raise Invalid("In a space, a document has that space's label. `emma spaces set` changes it.")
    tally: Counter[str] = Counter()
    files: dict[Path, str] = {}
    hashes: dict[str, str] = {}

    def not_read(name: object, error: Invalid | OSError) -> None:
        tally[UNREADABLE] += 1
        tell(f"{printable(name)}: {UNREADABLE}. {error.message if isinstance(error, Invalid) else error.strerror}")

    for path in paths:
        for file, name in _files_in(path, not_read):
            try:
                hashes[_key(file)] = hashlib.sha256(_read(file)).hexdigest()
                files[file.resolve()] = name
            except (Invalid, OSError) as error:
                not_read(file, error)
    if not files and not tally:
        raise Invalid("There is no file there of a kind that Emma reads.")
    with open_admin(data_folder()) as admin:
        if space:
            _add_to_space(admin, space, files, tally, not_read)
        else:
            _add_for_everyone(admin, files, hashes, label, tally, not_read, ask=ask)
        for sentence in leftovers(admin, space, paths, files):
            tell(printable(sentence))
    tell(", ".join(f"{count} {outcome}" for outcome, count in tally.items()) + ".")
    if tally["held"]:
        tell(
            "What is held is not used in replies yet. Read it with `emma knowledge review`, "
            "then publish it with `emma knowledge approve ID` or `emma knowledge approve --all`."
        )
    if tally[UNREADABLE]:
        raise typer.Exit(1)


def _add_to_space(admin: Admin, space: str, files: dict[Path, str], tally: Counter[str], not_read: NotRead) -> None:
    with _reader() as reader:
        admin.call(operations.spaces.documents, space)  # So that a wrong name fails once, and before any reading
        for number, (file, name) in enumerate(files.items(), start=1):
            progress = f"[{number}/{len(files)}] {name}"
            try:
                text, unread = reader(name, _read(file))
                document = admin.call(operations.spaces.add_document, space, name, text, _key(file))
            except (Invalid, OSError) as error:
                not_read(progress, error)
                continue
            tally[document["change"]] += 1
            tell(f"{progress}: {document['change']}, as it is written." + f"\n  {unread}" * bool(unread))
            if sensitive := document["sensitive_passages"]:
                tell(f"  Passages with an identity, card or account number: {sensitive}. {ONLY_IF_CLEARED}")
            typer.echo(document["id"])


def _add_for_everyone(
    admin: Admin,
    files: dict[Path, str],
    hashes: dict[str, str],
    label: str,
    tally: Counter[str],
    not_read: NotRead,
    *,
    ask: bool,
) -> None:
    with _reader() as plain_reader:
        reader = _asking(admin, plain_reader) if ask else plain_reader
        known = admin.call(operations.knowledge.unchanged, file_hashes={} if ask else hashes, label=label)
        outgoing = _OutgoingFiles(admin, label, tally)
        for number, (file, name) in enumerate(files.items(), start=1):
            progress = f"[{number}/{len(files)}] {name}"
            if ask or outgoing.is_due or _key(file) in known:
                outgoing.send()
            if document := known.get(_key(file)):
                outgoing.report(progress, document)
                continue
            try:
                with _showing(progress):
                    text, unread = reader(name, data := _read(file))
            except (Invalid, OSError) as error:
                outgoing.send()
                not_read(progress, error)
                continue
            content = {"name": name, "path": _key(file), "text": text, "file_hash": hashlib.sha256(data).hexdigest()}
            outgoing.add(progress, content, unread)
        outgoing.send(is_last=True)


class _OutgoingFiles:
    """Files that have been read. They are sent several at a time, since a commit costs more than a small file does."""

    def __init__(self, admin: Admin, label: str, tally: Counter[str]) -> None:
        self._admin, self._label, self._tally = admin, label, tally
        self._files: list[tuple[str, dict[str, str], str]] = []
        self._sent_at, self._failures = time.monotonic(), 0

    @property
    def is_due(self) -> bool:
        return (
            len(self._files) >= BATCH_FILES
            or sum(len(content["text"]) for _, content, _ in self._files) >= BATCH_CHARACTERS
            or time.monotonic() > self._sent_at + BATCH_SECONDS
        )

    def add(self, progress: str, content: dict[str, str], unread: str) -> None:
        self._files.append((progress, content, unread))

    def send(self, *, is_last: bool = False) -> None:
        while self._files:
            contents, hold = [content for _, content, _ in self._files], self._failures >= MODEL_FAILURES
            with _showing(self._files[0][0]):
                added = self._admin.call(operations.knowledge.add_some, contents, self._label, hold, is_last)
            for document in added:
                progress, _, unread = self._files.pop(0)
                self.report(progress, document | {"unread": unread})
        self._sent_at = time.monotonic()

    def report(self, progress: str, document: dict[str, Any]) -> None:
        if document["change"] != "unchanged" or document["status"] == "held":
            self._failures = self._failures + 1 if document["model_failed"] else 0
        _report(progress, document)
        is_skipped = document["change"] == "unchanged" and document["status"] == "published"
        self._tally["unchanged" if is_skipped else document["status"]] += 1


def printable(text: object) -> str:
    """Masks control characters, so that a file's name or a person's words cannot steer the terminal."""
    return "".join(character if character.isprintable() or character in "\n\t" else "?" for character in str(text))


def _files_in(path: Path, not_read: Callable[[object, OSError], None]) -> Iterator[tuple[Path, str]]:
    """Yields each file with the name that replies will give. A folder's links are left out: they lead anywhere."""
    from emma.text.documents import SUFFIXES

    if not path.is_dir():
        yield path, printable(path.name)
        return
    for folder, folders, names in os.walk(path, onerror=lambda error: not_read(error.filename, error)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for link in (Path(folder, name) for name in folders if Path(folder, name).is_symlink()):
            tell(f"{printable(link)}: left out, as it is a link.")
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            if file.is_symlink():
                tell(f"{printable(file)}: left out, as it is a link.")
            elif file.suffix.lower() not in SUFFIXES:
                tell(f"{printable(file)}: left out, as Emma does not read this kind of file.")
            else:
                yield file, printable(file.relative_to(path))


@cache
def _key(file: Path) -> str:
    return file.resolve().as_uri()


def _read(file: Path) -> bytes:
    from emma.text.documents import MAX_BYTES

    if file.exists() and not file.is_file():
        raise Invalid("It is not an ordinary file.")
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)  # One more, so that the reader sees that it is too large


@contextmanager
def _reader() -> Iterator[Reader]:
    import asyncio

    from emma.base.worker import JobFailed, Limits, Worker
    from emma.text.documents import read_file

    worker, limits = Worker(), Limits(READING_SECONDS, READING_MEGABYTES)

    def read(name: str, data: bytes) -> tuple[str, str]:
        try:
            if name.lower().endswith(PLAIN_SUFFIXES) and len(data) <= SMALL_BYTES:
                reading = read_file(name, data)
            else:
                reading = runner.run(worker.run(read_file, name, data, owner="operator", limits=limits))
        except JobFailed as failure:
            raise Invalid(failure.message) from None
        return reading.text, reading.unread

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        try:
            yield read
        finally:
            runner.run(worker.close())


def _asking(admin: Admin, reader: Reader) -> Reader:
    """Returns a reader that shows each contact detail in its context, and allows those that the operator keeps."""
    from emma.features.knowledge.findings import CONTACT_DETAILS, allowance_key, around
    from emma.text.scanner import Scanner

    scanner, settled = Scanner(), set(map(allowance_key, admin.call(operations.knowledge.allowed)))

    def read(name: str, data: bytes) -> tuple[str, str]:
        text, unread = reader(name, data)
        for start, end, kind in scanner.scan(text):
            if kind in CONTACT_DETAILS and (key := allowance_key(value := text[start:end])) not in settled:
                settled.add(key)
                tell(f"\n{name}: {printable(around(text, start, end))}")
                if typer.confirm(f"Keep {printable(value)} for everyone?", err=True):
                    admin.call(operations.knowledge.allow, value=value)
        return text, unread

    return read


@contextmanager
def _showing(progress: str) -> Iterator[None]:
    if is_terminal := sys.stderr.isatty():
        typer.echo(f"{progress} ...", err=True, nl=False)
    try:
        yield
    finally:
        if is_terminal:
            typer.echo("\r\x1b[K", err=True, nl=False)


def _report(progress: str, document: dict[str, Any]) -> None:
    change, status = document["change"], document["status"]
    if change == "unchanged" and status == "published":
        tell(f"{progress}: unchanged, skipped.")
    elif document["replaces"]:
        tell(f"{progress}: the new text is {status}. {document['reason']}")
        tell(f"  The earlier text, {document['replaces']}, stays in force.")
    else:
        tell(f"{progress}: {'replaced and ' * (change == 'replaced')}{status}. {document['reason']}".strip())
    if unread := document.get("unread"):
        tell(f"  {unread}")
    if document.get("dropped_rewrite"):
        tell("  Its unpublished rewrite is dropped.")
    if change != "unchanged" and (redacted := document["redacted"]):
        tell("  Redacted: " + ", ".join(f"{count} {kind}" for kind, count in redacted.items()))
        for finding in document["findings"]:
            tell(f"    line {finding['line']}: {printable(finding['context'])}")
        if document["findings"] and (more := sum(redacted.values()) - len(document["findings"])) > 0:
            tell(f"    and {more} more: see `emma knowledge show {document['id']}`")
        if any("mark" in finding for finding in document["findings"]):
            tell("  `emma knowledge allow VALUE` puts a number or an address back. `--space` keeps them all.")
    typer.echo(document["id"])

"""Finds the conversations in an export, whether it is a zip file, the folder unpacked from one, or bare JSON."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from emma.base.decoding import decoded
from emma.base.errors import Invalid
from emma.operator.archive.chats.chatgpt import read_chatgpt
from emma.operator.archive.chats.conversation import ImportedConversation
from emma.operator.archive.chats.openwebui import read_openwebui

MANIFEST = "export_manifest.json"


class ExportFormat(NamedTuple):
    product: str
    file_name: re.Pattern[str]
    telling_keys: set[str]
    read: Callable[[dict[str, Any]], ImportedConversation]


FORMATS = {
    "chatgpt": ExportFormat("ChatGPT", re.compile(r"conversations(-\d+)?\.json"), {"mapping"}, read_chatgpt),
    "openwebui": ExportFormat(
        "Open WebUI", re.compile(r"(all-chats|chat)-export-.*\.json"), {"chat", "history"}, read_openwebui
    ),
}


def read_export(source: str, paths: Sequence[Path]) -> tuple[list[ImportedConversation], list[str]]:
    """Returns the conversations in which something was said, oldest first, and what is wrong with any others."""
    export, found, faults = FORMATS[source], list[ImportedConversation](), list[str]()
    for path in paths:
        before = len(found), len(faults)
        for name, content in _files(path, export, faults):
            found += _conversations(name, _entries(name, content), source, faults)
        if before == (len(found), len(faults)):
            raise Invalid(f"{path} holds no conversations from {export.product}.")
    said = (conversation for conversation in found if conversation.messages)
    return sorted(said, key=lambda conversation: conversation.messages[-1].at), faults


def _conversations(name: str, entries: list[Any], source: str, faults: list[str]) -> Iterator[ImportedConversation]:
    for number, entry in enumerate(entries, 1):
        keys = entry.keys() if isinstance(entry, dict) else set()
        for other, export in FORMATS.items():
            if keys & export.telling_keys and not keys & FORMATS[source].telling_keys:
                raise Invalid(f"{name} is from {export.product}. Use `emma import {other}`.")
        try:
            if entry and not keys:
                raise ValueError("It is not an object")
            if entry:  # ChatGPT leaves empty ones.
                yield FORMATS[source].read(entry)
        except ValueError as error:
            faults.append(f"{name}, conversation {number}: {error}.")


def _files(path: Path, export: ExportFormat, faults: list[str]) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        yield from _members(str(path), names, lambda name: (path / name).open("rb"), export, faults)
        return
    with path.open("rb") as file:
        if file.peek(2)[:2] == b"PK":
            yield from _zipped(str(path), file, export, faults)
        else:
            yield str(path), file.read()


def _zipped(
    place: str, file: IO[bytes], export: ExportFormat, faults: list[str], is_inner: bool = False
) -> Iterator[tuple[str, bytes]]:
    try:
        with ZipFile(file) as archive:
            yield from _members(place, archive.namelist(), archive.open, export, faults, is_inner)
    except (BadZipFile, zlib.error, EOFError, RuntimeError):
        raise Invalid(f"{place} is damaged, cut short or locked with a password. Download it again.") from None


def _members(
    place: str,
    names: list[str],
    opened: Callable[[str], IO[bytes]],
    export: ExportFormat,
    faults: list[str],
    is_inner: bool = False,
) -> Iterator[tuple[str, bytes]]:
    present = {PurePath(name).name for name in names}
    for name in sorted(names):
        base = PurePath(name).name
        if export.file_name.fullmatch(base):
            with opened(name) as file:
                yield f"{place}/{name}", file.read()
        elif base.startswith("Conversations__") and base.endswith(".zip") and not is_inner:
            with opened(name) as file:  # As OpenAI's privacy portal packs them
                yield from _zipped(f"{place}/{name}", file, export, faults, is_inner=True)
        elif base == MANIFEST:
            with opened(name) as file, suppress(ValueError, LookupError, TypeError):
                listed = json.load(file)["logical_files"]["conversations.json"]["files"]
                missing = [part for part in listed if PurePath(part).name not in present]
                faults += [f"{place} lacks {part}, which its {MANIFEST} lists." for part in missing]


def _entries(name: str, content: bytes) -> list[Any]:
    """Reads a list of conversations, a single one, or one to a line as Open WebUI's API gives them."""
    try:
        text = decoded(content)
        try:
            value = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or not text.startswith("{"):
                raise
            value = _lines(text)
    except json.JSONDecodeError as error:
        raise Invalid(f"{name} is not JSON, or is cut short: {error}.") from None
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply to be an export.") from None
    except Invalid as error:
        raise Invalid(f"{name}: {error.message}") from None
    if isinstance(value, dict):
        value = value.get("conversations", [value])
    return value if isinstance(value, list) else []


def _lines(text: str) -> list[Any]:
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            values += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise Invalid(f"Line {number} is not JSON, or is cut short: {error.msg}.") from None
    return values

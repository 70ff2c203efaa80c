"""The zip of XML parts that an Office or OpenDocument file is. Long parts are streamed: a tree is many times larger."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from lxml import etree  # type: ignore[import-untyped]

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents.limits import MAX_ELEMENTS, check_elements

Element = Any  # lxml has no types.

MAX_MARKUP_BYTES = 50_000_000
MAX_DEPTH = 250  # libxml2 keeps to it.
CHUNK_BYTES = 1 << 16


class Relation(NamedTuple):
    kind: str
    part: str


class Package:
    """Opens parts within limits that hold for the whole file, however often one part is asked for."""

    def __init__(self, data: bytes, max_bytes: int = MAX_MARKUP_BYTES, max_elements: int = MAX_ELEMENTS) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._parts = {about.filename.lower(): about for about in self._zip.infolist()}
        self._max_bytes, self._max_elements, self._bytes, self._elements = max_bytes, max_elements, 0, 0
        self._relations: dict[str, dict[str, Relation]] = {}
        self._check_size(sum(about.file_size for name, about in self._parts.items() if name.endswith(".xml")))

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    @property
    def main(self) -> str:
        return self.related("", "officeDocument")[0]

    def relations(self, part: str) -> dict[str, Relation]:
        """Returns the parts that this one refers to, by the ids that it uses."""
        if part not in self._relations:
            folder, name = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{name}.rels")
            self._relations[part] = {
                link.get("Id"): Relation(
                    link.get("Type").rpartition("/")[2],
                    posixpath.normpath(posixpath.join("/", folder, link.get("Target"))).lstrip("/"),
                )
                for link in (self.stream(listing, "Relationship") if listing in self else ())
            }
        return self._relations[part]

    def related(self, part: str, kind: str) -> list[str]:
        return [found.part for found in self.relations(part).values() if found.kind == kind and found.part in self]

    def tree(self, part: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        for _ in self._fed(parser, part):
            pass
        return parser.close()

    def stream(self, part: str, *names: str) -> Iterator[Element]:
        """Yields each element of these names that is inside no other of them, and then drops it."""
        tags = [f"{{*}}{name}" for name in names]
        parser = etree.XMLPullParser(
            ("start", "end"), tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True
        )
        depth, last = 0, None
        for _ in self._fed(parser, part):
            may_be_large = depth > 0  # It began in an earlier chunk.
            for event, element in parser.read_events():
                depth += 1 if event == "start" else -1
                if not depth:
                    if last is not None and (parent := last.getparent()) is not None:
                        parent.remove(last)
                    yield element
                    if may_be_large:
                        _empty_children(element)
                    element.clear()
                    last, may_be_large = element, False
        parser.close()

    def chunks(self, part: str) -> Iterator[bytes]:
        about = self._parts[part.lower()]
        if about.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("It cannot be unpacked a little at a time")
        self._check_size(about.file_size)
        with self._zip.open(about) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def _fed(self, parser: Any, part: str) -> Iterator[None]:
        for chunk in self.chunks(part):
            if b"<!ENTITY" in chunk:
                raise ValueError("No office program writes entities")
            self._bytes += len(chunk)
            self._elements += chunk.count(b"<") - chunk.count(b"</")
            self._check_size(self._bytes)
            check_elements(self._elements, self._max_elements)
        try:
            for chunk in self.chunks(part):
                yield parser.feed(chunk)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise Invalid(Phrase("Its markup is nested more than {most} levels deep.", most=MAX_DEPTH)) from None
            raise

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise Invalid(Phrase("It unpacks to more than {most} MB. Split it.", most=self._max_bytes // 10**6))


def _empty_children(element: Element) -> None:
    """Works from the leaves up. lxml takes quadratic time to detach a branch if Python still refers to any of it."""
    for inner in element:
        if len(inner):
            _empty_children(inner)
            inner.clear()


@lru_cache(1024)
def local(tag: object) -> str:
    """Returns a name without its namespace, which differs between the strict and the usual form of a format."""
    return str(tag).rpartition("}")[2]


def attribute(element: Element, name: str = "val", default: str = "") -> str:
    """Returns the last attribute of this name, in any namespace. The element may be missing."""
    for key, value in () if element is None else reversed(element.items()):
        if local(key) == name:
            return str(value)
    return default


def child(element: Element, *path: str) -> Element:
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def children(element: Element, name: str) -> list[Element]:
    return [] if element is None else list(element.iterchildren(f"{{*}}{name}"))

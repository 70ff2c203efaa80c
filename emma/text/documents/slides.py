"""The slides of a PowerPoint file, each with its speaker's notes."""

from collections.abc import Iterator

from emma.text.documents.drawings import drawn_paragraphs
from emma.text.documents.package import Element, Package, attribute, child, children
from emma.text.documents.reading import Reading
from emma.text.documents.tables import on_one_line

TITLES = ("title", "ctrTitle")


def slide_paragraphs(data: bytes, reading: Reading) -> Iterator[str]:
    package = Package(data)
    presentation = package.tree(package.main)
    if not presentation.tag.endswith("}presentation"):
        raise ValueError("It is some other program's file")
    for number, entry in enumerate(children(child(presentation, "sldIdLst"), "sldId"), start=1):
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        part = package.relations(package.main)[link].part
        slide = package.tree(part)
        titles: list[str] = []
        body: list[str] = []
        for shape in _shapes(slide):
            (titles if _role(shape) in TITLES else body).extend(drawn_paragraphs(shape, package, part, reading))
        for notes in package.related(part, "notesSlide"):
            for shape in _shapes(package.tree(notes)):
                if _role(shape) in ("body", ""):
                    body += (f"Notes: {text}" for text in drawn_paragraphs(shape, package, notes, reading) if text)
        for comments in package.related(part, "comments"):
            for comment in children(package.tree(comments), "cm"):
                body.append("Comment: " + " ".join(comment.itertext("{*}text", "{*}t", with_tail=False)))
        if any(titles + body):
            hidden = " (hidden)" * (slide.get("show") in ("0", "false"))
            yield f"# Slide {number}{hidden}: {on_one_line(' '.join(titles))}".removesuffix(": ")
            yield from body


def _shapes(slide: Element) -> list[Element]:
    """Returns a slide's shapes in the order in which PowerPoint reads them aloud."""
    return [shape for shape in child(slide, "cSld", "spTree") if attribute(shape.find("*/{*}cNvPr"), "hidden") != "1"]


def _role(shape: Element) -> str:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "type")

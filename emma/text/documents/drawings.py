"""The text, tables, charts and diagrams that Office draws in the same way in slides, documents and sheets."""

from collections import Counter
from collections.abc import Iterator

from emma.text.documents.cell_formats import displayed
from emma.text.documents.headers import Row
from emma.text.documents.marks import raised, struck
from emma.text.documents.numbering import numeral
from emma.text.documents.package import Element, Package, attribute, child, children, local
from emma.text.documents.reading import Reading
from emma.text.documents.tables import on_one_line, table_paragraphs

UNREADABLE = {"pic": "picture", "imagedata": "picture", "oleObj": "embedded object", "OLEObject": "embedded object"}
NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}


def drawn_paragraphs(element: Element, package: Package, part: str, reading: Reading) -> Iterator[str]:
    """Yields all that an element of a part draws."""
    match name := local(element.tag):
        case "txBody" | "rich":
            yield _text(element)
        case "tbl":
            yield from table_paragraphs(_rows(element))
        case "chart" if link := attribute(element, "id"):
            yield from _chart(package.tree(package.relations(part)[link].part), reading)
        case "relIds":
            diagram = package.tree(package.relations(part)[attribute(element, "dm")].part)
            yield from (_text(child(point, "t")) for point in diagram.iter("{*}pt"))
        case _ if name in UNREADABLE:
            reading.skipped[UNREADABLE[name]] += 1
        case _:
            # Alternatives say the same thing, each for another program.
            for inner in element[:1] if name == "AlternateContent" else element:
                yield from drawn_paragraphs(inner, package, part, reading)


def _text(body: Element) -> str:
    lines = []
    counts: Counter[int] = Counter()  # Of the numbered paragraphs at each level
    for paragraph in children(body, "p"):
        line = ""
        for run in paragraph:
            words = "\n" if local(run.tag) == "br" else "".join(run.itertext("{*}t", with_tail=False))
            if int(attribute(child(run, "rPr"), "baseline", "0").rstrip("%")) > 0:
                words = raised(words, line)
            line += words if attribute(child(run, "rPr"), "strike", "noStrike") == "noStrike" else struck(words)
        level, numbering = int(attribute(child(paragraph, "pPr"), "lvl", "0")), child(paragraph, "pPr", "buAutoNum")
        if line:
            counts = Counter(
                {above: count for above, count in counts.items() if above < level + (numbering is not None)}
            )
        if line and numbering is not None:
            number = int(attribute(numbering, "startAt", "1")) + counts[level]
            line = f"{numeral(number, NUMERALS.get(attribute(numbering, 'type')[:7], ''))}. {line}"
            counts[level] += 1
        lines.append(line)
    return "\n".join(lines)


def _rows(table: Element) -> Iterator[Row]:
    above: Row = {}
    for line in children(table, "tr"):
        row: Row = {}
        for column, cell in enumerate(children(line, "tc")):
            if attribute(cell, "vMerge") in ("1", "true"):
                text = above.get(column)
            elif attribute(cell, "hMerge") in ("1", "true"):
                text = row.get(column - 1)
            else:
                text = on_one_line(_text(child(cell, "txBody")))
            if text:
                row[column] = text
        yield (above := row)


def _chart(chart: Element, reading: Reading) -> Iterator[str]:
    """Yields a chart's titles, and the figures that it keeps a copy of."""
    yield from map(_text, chart.iter("{*}rich"))
    all_series = list(chart.iter("{*}ser"))
    reading.skipped["chart"] += not all_series
    for series in all_series:
        name = " ".join(series.xpath("*[local-name()='tx']//*[local-name()='v']/text()"))
        labels, values = _points(series, "cat") or _points(series, "xVal"), _points(series, "val")
        points = (f"{labels.get(i, int(i) + 1)}: {value}" for i, value in (values or _points(series, "yVal")).items())
        yield f"Chart {name}".strip() + f". {'; '.join(points)}"


def _points(series: Element, name: str) -> dict[str, str]:
    points: dict[str, str] = {}
    for point in series.iterfind(f"{{*}}{name}//{{*}}pt"):
        value, code = point.findtext("{*}v", ""), point.getparent().findtext("{*}formatCode")
        points.setdefault(point.get("idx"), displayed(float(value), code) if code and value[-1:].isdigit() else value)
    return points

"""Documents. An input is the markup inside a file, which is wrapped so that it reaches Emma's own code."""

import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from xml.sax.saxutils import quoteattr

from parsers.target import Target, literals_in

TAGS = ("p", "div", "table", "tr", "td", "th", "ul", "ol", "li", "pre", "h1", "s", "sup", "a href=/a", "td colspan=99")
HTML = [*(f"<{tag}>" for tag in (*TAGS, "td rowspan=99", "br")), *(f"</{tag}>" for tag in TAGS[:13])]
HTML += ["<!--", "<", "<a ", "&", "a", "Some words §. ", " ", "\n", "<p>Some words §.</p>", "<tr><td>a§<td>1"]
SPACES = " ".join(f'xmlns:{short}="{short}"' for short in "ar")
SPACES += ' xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def _reading(name: str, wrap: Callable[[str], bytes] = str.encode) -> Callable[[str], None]:
    from emma.base.errors import Invalid
    from emma.text.documents import read_document

    def parse(text: str) -> None:
        with suppress(Invalid):
            assert "\0" not in read_document(name, wrap(text)).encode().decode()

    return parse


def _package(parts: dict[str, str], **relations: str) -> bytes:
    """Zips parts, of which `main.xml` is the document. It refers to each of `relations` by its kind."""

    def listing(links: dict[str, str]) -> str:
        return "<a>" + "".join(f'<Relationship Id="{a}" Type="/{a}" Target="{b}"/>' for a, b in links.items()) + "</a>"

    listings = {"_rels/.rels": listing({"officeDocument": "main.xml"}), "_rels/main.xml.rels": listing(relations)}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, markup in (parts | listings).items():
            package.writestr(name, markup)
    return file.getvalue()


def _within(*tags: str) -> tuple[str, str]:
    return "".join(f"<{tag}>" for tag in tags), "".join(f"</{tag.split()[0]}>" for tag in reversed(tags))


def html_files() -> Target:
    return Target(_reading("a.html"), HTML, frames=[("", ""), ("<table><tr>", ""), ("<pre>", ""), ("<ol>", "")])


def csv_files() -> Target:
    parts = [*',;\t"\n\r a1語', "a,b\n", "c§,", "1,2\n", '""', "sep=;\n", ",,,\n", "a§\n"]
    return Target(_reading("a.csv"), parts, frames=[("", ""), ("Name,Price\n", "")])


def word_files() -> Target:
    def wrap(body: str) -> bytes:
        return _package({"main.xml": f"<w:document {SPACES}><w:body>{body}</w:body></w:document>"})

    marks = ("", "<w:strike/>", '<w:vertAlign w:val="superscript"/>', "<w:vanish/>")
    runs = [f"<w:r><w:rPr>{mark}</w:rPr><w:t>{text}</w:t></w:r>" for mark in marks for text in "1 "]
    runs += ["<w:r><w:tab/></w:r>", "<w:r><w:br/></w:r>", '<w:r><w:footnoteReference w:id="§"/></w:r>']
    runs += [f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "end")]
    styles = ("", "<w:rPr><w:del/></w:rPr>", '<w:pStyle w:val="s§"/>', '<w:numPr><w:numId w:val="1"/></w:numPr>')
    paragraphs = [f"<w:p><w:pPr>{style}</w:pPr>{runs[0]}</w:p>" for style in styles]
    cells = [
        f"<w:tc><w:tcPr>{how}</w:tcPr>{paragraphs[0]}</w:tc>" for how in ("", "<w:vMerge/>", '<w:gridSpan w:val="9"/>')
    ]
    rows = [f"<w:tr>{first}{cell}</w:tr>" for first in ("", cells[0]) for cell in cells]
    nests = [(), ("w:p",), ("w:tbl",), ("w:tbl", "w:tr"), ("w:tbl", "w:tr", "w:tc")]
    parts = [*runs, *paragraphs, *cells, *rows, f"<w:tbl>{rows[0]}</w:tbl>"]
    return Target(_reading("a.docx", wrap), parts, frames=[_within(*nest) for nest in nests], length=400_000)


def unseen_text() -> Target:
    """What a file's public link is checked by. Its caller takes any error for a damaged file."""
    from emma.text.documents.unseen import all_text

    def parse(text: str) -> None:
        with suppress(SyntaxError):  # Of the XML
            all_text("a.docx", _package({"main.xml": f"<a>{text}</a>"}))

    parts = ["<p>", "</p>", "<p>a§</p>", "<p/>", "<t>a</t>", "<si><t>a</t></si>", "a", "<!-- a -->"]
    return Target(parse, parts, frames=[_within(), _within("p")], length=256_000)


def slide_files() -> Target:
    def wrap(shapes: str) -> bytes:
        main = f'<a:presentation {SPACES}><sldIdLst><sldId r:id="slide"/></sldIdLst></a:presentation>'
        slide = f"<sld {SPACES}><cSld><spTree>{shapes}</spTree></cSld></sld>"
        return _package({"main.xml": main, "slide.xml": slide}, slide="slide.xml")

    runs = [f"<a:r><a:rPr {how}/><a:t>1</a:t></a:r>" for how in ("", 'baseline="30000"', 'strike="sngStrike"')]
    cell = f"<a:tc><a:txBody>{(paragraph := f'<a:p>{runs[0]}</a:p>')}</a:txBody></a:tc>"
    parts = [
        *runs,
        "<a:br/>",
        paragraph,
        cell,
        '<a:tc hMerge="1"/>',
        f"<a:tr>{cell}</a:tr>",
        '<a:tr><a:tc vMerge="1"/></a:tr>',
    ]
    nests = [
        (),
        ("a:sp", "a:txBody"),
        ("a:sp", "a:txBody", "a:p"),
        ("a:graphicFrame", "a:tbl"),
        ("a:graphicFrame", "a:tbl", "a:tr"),
    ]
    return Target(_reading("a.pptx", wrap), parts, frames=[_within(*nest) for nest in nests], length=256_000)


def excel_files() -> Target:
    def wrap(rows: str) -> bytes:
        main = f'<workbook {SPACES}><sheets><sheet name="a" r:id="sheet"/></sheets></workbook>'
        return _package({"main.xml": main, "sheet.xml": f'<worksheet xmlns="x">{rows}</worksheet>'}, sheet="sheet.xml")

    cells = ["<c><v>1</v></c>", "<c/>", '<c t="str"><v>a§</v></c>', '<c r="XFD1"><v>1</v></c>']
    runs = [f"<r><rPr>{mark}</rPr><t>1</t></r>" for mark in ("", "<strike/>", '<vertAlign val="superscript"/>')]
    merges = [f'<mergeCell ref="{span}"/>' for span in ("A§:B§", "A1:A999999", "A§:XFD§", "A§:A999999")]
    parts = [*cells, *runs, *merges, *(f"<row>{cell * count}</row>" for cell in cells for count in (1, 2))]
    nests = [(), (), ("row",), ("row", 'c t="inlineStr"', "is")]
    return Target(_reading("a.xlsx", wrap), parts, frames=[_within(*nest) for nest in nests], length=256_000)


def cell_formats() -> Target:
    def wrap(code: str) -> bytes:
        main = f'<workbook {SPACES}><sheets><sheet name="a" r:id="sheet"/></sheets></workbook>'
        styles = f'<a><numFmts><numFmt numFmtId="200" formatCode={quoteattr(code)}/></numFmts>'
        styles += '<cellXfs><xf numFmtId="200"/></cellXfs></a>'
        sheet = '<worksheet xmlns="x"><row><c><v>45000.25</v></c><c><v>-1e300</v></c></row></worksheet>'
        return _package({"main.xml": main, "sheet.xml": sheet, "s.xml": styles}, sheet="sheet.xml", styles="s.xml")

    return Target(
        _reading("a.xlsx", wrap), [*"0#?,.%ymdhs" * 4, *literals_in("text/documents/cell_formats.py")], length=16_000
    )


def ods_files() -> Target:
    from emma.text.documents.sheets_ods import TABLE

    def wrap(rows: str) -> bytes:
        content = f'<d xmlns:t="{TABLE.strip("{}")}"><t:table t:name="a">{rows}</t:table></d>'
        return _package({"content.xml": content, "META-INF/manifest.xml": "<manifest/>"})

    spans = ("", 't:number-rows-spanned="9999"', 't:number-columns-spanned="99"', 't:number-columns-repeated="9"')
    cells = [f"<t:table-cell {span}><t:p>a§</t:p></t:table-cell>" for span in spans]
    parts = [*cells, *(f"<t:table-row>{cell}</t:table-row>" for cell in cells), "<t:covered-table-cell/>", "<t:s/>"]
    nests = [(), ("t:table-row",), ("t:table-row", "t:table-cell", "t:p")]
    parts += ["<t:span>a</t:span>", "<t:p>a</t:p>"]
    return Target(_reading("a.ods", wrap), parts, frames=[_within(*nest) for nest in nests], length=256_000)


def pdf_files() -> Target:
    from tests.features.knowledge.files import drawn

    places = ("50 50", "§ 50", "50 §", "§ §", "§0 §", "§0 50")
    parts = [f"BT /F {size} Tf {place} Td (a§) Tj ET " for place in places for size in (0.2, 10)]
    parts += ["0 § m 800 § l S ", "§ 0 m § 800 l S ", "§ § 9 9 re S ", "50 53 m 60 53 l S ", "1 0 0 1 0.3 0.5 cm "]
    parts += ["1 0 0 1 0 0.5 cm BT /F 0.3 Tf 9 0 Td (a) Tj 9 0 Td (1) Tj ET ", "q "]
    return Target(_reading("a.pdf", drawn), parts, length=64_000)


TARGETS = [html_files, csv_files, word_files, unseen_text, slide_files, excel_files, cell_formats, ods_files, pdf_files]

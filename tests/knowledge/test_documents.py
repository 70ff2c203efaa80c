import io
import zipfile

import docx
import pypdf
import pytest
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from emma.documents import MAX_BYTES, html_to_text, read_document
from emma.errors import Invalid


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def pdf(text, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content = pypdf.PdfWriter(), StreamObject()
    content.set_data(f"BT /F 12 Tf 20 20 Td ({text}) Tj ET".encode())
    page = writer.add_blank_page(200, 200)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F=font))
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    return saved(writer.write)


def zip_bomb(stream):
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * (MAX_BYTES + 1))


def test_a_pdf_gives_its_text():
    assert read_document("A.PDF", pdf("Lunch is at noon.")) == "Lunch is at noon."


def test_a_word_file_keeps_headings_and_tables_in_order():
    document = docx.Document()
    document.add_heading("Menu")
    table = document.add_table(2, 2)
    for index, text in enumerate(["Item", "Price", "Tea", "3"]):
        table.cell(*divmod(index, 2)).text = text
    document.add_paragraph("Cash only.")
    assert read_document("a.docx", saved(document.save)) == "# Menu\n\nItem: Tea; Price: 3\n\nCash only."


def test_html_gives_what_a_reader_sees():
    html = """<title>Tab</title><style>p {}</style><h2>Café</h2><p>Open <b>da</b>ily &amp;
        late<br>at <a href="https://example.com/map">the quay</a></p><script>run()</script>
        <div style="display: none">Hidden orders</div><table><tr><td>Tea<td>3</table><ul><li>One<li>Two</ul>"""
    expected = "## Café\n\nOpen daily & late\nat the quay (https://example.com/map)\n\nTea | 3\n\n- One\n- Two"
    assert html_to_text(html) == expected


@pytest.mark.parametrize(
    "data",
    [
        b'Item,Price\nTea,"1,5"\nCake,3\n',
        b"\xef\xbb\xbfItem;Price\r\nTea;1,5\r\n;\r\n\r\nCake;3\r\n",
        b"sep=|\rItem|Price\rTea|1,5\rCake|3",
        b"Item\tPrice\t\nTea\t 1,5\t\nCake\t3\t\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert read_document("a.csv", data) == "Item: Tea; Price: 1,5\n\nItem: Cake; Price: 3"


def test_a_title_above_a_table_is_not_taken_for_its_header():
    assert read_document("a.csv", b"Menu;\n\nItem;Price\nTea;3\n") == "Menu\n\nItem: Tea; Price: 3"


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.xlsx", lambda: b"x", "not a Markdown"),
        ("a.txt", lambda: "blå".encode("latin-1"), "not UTF-8"),
        ("a.txt", lambda: "blue".encode("utf-16-le"), "not UTF-8"),
        ("a.md", lambda: b" \n", "no text"),
        ("a.md", lambda: b"x" * (MAX_BYTES + 1), "larger than"),
        ("a.pdf", lambda: b"%PDF-1.4 cut short", "damaged"),
        ("a.pdf", lambda: pdf(""), "text recognition"),
        ("a.pdf", lambda: pdf("Hello", "secret"), "password"),
        ("a.docx", lambda: b"plain", "damaged"),
        ("a.docx", lambda: saved(zip_bomb), "unpacks to"),
        ("a.html", lambda: b"<div>" * 100_000, "nested"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(name, make, cause):
    with pytest.raises(Invalid, match=cause):
        read_document(name, make())

import asyncio
import zipfile

import docx
import pytest

from emma.base.errors import Invalid
from emma.base.worker import Limits, Worker
from emma.text.documents import MAX_BYTES, html_to_text, read_document
from tests.features.knowledge.files import cell, paragraph, pdf, saved, table, word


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
        ("a.zip", lambda: b"x", "not a Markdown"),
        ("a.xlsx", lambda: b"x", "damaged"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.pptx", lambda: word(paragraph("Hello")), "damaged"),
        ("a.txt", lambda: bytes(range(256)), "not text"),
        ("a.md", lambda: b" \n", "no text"),
        ("a.md", lambda: b"x" * (MAX_BYTES + 1), "larger than"),
        ("a.pdf", lambda: b"%PDF-1.4 cut short", "damaged"),
        ("a.pdf", lambda: pdf(""), "no text"),
        ("a.pdf", lambda: pdf("Hello", "secret"), "password"),
        ("a.docx", lambda: b"plain", "damaged"),
        ("a.docx", lambda: saved(zip_bomb), "unpacks to"),
        ("a.html", lambda: b"<div>" * 100_000, "nested"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(name, make, cause):
    with pytest.raises(Invalid, match=cause):
        read_document(name, make())


def read_in_little_memory(name, data):
    async def read():
        worker = Worker()
        try:
            return await worker.run(read_document, name, data, owner="alice", limits=Limits(120, megabytes=250))
        finally:
            await worker.close()

    return asyncio.run(read())


COSTLY = {
    "empty paragraphs": ("a.docx", lambda: word("<w:p/>" * 8_000_000), "2,000,000 elements"),
    "a wide span": ("a.docx", lambda: word(table(cell("a", 10**9))), "1,000 columns"),
    "a long cell spanned": ("a.docx", lambda: word(table(cell("a" * 900_000, 1000))), "20,000,000 characters"),
    "a long cell merged down": (
        "a.docx",
        lambda: word(table(cell("a" * 900_000, merge="restart"), *[cell(merge="continue")] * 5000)),
        "20,000,000 characters",
    ),
    "nested tables": ("a.docx", lambda: word("<w:tbl><w:tr><w:tc>" * 5000), "250 levels"),
    "entities": ("a.docx", lambda: word(paragraph("&a;"), '<!DOCTYPE d [<!ENTITY a "b">]>'), "damaged"),
    "many rows": ("a.csv", lambda: b"item,price,city\n" + b"Tea,12.50,Oslo\n" * 3_200_000, "20,000,000 characters"),
    "blank rows": ("a.csv", lambda: b"\n" * 48_000_000, "2,000,000 rows"),
    "a long row": ("a.csv", lambda: b'"a\n",' * 9_000_000, "1,000,000 characters"),
    "a wide row": ("a.csv", lambda: b"a," * 400_000, "20,000 columns"),
    "a long header": ("a.csv", lambda: b"a" * 10_000 + b",b\n" + b"1,2\n" * 5_000_000, "20,000,000 characters"),
    "stray tags": ("a.html", lambda: b"<b>" * 900 + b"</i>" * 10_000_000, "2,000,000 elements"),
    "many pages": ("a.pdf", lambda: pdf("a", pages=5001), "5,000 pages"),
}


@pytest.mark.parametrize(("name", "make", "limit"), COSTLY.values(), ids=COSTLY)
def test_a_costly_file_is_refused_in_little_memory_with_the_limit_named(name, make, limit):
    with pytest.raises(Invalid, match=limit):
        read_in_little_memory(name, make())


def test_large_files_within_the_limits_are_read_whole_in_little_memory():
    assert read_in_little_memory("a.docx", word("<w:p/>" * 1_500_000 + paragraph("The end"))) == "The end"
    rows = read_in_little_memory("a.csv", b"Item,Price\n" + b"Tea,3\n" * 500_000)
    assert rows.split("\n\n") == ["Item: Tea; Price: 3"] * 500_000
    assert read_in_little_memory("a.pdf", pdf("Page", pages=200)).split() == ["Page"] * 200


def test_a_merged_cell_is_repeated_in_every_row_and_column_that_it_covers():
    rows = [cell("Shop") + cell("Item", span=2), cell("Quay", merge="restart") + cell("Tea") + cell("hot")]
    rows += [cell(merge="continue") + cell("Cake", span=2)] * 5000
    text = read_document("a.docx", word(table(*rows) + table(cell("Next") + cell("table"))))
    cakes = ["Shop: Quay; Item: Cake; Item: Cake"] * 5000
    assert text.split("\n\n") == ["Shop: Quay; Item: Tea; Item: hot", *cakes, "Next | table"]

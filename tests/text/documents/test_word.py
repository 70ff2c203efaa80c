"""All that Word shows, wherever it sits in the file."""

import io
import zipfile

import docx
import pytest
from PIL import Image

from emma.text.documents import read_document, read_file
from tests.features.knowledge.files import cell, paragraph, saved, table, word

MC = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
BOX = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def control(content):
    return f'<w:sdt><w:sdtPr><w:alias w:val="Field"/></w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>'


@pytest.mark.parametrize(
    ("inside", "shown"),
    [
        (f"<w:del><w:r><w:delText>20</w:delText><w:tab/></w:r></w:del><w:ins>{run('25')}</w:ins>", "25"),
        (f"<w:moveFrom>{run('old')}</w:moveFrom><w:moveTo>{run('new')}</w:moveTo>", "new"),
        (f"<w:ins><w:del>{run('both')}</w:del></w:ins>", ""),
        (control(f"<w:smartTag><w:fldSimple>{run('Oslo')}</w:fldSimple></w:smartTag>"), "Oslo"),
        (f"<w:r><w:instrText>PAGE</w:instrText></w:r>{run('7')}", "7"),
        (run("hidden", "<w:vanish/>") + run("shown", '<w:vanish w:val="0"/>'), "shown"),
        (run("once hidden", "<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>"), "once hidden"),
        (run("2", "<w:strike/>") + run("0", "<w:strike/>") + run("25"), "~~20~~25"),
        (run("950") + run("1", '<w:vertAlign w:val="superscript"/>'), "950[^1]"),
        (run("4") + run("th", '<w:vertAlign w:val="superscript"/>'), "4th"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>', "✓"),
        (
            '<w:r><w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData></w:r>',
            "☒",
        ),
        (f"<w:r><w:ruby><w:rt>{run('ちゃ')}</w:rt><w:rubyBase>{run('茶')}</w:rubyBase></w:ruby></w:r>", "茶(ちゃ)"),
        (f"<m:f {MATH}><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>", "(1)/(2)"),
    ],
)
def test_a_paragraph_reads_as_word_shows_it(inside, shown):
    assert read_document("a.docx", word(f"<w:p>{run('Is ')}{inside}{run('.')}</w:p>")) == f"Is {shown}."


def test_a_text_box_is_read_once_after_its_paragraph():
    both = (
        f"<mc:AlternateContent {MC}><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent>"
    )
    assert (
        read_document("a.docx", word(f"<w:p>{run('One ')}<w:r>{both}</w:r>{run('line')}</w:p>")) == "One line\n\nBoxed"
    )


def test_deleted_rows_and_paragraph_ends_are_gone_and_inner_tables_are_not():
    joined = f"<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run('Dogs are ')}</w:p>{paragraph('welcome')}"
    inner = f"<w:tc>{table(cell('hot') + cell('3'))}</w:tc>"
    rows = [
        cell("Item") + cell("Price"),
        "<w:trPr><w:del/></w:trPr>" + cell("Ale") + cell("9"),
        control(cell("Tea")) + inner,
    ]
    assert (
        read_document("a.docx", word(joined + control(table(*rows)))) == "Dogs are welcome\n\nItem: Tea; Price: hot | 3"
    )


def test_margins_numbers_and_comments_are_read_and_a_picture_is_named():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.sections[0].footer.paragraphs[0].text = "Quay Ltd"
    document.add_paragraph("Lock up", "List Number")
    document.add_comment(document.add_paragraph("Leave", "List Number").runs, "By six", "Mei")
    document.add_picture(io.BytesIO(saved(lambda file: Image.new("L", (9, 9)).save(file, "png"))))
    reading = read_file("a.docx", saved(document.save))
    assert reading.unread == "Not read: 1 picture."
    expected = ["Draft", "1. Lock up", "2. Leave", "Comment by Mei: By six", "Quay Ltd", "[Not read: 1 picture.]"]
    assert reading.text.split("\n\n") == expected


def test_a_footnote_is_numbered_and_one_that_was_deleted_is_left_out():
    marks = '<w:del><w:r><w:footnoteReference w:id="4"/></w:r></w:del><w:r><w:footnoteReference w:id="5"/></w:r>'
    notes = "".join(
        f'<w:footnote w:id="{id}">{paragraph(text)}</w:footnote>' for id, text in [(4, "Old"), (5, "Heated")]
    )
    link = b'<Relationship Id="n" Type="x/footnotes" Target="notes.xml"/></Relationships>'
    plain = zipfile.ZipFile(io.BytesIO(word(f"<w:p>{run('950')}{marks}</w:p>")))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name in plain.namelist():
            package.writestr(name, plain.read(name).replace(b"</Relationships>", link))
        package.writestr("word/notes.xml", f'<w:footnotes xmlns:w="w">{notes}</w:footnotes>')
    assert read_document("a.docx", file.getvalue()) == "950[^1]\n\n[^1]: Heated"

"""Small files that ask for a great deal of work."""

import io
import zipfile

import docx
import pypdf
from PIL import Image
from pypdf.generic import DictionaryObject, NameObject, StreamObject, read_object


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def word(body, prologue=""):
    """A Word file with this markup in its body."""
    blank, stream = zipfile.ZipFile(io.BytesIO(saved(docx.Document().save))), io.BytesIO()
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    main = f'{prologue}<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        for name in blank.namelist():
            package.writestr(name, main if name == "word/document.xml" else blank.read(name))
    return stream.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def cell(text="", span=1, merge=None):
    merged = f'<w:vMerge w:val="{merge}"/>' if merge else ""
    return f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/>{merged}</w:tcPr>{paragraph(text)}</w:tc>'


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"


def pdf(text, password=None, *, padding="", pages=1):
    """The pages share one stream."""

    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content = pypdf.PdfWriter(), StreamObject()
    content.set_data(f"{padding}BT /F 12 Tf 20 20 Td ({text}) Tj ET".encode())
    page = writer.add_blank_page(200, 200)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F=font))
    page.replace_contents(content.flate_encode())
    for _ in range(pages - 1):
        writer.add_blank_page(200, 200).update(page)
    if password:
        writer.encrypt(password)
    return saved(writer.write)


def drawn(*pages, annotations=()):
    """A PDF whose pages have these drawing commands, with Helvetica as /F."""

    def parsed(text):
        return read_object(io.BytesIO(f"<< {text} >>".encode()), None)

    writer = pypdf.PdfWriter()
    for commands in pages:
        page, content = writer.add_blank_page(800, 800), StreamObject()
        content.set_data(commands.encode())
        page[NameObject("/Resources")] = parsed("/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>")
        page.replace_contents(content.flate_encode())
    for annotation in annotations:
        writer.add_annotation(0, parsed(annotation))
        writer.root_object[NameObject("/AcroForm")] = parsed("/Fields []")
    return saved(writer.write)


def scan(pages=1):
    first, *rest = [Image.new("L", (200, 300), 200)] * pages
    return saved(lambda file: first.save(file, "pdf", save_all=True, append_images=rest))

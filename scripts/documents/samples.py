"""Documents written as flat OpenDocument, for LibreOffice to save in each format that Emma reads."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ODF = {"office": "office", "text": "text", "table": "table", "draw": "drawing", "style": "style", "form": "form"}
ODF |= {"number": "datastyle", "presentation": "presentation", "fo": "xsl-fo-compatible", "svg": "svg-compatible"}
SPACES = " ".join(f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for short, name in ODF.items())
SPACES += ' xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xlink="http://www.w3.org/1999/xlink"'
SPACES += ' xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2"'

STYLES = """
<style:style style:name="ruled" style:family="table-cell">
 <style:table-cell-properties fo:border="0.5pt solid #000000" fo:padding="0.1cm"/></style:style>
<style:style style:name="right" style:family="paragraph"><style:paragraph-properties fo:text-align="end"/></style:style>
<style:style style:name="full" style:family="paragraph">
 <style:paragraph-properties fo:text-align="justify" fo:margin-bottom="0.3cm"/></style:style>
<style:style style:name="up" style:family="text"><style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:name="two" style:family="section">
 <style:section-properties><style:columns fo:column-count="2" fo:column-gap="0.8cm"/></style:section-properties>
</style:style>
<text:list-style style:name="numbers">
 <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix=".">
  <style:list-level-properties text:min-label-width="0.8cm"/></text:list-level-style-number>
 <text:list-level-style-number text:level="2" style:num-format="a" style:num-suffix=")">
  <style:list-level-properties text:min-label-width="1.6cm"/></text:list-level-style-number></text:list-style>
<style:page-layout style:name="page"><style:page-layout-properties fo:margin="2cm"/></style:page-layout>
<number:date-style style:name="day"><number:day/><number:text> </number:text><number:month number:textual="true"/>
 <number:text> </number:text><number:year number:style="long"/></number:date-style>
<number:time-style style:name="clock"><number:hours number:style="long"/><number:text>:</number:text>
 <number:minutes number:style="long"/></number:time-style>
<number:percentage-style style:name="share"><number:number number:decimal-places="1" number:min-decimal-places="1"
 number:min-integer-digits="1"/><number:text>%</number:text></number:percentage-style>
<number:number-style style:name="money"><number:text>kr </number:text><number:number number:decimal-places="2"
 number:min-decimal-places="2" number:min-integer-digits="1" number:grouping="true"/></number:number-style>
<number:number-style style:name="code"><number:number number:decimal-places="0" number:min-integer-digits="4"/>
</number:number-style>
""" + "".join(
    f'<style:style style:name="{name}" style:family="table-cell" style:data-style-name="{name}"/>'
    for name in ("day", "clock", "share", "money", "code")
)


def document(kind: str, body: str, master: str = "") -> str:
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {SPACES} office:version="1.3" '
        f'office:mimetype="application/vnd.oasis.opendocument.{kind}">'
        f"<office:automatic-styles>{STYLES}</office:automatic-styles><office:master-styles>"
        f'<style:master-page style:name="Standard" style:page-layout-name="page">{master}</style:master-page>'
        f"</office:master-styles><office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"
    )


def paragraph(text: str, style: str = "full") -> str:
    return f'<text:p text:style-name="{style}">{text}</text:p>'


def typed(style: str, value: object) -> str:
    """A spreadsheet cell with only its value, so that LibreOffice decides how it is displayed."""
    kind, field = {"day": ("date", "date-value"), "clock": ("time", "time-value")}.get(style, ("float", "value"))
    return f'<table:table-cell table:style-name="{style}" office:value-type="{kind}" office:{field}="{value}"/>'


def table(name: str, rows: Iterable[list[str]], style: str = "plain") -> str:
    def cell(text: str) -> str:
        if text.startswith("<table:"):
            return text
        content = paragraph(text, "right" if text[:1].isdigit() else "plain")
        return f'<table:table-cell table:style-name="{style}" office:value-type="string">{content}</table:table-cell>'

    rows = list(rows)
    columns = f'<table:table-column table:number-columns-repeated="{len(rows[-1])}"/>'
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return f'<table:table table:name="{name}">{columns}{body}</table:table>'


def frame(content: str, top: int, extra: str = "") -> str:
    return f'<draw:frame {extra} svg:x="2cm" svg:y="{top}cm" svg:width="14cm" svg:height="1.5cm">{content}</draw:frame>'


def box(text: str, top: int, extra: str = "") -> str:
    return frame(f"<draw:text-box>{paragraph(text)}</draw:text-box>", top, extra)


def convert(source: Path, suffix: str) -> Path:
    if not shutil.which("soffice"):
        sys.exit("Install LibreOffice: `soffice` is not on the PATH.")
    profile = f"-env:UserInstallation={(source.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", source.parent, source]
    subprocess.run(command, check=True, capture_output=True)
    return source.with_suffix(f".{suffix}")

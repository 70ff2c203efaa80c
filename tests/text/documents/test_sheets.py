"""Workbooks and slides."""

import io
import zipfile
from datetime import date

import openpyxl
import pptx
import pytest
import xlwt
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from emma.base.errors import Invalid
from emma.text.documents import read_document
from emma.text.documents.cell_formats import displayed
from emma.text.documents.package import Package
from tests.features.knowledge.files import saved

ROWS = [["Shop", "Day", "Price"], ["Quay", date(2027, 3, 4), 1234.5], [None, None, 7]]
CODES = ["General", "d mmm yyyy", '#,##0.00 "kr"']
READ = [
    "# Orders",
    "Shop: Quay; Day: 4 Mar 2027; Price: 1,234.50 kr",
    "Shop: Quay; Price: 7.00 kr",
    "# Old (hidden)",
    "茶",
]


def xlsx():
    book = openpyxl.Workbook()
    book.active.title = "Orders"
    for number, row in enumerate(ROWS, start=1):
        for column, value in enumerate(row):
            book.active.cell(number, column + 1, value).number_format = CODES[column]
    book.active.merge_cells("A2:A3")
    book.create_sheet("Empty")
    book.create_sheet("Old").append(["茶"])
    book["Old"].sheet_state = "hidden"
    return saved(book.save)


def xls():
    book = xlwt.Workbook()
    sheet, old = book.add_sheet("Orders", cell_overwrite_ok=True), book.add_sheet("Old")
    for number, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(number, column, value, xlwt.easyxf(num_format_str=CODES[column]))
    sheet.merge(1, 2, 0, 0)
    old.write(0, 0, "茶")
    old.visibility = 1
    return saved(book.save)


def ods(repeated=1):
    def cell(text, more=""):
        return f"<t:table-cell {more}><x:p>{text}</x:p></t:table-cell>"

    rows = [
        "".join(map(cell, ROWS[0])),
        cell("Quay", 't:number-rows-spanned="2"') + cell("4 Mar<x:s/>2027") + cell("1,234.50 kr"),
        "<t:covered-table-cell/><t:table-cell/>" + cell("7.00 kr"),
    ]
    blank = (
        '<t:table-row t:number-rows-repeated="1048000"><t:table-cell t:number-columns-repeated="16384"/></t:table-row>'
    )
    content = f"""<d xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0" xmlns:x="x" xmlns:s="s">
        <s:style s:name="h"><s:table-properties t:display="false"/></s:style>
        <t:table t:name="Orders">{"".join(f"<t:table-row>{row}</t:table-row>" for row in rows)}{blank}</t:table>
        <t:table t:name="Old" t:style-name="h">
        <t:table-row t:number-rows-repeated="{repeated}">{cell("茶")}</t:table-row></t:table></d>"""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("content.xml", content)
        package.writestr("META-INF/manifest.xml", "<manifest/>")
    return file.getvalue()


@pytest.mark.parametrize("make", [xlsx, xls, ods])
def test_every_sheet_reads_as_it_is_displayed(make):
    assert read_document(f"a.{make.__name__}", make()).split("\n\n") == READ


def test_a_row_repeated_without_end_meets_the_limit():
    with pytest.raises(Invalid, match="2,000,000 rows"):
        read_document("a.ods", ods(repeated=10**12))


def test_a_formula_without_a_result_is_named_and_a_comment_is_read():
    book = openpyxl.Workbook()
    book.active.append(["Total", "=1+2"])
    book.active["A1"].comment = openpyxl.comments.Comment("With tax", "Mei")
    expected = "# Sheet\n\nTotal [Comment: With tax] | =1+2\n\n[Not read: 1 uncalculated formula.]"
    assert read_document("a.xlsx", saved(book.save)) == expected


def test_a_web_page_that_calls_itself_a_workbook_is_read():
    assert read_document("a.xls", b"<table><tr><td>Tea<td>3</table>") == "Tea | 3"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (2.675, "0.00", "2.68"),
        (0.125, "0.0%", "12.5%"),
        (150, "0000", "0150"),
        (5551234, "000\\-0000", "555-1234"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (-5, "[$€-407] 0.00", "-€ 5.00"),
        (0, '_-* #,##0_-;-* #,##0_-;_-* "-"??_-;_-@_-', "-"),
        (1_250_000, '0.0,,"M"', "1.3M"),
        (12_000, '[>=1000]0,"k";0', "12k"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.75, "# ?/?", "1 3/4"),
        (46450.5625, "dddd d/m/yy h:mm AM/PM", "Thursday 4/3/27 1:30 PM"),
        (46450, 'yyyy"年"m"月"d"日"', "2027年3月4日"),
        (46450, "d/m/bbbb", "4/3/2570"),
        (46450, "[$-411]ggge(aaa)", "令和9(木)"),
        (46450, "[$-404]e/m/d", "116/3/4"),
        (1.5, "[h]:mm", "36:00"),
        (1e12, "yyyy", "1000000000000"),
    ],
)
def test_a_number_follows_its_format(value, code, shown):
    assert displayed(value, code) == shown


def test_slides_give_titles_groups_tables_charts_and_notes():
    talk, place = pptx.Presentation(), (0, 0, 9, 9)
    slide = talk.slides.add_slide(talk.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.shapes.add_group_shape().shapes.add_textbox(*place).text = "Grouped"
    table = slide.shapes.add_table(2, 3, *place).table
    for index, text in enumerate(["Name", "Monday", "Tuesday", "Robin", "", "late"]):
        table.cell(*divmod(index, 3)).text = text
    figures = CategoryChartData(number_format="0%")
    figures.categories = ["May", "June"]
    figures.add_series("Growth", [0.1, 0.25])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, *place, figures)
    slide.notes_slide.notes_text_frame.text = "Be brief"
    assert read_document("a.pptx", saved(talk.save)).split("\n\n") == [
        "# Slide 1: Plan",
        "Grouped",
        "Name: Robin; Tuesday: late",
        "(Left blank: Monday)",
        "Chart Growth. May: 10%; June: 25%",
        "Notes: Be brief",
    ]


def test_a_large_element_is_dropped_from_its_leaves_up():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("a.xml", f'<a xmlns="x"><row><c><is>{"<r/>" * 40_000}</is></c></row></a>')
    (held,) = [row[0][0] for row in Package(file.getvalue()).stream("a.xml", "row")]
    assert len(held) == 0  # Whole, it would have been detached in quadratic time.

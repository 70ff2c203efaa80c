"""Has real LibreOffice save Word, PDF, Excel and PowerPoint files, and checks what Emma reads in each.

    python scripts/documents/check.py [FOLDER]

The files are kept in FOLDER, if one is named.
"""

import sys
import tempfile
from pathlib import Path

from samples import box, convert, document, frame, paragraph, table, typed

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

ROTA = [["Name", "Monday", "Tuesday", "Hours"], ["Robin", "", "late", "8"], ["Kim", "early", "", "12"]]
ROTA_READ = ["Name: Robin; Tuesday: late; Hours: 8", "Name: Kim; Monday: early; Hours: 12"]
LONG = "Served with milk or lemon, and with a biscuit on the side if there are any left"
MENU = [["Item", "Details", "Price"], ["Tea", LONG, "30"], ["抹茶", "", "45"], ["Cake", "Baked here", ""]]
MENU_READ = [f"Item: Tea; Details: {LONG}; Price: 30", "Item: 抹茶; Price: 45", "Item: Cake; Details: Baked here"]
SCRIPTS = ["営業時間は午前九時から午後五時までです。", "辦公室週末不開放。", "สำนักงานปิดวันอาทิตย์", "Blåbærsyltetøy"]
STORY = [f"Sentence {number} of the story goes on for long enough to fill a line or two." for number in range(24)]
FORM = """<office:forms><form:form form:name="f">
<form:text form:name="Tenant" form:id="a" form:current-value="Kari Nordmann" form:value="Kari Nordmann"/>
<form:checkbox form:name="Pets" form:id="b" form:label="Pets" form:current-state="checked" form:state="checked"/>
<form:checkbox form:name="Smoker" form:id="c" form:label="Smoker"/></form:form></office:forms>"""
CHANGE = "<office:change-info><dc:creator>A</dc:creator><dc:date>2027-01-01T00:00:00</dc:date></office:change-info>"


def control(name: str, width: int) -> str:
    return f'<draw:control text:anchor-type="as-char" svg:width="{width}cm" svg:height="0.6cm" draw:control="{name}"/>'


def item(text: str, inner: str = "") -> str:
    return f"<text:list-item>{paragraph(text)}{inner}</text:list-item>"


def note(text: str) -> str:
    body = f"<text:note-citation>1</text:note-citation><text:note-body>{paragraph(text)}</text:note-body>"
    return f'<text:note text:note-class="footnote">{body}</text:note>'


HANDBOOK = "".join(
    [
        '<text:h text:outline-level="1">Handbook</text:h>',
        paragraph(
            f'The rent is 950{note("Heating is included.")} for 40 m<text:span text:style-name="up">2</text:span>.'
        ),
        table("rota", ROTA),
        paragraph("The canteen sells these."),
        table("menu", MENU, "ruled"),
        *map(paragraph, SCRIPTS),
        f'<text:list text:style-name="numbers">{item("Lock up", "<text:list>" + item("Windows") + "</text:list>")}',
        f"{item('Leave')}</text:list>",
        paragraph(box("Fire drill on Friday", 0, 'text:anchor-type="as-char"')),
    ]
)
COLUMNS = f'<text:section text:style-name="two" text:name="s">{paragraph(" ".join(STORY))}</text:section>'
ARTICLE = table("rota", ROTA) + paragraph(STORY[0]) + COLUMNS + table("menu", MENU)
STOCK = [["Item", "Count", "Shelf"], *([f"Part {number}", str(number), "Back"] for number in range(120))]
STOCK_READ = [f"Item: {item}; Count: {count}; Shelf: {shelf}" for item, count, shelf in STOCK[1:]]
TIGHT = [["Item", "Price", "Note"], ["Green tea", "30", "hot drink"], ["Cake", "4500", ""], ["Bun", "", "fresh"]]
TIGHT_READ = ["Item: Green tea; Price: 30; Note: hot drink", "Item: Cake; Price: 4500", "Item: Bun; Note: fresh"]
MARGINS = f"<style:header>{paragraph('Quay Ltd')}</style:header><style:footer>{paragraph('Draft 7')}</style:footer>"
HANDBOOK_READ = [*ROTA_READ, *MENU_READ, *SCRIPTS, "950[^1] for 40 m²", "Heating is included."]
HANDBOOK_READ += ["Quay Ltd", "Draft 7", "Fire drill on Friday", "1. Lock up", "a) Windows", "2. Leave"]
CHANGED = (
    f'<text:tracked-changes><text:changed-region text:id="d"><text:deletion>{CHANGE}{paragraph("20")}</text:deletion>'
    f'</text:changed-region><text:changed-region text:id="i"><text:insertion>{CHANGE}</text:insertion>'
    "</text:changed-region></text:tracked-changes>"
) + paragraph(
    'Staff get <text:change text:change-id="d"/><text:change-start text:change-id="i"/>25'
    '<text:change-end text:change-id="i"/> days.'
)
LEASE = FORM + paragraph(f"Tenant: {control('a', 6)}") + paragraph(control("b", 3)) + paragraph(control("c", 3))
SUM = '<table:table-cell table:formula="of:=0.1+0.2"/>'
ORDERS = [["Orders", "2027"], ["Item", "Day", "At", "Tax", "Price", "Postcode", "Sum"]]
ORDERS += [["抹茶", *map(typed, ("day", "clock"), ("2027-03-04", "PT09H30M")), typed("share", 0.125)]]
ORDERS[-1] += [typed("money", 1234.5), typed("code", 150), SUM]
ORDER_READ = "Item: 抹茶; Day: 4 Mar 2027; At: 09:30; Tax: 12.5%; Price: kr 1,234.50; Postcode: 0150; Sum: 0.3"
NOTES = box("Mention the budget", 14, 'presentation:class="notes"')
SLIDES = (
    f'<draw:page draw:master-page-name="Standard">{box(SCRIPTS[0], 1)}{frame(table("rota", ROTA), 4)}'
    f"<presentation:notes>{NOTES}</presentation:notes></draw:page>"
    '<draw:page draw:master-page-name="Standard">'
    f"<draw:g>{box('In a group', 1)}{box('And more', 4)}</draw:g></draw:page>"
)
CASES = [
    ("handbook.fodt", document("text", HANDBOOK, MARGINS), ["docx", "pdf"], HANDBOOK_READ),
    ("article.fodt", document("text", ARTICLE), ["docx", "pdf"], [*ROTA_READ, " ".join(STORY), *MENU_READ]),
    ("stock.fods", document("spreadsheet", table("Stock", STOCK)), ["pdf"], STOCK_READ),
    ("menu.fods", document("spreadsheet", table("Menu", TIGHT)), ["pdf"], TIGHT_READ),
    ("changed.fodt", document("text", CHANGED), ["docx"], ["Staff get 25 days."]),
    ("lease.fodt", document("text", LEASE), ["pdf"], ["Tenant: Kari Nordmann", "☒ Pets", "☐ Smoker"]),
    (
        "book.fods",
        document("spreadsheet", table("Orders", ORDERS) + table("Rota", ROTA)),
        ["xlsx", "xls", "ods"],
        ["Orders | 2027", ORDER_READ, "# Rota", *ROTA_READ],
    ),
    (
        "talk.fodp",
        document("presentation", SLIDES),
        ["pptx"],
        [SCRIPTS[0], *ROTA_READ, "Mention the budget", "Slide 2", "In a group"],
    ),
]


def check(folder: Path) -> bool:
    from emma.text.documents import read_document

    is_right = True
    for name, source, suffixes, expected in CASES:
        (folder / name).write_text(source)
        for file in (convert(folder / name, suffix) for suffix in suffixes):
            text = " ".join(read_document(file.name, file.read_bytes()).split())
            missing = [words for words in expected if words not in text]
            print(f"{file.name}: {len(expected) - len(missing)} of {len(expected)}", *missing, sep="\n  missing: ")
            is_right &= not missing
    return is_right


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not check(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()))

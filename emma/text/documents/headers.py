"""Which row of a table names its columns. A wrong guess would state false facts, so in doubt no row does."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

Row = dict[int, str]  # The cells that hold text, by column

TITLE_ROWS = 30
BODY_ROWS = 50
MONTH = r"(?:jan|feb|mar|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cs])[a-z]*\.?"
VALUE = re.compile(
    rf"(?P<period>(?:19|20)\d\d|\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|\d{{4}}-\d\d|\d\d?/\d\d?|\d+[年月][\d月日]*"
    rf"|\d\d?\.?[ -]{MONTH}(?:[ -]\d+)?|{MONTH}[ -]\d+(?:, \d+)?)"
    r"|(?P<value>[-+−(]?(?:[$€£¥฿#]|kr\.?|nt\$|nok|usd|eur)? ?[-−]?\d[-\d.,:/' T]*"
    r"(?:[%€円元)]|kr|nok|usd|eur|บาท|[ap]m|[km]?g|[ckm]?m)?|[^@ ]+@[^@ ]+|https?://\S+|yes|no|true|false|free|n/a|tbd|-)",
    re.IGNORECASE,
)
# Between rows that are all words, only their meaning can tell.
HEADINGS = frozenset(
    """account address age amount answer author balance budget capital category city class code colour color comment
    comments company contact cost count country customer date day deadline definition department deposit description
    details due email e-mail employee end event extension field fee floor group hours id item job key language
    location mail meaning mobile month name note notes number office owner password person phone place position price
    priority product project qty quantity question rate region rent responsible role room salary score service shift
    shop size sku start status stock subject supplier surname task team tel telephone tenant term time title topic total
    type unit user username value version week what when where who year
    adresse ansvarlig antall avdeling beløp beskrivelse by dag dato e-post navn oppgave pris rolle spørsmål sted svar
    telefon tid vare
    名前 氏名 名称 住所 電話 電話番号 日付 時間 価格 値段 金額 単価 数量 商品 商品名
    品名 項目 内容 備考 部署 担当 担当者 年齢 質問 回答
    姓名 名稱 地址 日期 價格 單價 數量 品項 內容 備註 部門 職稱 問題 答案 說明
    ชื่อ ที่อยู่ โทรศัพท์ วันที่ เวลา ราคา จำนวน สินค้า รายการ หมายเหตุ แผนก ตำแหน่ง คำถาม คำตอบ""".split()  # noqa: SIM905
)
DAY = re.compile(
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|\w{3,4}dag|[月火水木金土日](?:曜日?)?|[週星]期?."
)


def header_of(rows: Sequence[Row], *, only_if_sure: bool = False) -> int | None:
    """Returns the header's position among a table's first rows. Whatever stands above it is a title."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = widths.most_common(1)[0][0] if widths else 0
    wide = [
        i for i, row in enumerate(rows[:-1][:TITLE_ROWS]) if len(set(row.values())) > 1 and 3 * len(row) >= 2 * usual
    ]
    if not wide:
        return None
    named = max(wide, key=lambda i: _headings(rows[i].values()))
    if _headings(rows[named].values()) >= max(2, len(rows[named]) / 2):
        return named
    for i in wide:
        if len(rows[i]) < usual and i != wide[-1] and rows[i].keys() != set(range(1, usual)):
            continue  # Too narrow for a header, unless only its corner is empty
        if _names_columns(rows[i], rows[i + 1 : i + 1 + BODY_ROWS], only_if_sure):
            return i
        if "period" not in map(_kind, rows[i].values()) or "value" in map(_kind, rows[i].values()):
            break  # A title may carry a date. This is a row like those below.
    return None


def is_value(cell: str) -> bool:
    return bool(_kind(cell))


def _names_columns(row: Row, body: Sequence[Row], only_if_sure: bool) -> bool:
    kinds = {column: _kind(cell) for column, cell in row.items()}
    below = {column: [other[column] for other in body if column in other] for column in row}
    usual = {column: _usual_kind(cells) for column, cells in below.items()}
    known = _headings(row.values())
    if "value" in kinds.values() or any(kind and kind == usual[column] for column, kind in kinds.items()):
        return False
    if periods := sum(map(bool, kinds.values())):
        return periods > 1 or known > 0
    first, *others = row
    if len(others) == 1 and _headings(below[first]) and not _headings([row[others[0]]]):
        return False  # A form, with its labels down the side
    if any(usual.values()):
        return not only_if_sure or all(column in row for other in body for column in other)
    if only_if_sure:
        return False
    recurs = any(row[column] in cells for column, cells in below.items())
    repeats = any(len(cells) > 3 and 2 * len(set(cells)) <= len(cells) for cells in below.values())
    return known > (len(row) == 2) or (not recurs and (repeats or first > min(min(other) for other in body)))


def _usual_kind(cells: Sequence[str]) -> str:
    kinds = Counter(map(_kind, cells))
    return kinds.most_common(1)[0][0] if cells and 3 * kinds[""] <= len(cells) else ""


def _kind(cell: str) -> str:
    match = VALUE.fullmatch(cell) if len(cell) < 100 else None
    return "" if not match else "period" if match["period"] else "value"


def _headings(cells: Iterable[str]) -> int:
    """Counts the cells that end in a usual heading, as `Unit price (kr)` does, and the days if there are several."""
    names = {cell.lower().partition("(")[0].replace("_", " ").strip(" :.#*") for cell in cells if len(cell) < 40}
    days = sum(bool(DAY.fullmatch(name)) for name in names)
    known = sum(name.rpartition(" ")[2] in HEADINGS for name in names if name.count(" ") < 2)
    return known + days * (days > 1)

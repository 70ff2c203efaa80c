"""CSV, and text as Windows and Excel save it."""

import pytest

from emma.base.errors import Invalid
from emma.text.documents import read_document

TEA = ["Item: Tea; Price: 3", "Item: Cake; Price: 4"]


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("Price list,2027\nItem,Price\nTea,3\nCake,4", ["Price list | 2027", *TEA]),
        ("Price list,Spring\n\nItem,Price\nTea,3\nCake,4", ["Price list | Spring", *TEA]),
        ("Liste,2027\nGetränk,Preis\nTee,3", ["Liste | 2027", "Getränk: Tee; Preis: 3"]),
        ("Tea,3\nCake,4", ["Tea | 3", "Cake | 4"]),
        ("Tea,3\nCake,sold out\nBun,4", ["Tea | 3", "Cake | sold out", "Bun | 4"]),
        ("Robin,,late\nKim,early,\nMei,early,late", ["Robin |  | late", "Kim | early", "Mei | early | late"]),
        ("Name,Kari\nAge,30\nRent,950", ["Name | Kari", "Age | 30", "Rent | 950"]),
        ("Name,Kari\nPlan,Gold", ["Name | Kari", "Plan | Gold"]),
        ("```csv\nItem,Price\nTea,3\nCake,4\n```", TEA),
        ("Fylke,2026,2027\nOslo,3,4", ["Fylke: Oslo; 2026: 3; 2027: 4"]),
        ("Item,Price\nTea,3\nBun,1,50\nCake,4", [TEA[0], "Bun,1,50", TEA[1]]),
        ("Item,Price\nTea,3\nCake,4\n\nName,Phone\nMei,12", [*TEA, "Name: Mei; Phone: 12"]),
        (
            'Item,Price\n12" pizza,3\n"Big" mug,4\nJam,"4\n5"',
            ['Item: 12" pizza; Price: 3', "Item: Big mug; Price: 4", "Item: Jam; Price: 4 5"],
        ),
    ],
)
def test_a_cell_is_never_given_a_wrong_name(table, rows):
    assert read_document("a.csv", table.encode()).split("\n\n") == rows


@pytest.mark.parametrize("rest", ["", "\nCake,4\n", '\n"Cake",4\n', "\nCake,4" * 200_000], ids=len)
def test_an_unclosed_quote_is_named_with_its_line(rest):
    with pytest.raises(Invalid, match=r"Line 2 has a quote that is never closed|never closed in line 2"):
        read_document("a.csv", f'Item,Price\nTea,"3{rest}'.encode())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Blåbær 茶", "utf-16"),
        ("Lunch is at noon.", "utf-16-le"),
        ("Café: €5 – it’s “good”", "cp1252"),
        ("Price: £5", "cp1252"),
        ("Tea is 3.\n" * 50_000 + "Blåbær koster 4.", "cp1252"),
        ("①髙橋さんの電話番号", "cp932"),
        ("name,price\n会議室,0\n300円,1\nｶﾀｶﾅ,2", "cp932"),
        ("Kancelář je otevřena od pondělí do pátku.", "cp1250"),
        ("Το γραφείο είναι ανοιχτό", "cp1253"),
        ("辦公室週末不開放", "big5"),
        ("สำนักงานปิดวันอาทิตย์", "tis-620"),
    ],
    ids=lambda value: value[:9],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, encoding):
    assert read_document("a.txt", text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_page_keeps_blank_cells_and_raised_marks_apart():
    page = b"<table><tr><th> <th>Mon<th>Tue<tr><td>Robin <td> <td>late</table>Rent is 950<sup>1</sup> now"
    assert read_document("a.html", page) == "| Mon | Tue\nRobin |  | late\n\nRent is 950[^1] now"

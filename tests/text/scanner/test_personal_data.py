import pytest

from emma.text.scanner import Kind, Names, Placeholders, SanitizedText, Scanner, sanitize

scanner = Scanner()

FOUND = [
    ("Skriv til {}.", "bjørn.ås@blåbær.no", "EMAIL"),
    ("<{}>", "o'neil+news@mail.example.co.uk", "EMAIL"),
    ("メールは{}です", "abc@example.com", "EMAIL"),
    ("It is {}.", "+47 912 34 567", "PHONE"),
    ("Kari ({})", "+4791234567", "PHONE"),
    ("Try {} after six", "(212) 555-0188", "PHONE"),
    ("Try {} after six", "212-555-0188 ext. 12", "PHONE"),
    ("Nobody picks up at {}", "020 7946 0958", "PHONE"),
    ("Could you ring me on {}?", "555 0188", "PHONE"),
    ("Please stop sending messages to {}", "21 555 018", "PHONE"),
    ("Kari, {}, Oslo", "22 33 44 55", "PHONE"),
    ("Berlin: {}", "030/12345678", "PHONE"),
    ("Tlf.{}", "91234567", "PHONE"),
    ("{}-Fax", "555 0188", "PHONE"),
    ("田中{}まで", "03ー3234ー5678", "PHONE"),
    ("สมชาย {}", "๐๘๑-๒๓๔-๕๖๗๘", "PHONE"),
    ("{} 12/27 123", "4111 1111 1111 1111", "CARD"),
    ("Charge {}.", "3782 822463 10005", "CARD"),
    ("row 17 {} 250", "5555555555554444", "CARD"),
    ("Pay to {} by Friday", "NO93 8601 1117 947", "IBAN"),
    ("iban: {}.", "de89370400440532013000", "IBAN"),
    ("{} BIC WESTGB2L", "GB82 WEST 1234 5698 7654 32", "IBAN"),
    ("It is {}", "536-90-4399", "SSN"),
    ("SSN {}", "536904399", "SSN"),
    ("from {}:8080", "203.0.113.7", "IP"),
    ("from {}.", "2001:db8::8a2e:370:7334", "IP"),
    ("[{}]:443", "2001:0db8:85a3:0000:0000:8a2e:0370:7334", "IP"),
    ("Kari {}", "151086 95088", "NATIONAL_ID"),
    ("D-nummer {}", "55108695071", "NATIONAL_ID"),
    ("Betal til {}.", "8601.11.17947", "ACCOUNT"),
    ("Betal til {}.", "86011117947", "ACCOUNT"),
    ("My account number is {}", "12345678", "ACCOUNT"),
    ("個人番号は{}です", "621498320257", "NATIONAL_ID"),
    ("他是{}喔", "A123456789", "NATIONAL_ID"),
    ("เลข{}ค่ะ", "3-1006-00445-63-5", "NATIONAL_ID"),
]


@pytest.mark.parametrize(("template", "value", "kind"), FOUND)
def test_a_value_is_found_exactly_however_it_is_disguised(template, value, kind):
    wide = "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in value)
    for form in (value, wide, "\u200b".join(value)):
        assert scanner.redact("\u200b😀 " + template.format(form)) == "\u200b😀 " + template.format(
            f"[REDACTED:{kind}]"
        )


@pytest.mark.parametrize(
    "text",
    [
        "Call me on 2026-03-14, or 14.03.2026, between 10.00-12.00.",
        "Call about order 12345678. It costs 1 250 000 kr, or $1250000.",
        "4111 1111 1111 1112 and NO93 8601 1117 948 and 15108695089 fail their checks, as does A123456788",
        "version 1.2.3.4, 10.15.7.1.2, 999.1.1.1, 127.0.0.1, 12:30:45, a[1::2], std::vector, logo@2x.png, react@18.2.0",
        "ISBN 978-0-306-40615-7 at 1767225600000, pi is 3.14159265358979",
        "123e4567-e89b-12d3-a456-426614174000 and 00000000-0000-0000-0000-000000000000",
        "Scores: 1 2 3 4 5 6 7 8 9 10 11 12. Years 1999 2004 2011 2018. Up +1250.50",
    ],
)
def test_other_numbers_stay(text):
    assert scanner.redact(text) == text


def test_a_long_text_gives_the_findings_of_its_lines():
    lines = [
        template.format(value) + " and so on, and so forth, for a good while longer" for template, value, _ in FOUND
    ]
    for gap in ("\n", " then "):
        assert scanner.redact(gap.join(lines * 40)) == gap.join([scanner.redact(line) for line in lines] * 40)


@pytest.mark.parametrize(
    ("name", "template", "written"),
    [
        ("Ann", "Annual planning with {}, not Joann", "ANN"),
        ("Ann Lee", "Ask {}.", "Ann Lee"),
        ("Kari Nordmann", "a   b {} c", "Kari\r\n  Nordmann"),
        ("Kari", "{} bil i Karibia", "Karis"),
        ("Åse", "ﬁne, {}!", "A\u030ase"),
        ("Strauß", "Maß {} x", "STRAUSS"),
        ("O'Neil", "{}", "O’Neil"),
        ("Kari", "これは{}です", "Ｋａ\u200bｒｉ"),
        ("田中 太郎", "昨日{}さんが", "田中太郎"),
        ("ヤマダ", "{}です", "ﾔﾏﾀﾞ"),
        ("林", "森林で{}さんに", "林"),
        ("สมคำ", "น้ำของ{}ครับ", "สมคำ"),
    ],
)
def test_a_listed_name_is_found_as_people_write_it(name, template, written):
    names = Names([name, "Ann", "Ed", "", "x"])
    assert names.redact(template.format(written)) == template.format("[REDACTED:PERSON]")
    assert not names.find(template.format("-"))


def test_names_are_found_across_the_windows_of_a_long_text():
    text = "Joann met Ann Lee. " * 20_000
    assert Names(["Ann", "Ann Lee"]).redact(text) == text.replace("Ann Lee", "[REDACTED:PERSON]")


def test_identifiers_travel_as_stable_placeholders_and_come_back():
    placeholders = Placeholders(scanner)
    hidden = placeholders.hide("4111 1111 1111 1111, 15108695088, again 4111 1111 1111 1111, tel 91234567")
    assert hidden == "[CARD_1], [NATIONAL_ID_2], again [CARD_1], tel 91234567"
    reply = r"[CARD_1] NATIONAL_ID_2 \[CARD\_1\] [CARD_12] [A] CARD_1"
    expected = "4111 1111 1111 1111 15108695088 4111 1111 1111 1111 [CARD_12] [A] 4111 1111 1111 1111"
    assert placeholders.restore(reply) == expected
    for pieces in [list(reply), *([reply[:cut], reply[cut:]] for cut in range(len(reply)))]:
        stream = placeholders.restoring()
        assert "".join(map(stream.feed, pieces)) + stream.finish() == expected
    assert Placeholders(scanner).restore(reply) == reply


def test_sanitized_text_comes_only_from_the_sanitizer():
    text = "Kari: 212-555-0188, 212-555-0199, password=swordfish"
    clean, spans = sanitize(scanner, text, Names(["Kari"]), allowed={"212-555-0188", "swordfish"})
    assert clean.text == "[REDACTED:PERSON]: 212-555-0188, [REDACTED:PHONE], password=[REDACTED:SECRET]"
    assert [span.kind for span in spans] == [Kind.PERSON, Kind.PHONE, Kind.SECRET]
    with pytest.raises(TypeError):
        SanitizedText(text, object())

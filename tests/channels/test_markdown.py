import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.channels.markdown import defanged, plain, split, styled
from tests.channels.fakes.server import units

PIECES = [
    "**",
    "*",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "# ",
    "[a](https://a.example)",
    "<b>",
    "||",
    "|",
    "🦉",
    "語 ",
    "\\",
]


@pytest.mark.parametrize(
    "text",
    [
        "Use List<int> for <name>",
        "<div>\nkept\n</div>",
        "a || b || c",
        "2*3*4 is 24",
        "Get it at https://emma.example/d/a-_b_-__c__.~~d~~_",
        "See [1].\n\n[1]: Appendix",
        "It costs $5, or ~$6 with snake_case_names",
        "Between $x and y$ and ~5 to ~6",
    ],
)
def test_text_that_only_looks_like_markup_loses_no_words(text):
    assert styled(text)[0] == text


def test_styles_become_entities_counted_in_utf16_and_code_is_left_as_it_is():
    text, entities = styled("🦉 **bold** <x> `a<b> || c` [web](https://a.example) [app](tg://user?id=1)")
    assert text == "🦉 bold <x> a<b> || c web app"
    assert [(e.type, e.offset, e.length) for e in entities] == [("bold", 3, 4), ("code", 12, 9), ("text_link", 22, 3)]


def test_plain_text_keeps_each_links_address_once():
    assert plain("[a](https://a.example/_b_$) **https://c.example**") == "a (https://a.example/_b_$) https://c.example"
    assert plain("🦉 [a](https://a.example) <https://b.example>") == "🦉 a (https://a.example) https://b.example"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://a.example/x?y=1", "https[:]//a[.]example/x?y=1"),
        ("see secret.evil.com.", "see secret[.]evil[.]com."),
        ("詳しくは秘密.comへ", "詳しくは秘密[.]comへ"),
        ("a.пример", "a[.]пример"),
        ("10.1.2.3/x", "10[.]1.2.3/x"),
        ("me@evil.com/x", "me@evil[.]com/x"),
        ("https://emma.example.evil.com/d", "https[:]//emma[.]example[.]evil[.]com/d"),
        ("(https://emma.example/d/a.b-c)", None),
        ("Mail mei@example.com report.pdf, e.g. at 3.50. Then...wait", None),
    ],
)
def test_only_what_could_be_fetched_is_defanged(text, expected):
    assert defanged(text, trusted="https://emma.example") == (expected or text)


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_any_markdown_splits_into_pieces_that_fit_and_lose_nothing(markdown):
    text, entities = styled(markdown)
    pieces = split(text, entities, 20)
    assert "".join("".join(piece for piece, _ in pieces).split()) == "".join(text.split())
    assert text.count("語") == plain(markdown).count("語")
    for piece, inside in pieces:
        assert units(piece) <= 20
        assert all(0 <= entity.offset < entity.offset + entity.length <= units(piece) for entity in inside)


@pytest.mark.parametrize("written", ["**注意：**明天停水", "これは**「燃えるごみ」**です", "ให้**(ด่วน)**ด้วย"])
def test_bold_beside_punctuation_needs_no_space(written):
    before, bold, _ = written.split("**")
    text, (entity,) = styled(written)
    assert text == plain(written) == written.replace("**", "")
    assert (entity.type, entity.offset, entity.length) == ("bold", len(before), len(bold))
    assert plain(f"`{written}`") == plain(f"```\n{written}\n```").strip() == written

import random
import re

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from emma.text.scanner import EVERYTHING, SECRETS, Scanner
from emma.turn.output_filter import OutputFilter
from scripts.bench.scanner_samples import shaped_secrets, shapeless_secrets

FOLDER = "/Users/a/Application Support/emma"
HANDLE = "emma-file:0123456789abcdef"
LINK = "http://127.0.0.1:8646/files/abc"
scanner = Scanner([FOLDER, "合言葉は山と川です"])

SECRET_PARTS = [
    *shaped_secrets(random.Random(0)).values(),
    *shapeless_secrets(random.Random(0)) * 3,
    *["password", "password: ", "password is ", "api key", "token=", " for the site is ", "パスワードは", "public "]
    * 3,
    *[" ", " ", "\n", '"', "'", '\\"', "**", "「", "」", "=", ":", ".", "\u200b", "　", "です", "word ", "hunter22"]
    * 4,
    *[
        "Authorization: ",
        "Basic ",
        "-----BEGIN ",
        "PRIVATE KEY-----",
        "-----END ",
        "db://u:",
        "@host",
        "and so on " * 9,
    ],
    *[FOLDER, FOLDER[:21], FOLDER[21:], "合言葉は山と川です", "ｐａｓｓｗｏｒｄ＝", " -u ", "me:", "bluehorse", "|"],
]
PERSONAL_PARTS = ["4111 1111 1111 1111", "call ", "555 0188", " fax", "+47 ", "912 34 567", "a@b.no", "1.2.3.4", "("]
PERSONAL_PARTS += ["GB82 WEST 1234 5698 7654 32", "2001:db8::1", "SSN ", "536904399", "order "]
MARKUP_PARTS = [
    *["!", "[", "]", "![a]", "(//e.example/x)", "[a]: //e.example/x", "\n", "\n\n", " ", "<", ">", "/", "=", '"', "'"],
    *["<img", "<div", "<a", "<svg>", " src=//e.example", " onclick=x", " a=", "<script>", "<style>", "<!--", "-->"],
    *["```", "`", "~~~", "html", "js", "\\", "sandbox:", HANDLE, "emma-file:" + "f" * 16, "password=hunter22", "語"],
    "<b" * 9,
]


def through(stream, pieces):
    return "".join(map(stream.feed, pieces)) + stream.finish()


def filtered(*pieces):
    return through(OutputFilter(scanner, {HANDLE: LINK}), pieces)


def mixtures(parts, count):
    """Texts made of awkward parts, each with three ways to split it."""
    rng = random.Random(0)
    for _ in range(count):
        text = "".join(rng.choices(parts, k=rng.randint(1, 16)))
        cuts = sorted(rng.choices(range(len(text) + 1), k=4))
        parted = [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        yield text, (list(text), re.split("(?= )", text), parted)


@pytest.mark.parametrize(("kinds", "parts"), [(SECRETS, SECRET_PARTS), (EVERYTHING, SECRET_PARTS + PERSONAL_PARTS * 9)])
def test_any_split_is_redacted_as_the_whole_is(kinds, parts):
    for text, splits in mixtures(parts, 400):
        for pieces in splits:
            assert through(scanner.stream(kinds), pieces) == scanner.redact(text, kinds), text


def test_any_split_is_filtered_as_the_whole_is():
    for text, splits in mixtures(MARKUP_PARTS, 1000):
        for pieces in splits:
            assert filtered(*pieces) == filtered(text), text


def loads_something(text):
    """Asks a real Markdown parser, and a real HTML parser as if the whole text were previewed."""
    tokens = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    return any(token.type == "image" for token in tokens) or any(
        node.tag in ("script", "style") or {"src", "onclick"} & set(node.attributes)
        for node in LexborHTMLParser(text + "</body>").css("*")
    )


def test_no_mixture_of_markup_loads_anything():
    texts = [text for text, _ in mixtures(MARKUP_PARTS, 3000)]
    assert sum(map(loads_something, texts)) > 300
    assert [text for text in texts if loads_something(filtered(text))] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See ![chart](https://e.example/?q=1).", "See ! [chart](https://e.example/?q=1)."),
        ("![a][b] ![b]\n\n[b]: //e.example", "! [a][b] ! [b]\n\n[b]: //e.example"),
        ("```html\n<p><IMG\nSRC=//e.example></p>\n```", "```html\n<p>< IMG\nSRC=//e.example></p>\n```"),
        ('<svg><image xlink:href="//e.example"/></svg>', '<svg>< image xlink:href="//e.example"/></svg>'),
        (
            '<p title=">" style="background:u\\72l(//e.example)">',
            '< p title=">" style="background:u\\72l(//e.example)">',
        ),
        ('<meta http-equiv="refresh" content="0;//e.example">', '< meta http-equiv="refresh" content="0;//e.example">'),
        ("```html\n<p>\n```\n```js\nfetch(u)\n```", "```html\n<p>\n```\n```jsx\nfetch(u)\n```"),
        (f"[report](sandbox:/{HANDLE}) or {HANDLE}.", f"[report]({LINK}) or {LINK}."),
        ("[report](emma-file:ffffffffffffffff)", "[report] (file unavailable)"),
        (f"Saved in {FOLDER}/x", "Saved in [REDACTED:SECRET]/x"),
    ],
)
def test_the_filter_rewrites(text, expected):
    for cut in range(len(text)):
        assert filtered(text[:cut], text[cut:]) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Hi! [This](https://example.com) and <https://example.com/?data=1> show that 1 < 2 <3.",
        "```java\nList<Object> a; for (i = 0; i<n; i++) { sum += i; }\n```",
        '```html\n<h1 style="color: red">Hi</h1><a href="https://example.com">there</a>\n```',
        "```js\nconst a = `x`;\n```",
    ],
)
def test_ordinary_prose_links_and_code_pass_unchanged(text):
    assert filtered(*text) == text


def test_only_the_last_word_is_held_back():
    stream = OutputFilter(scanner, {})
    pieces = ["The", " key", " is", " here", "。これ", "は"]
    assert [stream.feed(piece) for piece in pieces] == ["", "The ", "key ", "is ", "here。これ", "は"]


def test_a_link_made_while_the_reply_streams_is_used():
    links = {}
    stream = OutputFilter(scanner, links)
    assert stream.feed("Here: ") == "Here: "
    links[HANDLE] = LINK
    assert through(stream, HANDLE) == LINK

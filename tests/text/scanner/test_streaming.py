import random
import re

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from emma.text.scanner import EVERYTHING, SECRETS, Scanner
from emma.text.scanner.stand_ins import StandIns
from emma.turn.output_filter import Circumstances, OutputFilter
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
    *["PIN", "PIN is ", "pin code", " is ", "4821", "4821 "] * 2,
]
PERSONAL_PARTS = ["4111 1111 1111 1111", "call ", "555 0188", " fax", "+47 ", "912 34 567", "a@b.no", "1.2.3.4", "("]
PERSONAL_PARTS += ["GB82 WEST 1234 5698 7654 32", "2001:db8::1", "SSN ", "536904399", "order "]
MARKUP_PARTS = [
    *["!", "[", "]", "![a]", "(//e.example/x)", "[a]: //e.example/x", "\n", "\n\n", " ", "<", ">", "/", "=", '"', "'"],
    *["<img", "<div", "<a", "<svg>", " src=//e.example", " onclick=x", " a=", "<script>", "<style>", "<!--", "-->"],
    *["```", "`", "~~~", "html", "js", "\\", "sandbox:", HANDLE, "emma-file:" + "f" * 16, "password=hunter22", "語"],
    "<b" * 9,
]
BLOCK_PARTS = [
    *["\n", "\n\n", "\n```", "\n```\n", "```html\n", "````", "\n~~~\n", "`", "``", " `", "` ", "word", " "] * 3,
    *["![a](//e.example/x)", "<img src=//e.example>", "<video>\n//e.example\n</video>", "<script>x</script>"] * 3,
    *["  ", "   ", "    ", "\t", "- ", "1. ", "2. ", "> ", "# ", "\n---\n", "|", "\n-|-\n", "\\", "\r", "*", "~~", "$"],
    *["<div>", "<!--", "-->", "<pre>", "<details>\n", "</details>", "&#33;[a](//e.example)", "$$", ":::a\n", "\n:::\n"],
    *["\n$$\n", "\\[", "\\]"],
    *["[", "]", "](", ")", "[a]: ", '"', "http://a.example", "- [ ] ", '{"a": "', '"}', "[SECRET_000001]"],
]


def through(stream, pieces):
    return "".join(map(stream.feed, pieces)) + stream.finish()


def filtered(*pieces, exposed=False, reader="client"):
    stand_ins = StandIns("key")
    if "SECRET" in "".join(pieces):
        stand_ins.values["SECRET_000001"] = "hunter22"
    return through(OutputFilter(scanner, Circumstances({HANDLE: LINK}, stand_ins, exposed), reader), pieces)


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


@pytest.mark.parametrize("how", [{}, {"exposed": True}, {"exposed": True, "reader": "openwebui"}])
def test_any_split_is_filtered_as_the_whole_is(how):
    for text, splits in [*mixtures(MARKUP_PARTS, 400), *mixtures(BLOCK_PARTS, 800), *mixtures(SECRET_PARTS, 100)]:
        for pieces in splits:
            assert filtered(*pieces, **how) == filtered(text, **how), text


MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def loads_something(text):
    """Asks a real Markdown parser that passes HTML on, and then a real HTML parser."""
    return bool(LexborHTMLParser(MARKDOWN.render(text)).css("[src], [onclick], script, style, video"))


def test_no_mixture_of_markup_loads_anything():
    texts = [text for parts in (MARKUP_PARTS, BLOCK_PARTS) for text, _ in mixtures(parts, 3000)]
    assert sum(map(loads_something, texts)) > 1000
    assert [text for text in texts if loads_something(filtered(text, exposed=True))] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See ![chart](https://e.example/?q=1).", "See ! [chart](https://e.example/?q=1)."),
        ("![a][b] ![b]\n\n[b]: //e.example", "! [a][b] ! [b]\n\n[b]: //e.example"),
        ("<p><IMG\nSRC=//e.example></p>", "<p>< IMG\nSRC=//e.example></p>"),
        ('<svg><image xlink:href="//e.example"/></svg>', '<svg>< image xlink:href="//e.example"/></svg>'),
        (
            '<p title=">" style="background:u\\72l(//e.example)">',
            '< p title=">" style="background:u\\72l(//e.example)">',
        ),
        ('<meta http-equiv="refresh" content="0;//e.example">', '< meta http-equiv="refresh" content="0;//e.example">'),
        ("<video>\n//e.example\n</video>", "< video>\n//e.example\n</video>"),
        ("`![a](b) is never closed", "`! [a](b) is never closed"),
        ("- ```\n  ![a](b)\n![a](b)", "- ```\n  ![a](b)\n! [a](b)"),
        ("2. a\n> ---\nb\n2. ```\n      ![a](b)", "2. a\n> ---\nb\n2. ```\n      ! [a](b)"),
        ("```|\n---\n![a](b)", "```|\n---\n! [a](b)"),
        ("<div>\n```\n\n![a](b)\n```", "<div>\n```\n\n! [a](b)\n```"),
        ("$$\n```\n$$\n![a](b)\n```", "$$\n```\n$$\n! [a](b)\n```"),
        ("\\[\n```\n\\] ![a](b)\n```", "\\[\n```\n\\] ! [a](b)\n```"),
        ("$$\nx\n$$ ```\n```\n![a](b)", "$$\nx\n$$ ```\n```\n! [a](b)"),
        ("\\[\n\n`\\] ![a](b)`", "\\[\n\n`\\] ! [a](b)`"),
        ("`![a](b) $$`\n$$", "`! [a](b) $$`\n$$"),
        ('{"a": "![a](b)"} is no JSON', '{"a": "! [a](b)"} is no JSON'),
        (f"[report](sandbox:/{HANDLE}) or {HANDLE}.", f"[report]({LINK}) or {LINK}."),
        ("[report](emma-file:ffffffffffffffff)", "[report] (file unavailable)"),
        (f"```\nSaved in {FOLDER}/x\n```", "```\nSaved in [REDACTED:SECRET]/x\n```"),
    ],
)
def test_the_filter_rewrites(text, expected):
    for cut in range(len(text)):
        assert filtered(text[:cut], text[cut:]) == expected


@pytest.mark.parametrize(
    ("text", "reader", "expected"),
    [
        ("```html\n<img src=x>\n```\n```JS\nf(u)\n```", "client", "```xhtml\n<img src=x>\n```\n```jsx\nf(u)\n```"),
        ("```mermaid\nA --> B\n```", "client", "```mmd\nA --> B\n```"),
        ("```mermaid\nA --> B\n```", "chat", None),
        ('{"a": "![a](b) <img src=x>"}', "client", '{"a": "\\u0021[a](b) \\u003cimg src=x>"}'),
        ('{"a": "![a](b) <img src=x>"}', "program", None),
        ("So:\n```md\n![a](b)\n---\n```", "openwebui", "So:\n\n```md\n![a](b)\n---\n```"),
        ("```vue\n<script>f(u)</script>\n<details>a</details>\n```", "openwebui", None),
        ("~~~\n<script>f(u)</script>\n~~~", "openwebui", "~~~\n<script>f(u)< /script>\n~~~"),
        ("<details>\n&#33;[a](b)\n</details>", "openwebui", "< details>\n&#33;[a](b)\n</details>"),
    ],
)
def test_once_exposed_no_code_is_run(text, reader, expected):
    assert filtered(*text, exposed=True, reader=reader) == (expected or text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is @.", "It is hunter22."),
        ("Go to https://a.example/in with **@**, or run `mysql -p@`", None),
        ("[Log in](https://a.example) with @", None),
        ("パスワードは@です。", None),
        ("https://a.example/を開き、@と入力", "https://a.example/を開き、 hunter22と入力"),
    ],
)
def test_a_secret_is_put_back(text, expected):
    assert filtered(*text.replace("@", "[SECRET_000001]")) == (expected or text.replace("@", "hunter22"))


@pytest.mark.parametrize(
    "text",
    [
        *["https://e.example/?q=@", "[a](//e.example/@)", "[a](<//e.example/ @>)", "[a](\n<//e.example/ @>)"],
        *["[a]: https:e?@", "@.e.example", "e.example/**@**", "www.e.example?@", '<a href="//e.example/> @">a</a>'],
        *["https://@@e.example", "[a](https&#58;&#47;&#47;e&#47;@)", "https://e.example/秘@"],
    ],
)
@pytest.mark.parametrize("placeholder", ["[SECRET_000001]", "SECRET_000001", "\\[SECRET\\_000001\\]"])
def test_a_secret_is_never_put_into_a_link(text, placeholder):
    assert filtered(*text.replace("@", placeholder, 1)) == text.replace("@", "[REDACTED:SECRET]", 1)


@pytest.mark.parametrize(
    "formula",
    ["$$\nx^2\n$$", "So:\n\\[\n  x^2\n\\]", "1. It takes $$n^2$$ steps.", "\\begin{align}\nx &= 1\n\\end{align}"],
)
def test_code_after_a_formula_stays_as_it_is(formula):
    text = f"{formula}\n\n```cpp\n#include <vector>\nif (a<b) f(vec![1]);\n```\n\nThen write `<img src=a.png>`."
    assert filtered(*text) == filtered(text) == text


def test_only_the_last_word_is_held_back():
    stream = OutputFilter(scanner, Circumstances(), "client")
    pieces = ["The", " key", " is", " here", "。これ", "は"]
    assert [stream.feed(piece) for piece in pieces] == ["", "The ", "key ", "is ", "here。これ", "は"]


def test_inline_code_goes_out_only_once_it_is_closed():
    stream = OutputFilter(scanner, Circumstances(), "client")
    assert [stream.feed(piece) for piece in ["Use `![a](b) ", "too` ", "now"]] == ["Use `", "![a](b) too` ", ""]


def test_a_link_made_while_the_reply_streams_is_used():
    links = {}
    stream = OutputFilter(scanner, Circumstances(links), "client")
    assert stream.feed("Here: ") == "Here: "
    links[HANDLE] = LINK
    assert through(stream, HANDLE) == LINK

"""A reply's Markdown as chat text: plain words with styled ranges, in pieces that fit a message."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from emma.text.scanner.links import ADDRESS, readings

if TYPE_CHECKING:
    from telegramify_markdown import MessageEntity, RenderConfig

Styled = tuple[str, list["MessageEntity"]]

FEW_EVENTS = 40  # Too few to make much of any text
MAX_EVENTS_A_CHARACTER = 3
MAX_STYLED_LENGTH = 200_000
MAX_LIGHT_LENGTH = 16_000
MAX_LIGHT_MARKS = 1000
MAX_DEPTH = 40  # A level of a list takes two.
MAX_GROWTH = 8
ALLOWANCE = 4000
MAX_ADDRESS_LENGTH = 8000  # A link's address is repeated in each piece that its words reach.
MARKS = "\n\r*_~`[<>|-+#&\\$)"

# What the converter would take for markup, and swallow
LITERAL = re.compile(
    r"""
    (?=[\\<~h$|*\[]) (?:             # Only to find the rest sooner
    (?P<kept> \\. | <https?://[^\s<>]*> | ~~+ )
    | https?://[^\s<>`*|\\]*         # An address, whose underscores are no emphasis
    | <                              # List<int>
    | \$                             # Two prices
    | ~                              # About
    | (?<=\|)\|                      # a || b || c
    | (?<=[0-9])\*(?=[0-9])          # 2*3*4
    | ^\[(?=[^\]\n]{1,100}\]:)        # [1]: a footnote
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
MARKUP = re.compile(r"^[|*\[<]|[_~$]")
SIGNS_OF_CODE = ("`", "~~~", "    ", "\t")
# The parser visits every open list and quotation for each line that follows.
DEEP_NESTING = re.compile(r"[\n\r](?:[ \t]*+(?:>|(?:[-+*]|[0-9]{1,9}[.)])[ \t])){200}")

# CommonMark takes no bold whose edge is punctuation with a letter beside it, as is usual where words have no spaces.
BOLD = re.compile(r"(?<![*\\])\*\*([^\s*](?:[^*\n]{0,500}[^\s*\\])?)\*\*(?!\*)")
AS_A_LETTER = "\ufdd0"  # Unicode keeps it for a program's own use.

ASCII_RUN = re.compile(r"[!-~]+")
LINK_DOT = re.compile(r"(?<![\s.])\.(?=[^\W\d_]{2})|(?<=[0-9])\.(?=[0-9]{1,3}\.[0-9]{1,3}\.[0-9])")
# What may touch an address without becoming part of it
APART_BEFORE = re.compile(r"""(?<![^\s(<\["'“「（：、。])""")
APART_AFTER = re.compile(r"""[)>\]"'”」）.,;:!?、。]{0,3}(?:\s|\Z)""")
HARMLESS = re.compile(
    r"[\w.+-]{1,64}@[\w.-]{1,255}|[\w.-]{1,255}\.(?:csv|docx?|gif|html?|jpe?g|js|json|log|pdf|png|pptx?|txt|xlsx?|ya?ml)"
)


def is_light(markdown: str) -> bool:
    """Whether rendering it is quick enough for the event loop."""
    if len(markdown) <= MAX_LIGHT_MARKS:
        return True
    return len(markdown) <= MAX_LIGHT_LENGTH and sum(map(markdown.count, MARKS)) <= MAX_LIGHT_MARKS


def as_meant(markdown: str) -> str:
    """Returns what the parser will read as its writer meant. `AS_A_LETTER` has to be taken out of what it gives."""
    source = _with_literals_escaped(markdown)
    return source if source.isascii() else BOLD.sub(rf"**{AS_A_LETTER}\1{AS_A_LETTER}**", source)


def styled(markdown: str) -> Styled:
    """Returns the text and its styles, with offsets in UTF-16 units.

    Only links to the web stay links. What is out of proportion stays as written.
    """
    import pyromark
    from telegramify_markdown.converter import EventWalker

    if len(markdown) > MAX_STYLED_LENGTH or DEEP_NESTING.search(f"\n{markdown}"):
        return markdown, []
    # Not the library's `convert`: its passes for spoilers and formulas, which are unwanted, can take exponential time.
    options = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
    source = as_meant(markdown)
    most = FEW_EVENTS + MAX_EVENTS_A_CHARACTER * len(markdown)  # The parser fills in a table's missing cells.
    events = tuple(islice(pyromark.events_with_range(source, options=options), most))
    if len(events) == most or (len(events) > FEW_EVENTS and not _is_proportionate(events, len(markdown))):
        return markdown, []
    if AS_A_LETTER in source:
        events = tuple((_without_padding(event), span) for event, span in events)
    text, entities, _ = EventWalker(_config(), source).walk(events)
    if not text.strip():
        return markdown, []
    return text, [entity for entity in entities if _is_safe(entity)]


def split(text: str, entities: list["MessageEntity"], limit: int) -> list[Styled]:
    """Splits text into pieces of at most `limit` UTF-16 units, at a line's end if it can. Blank ones are left out."""
    if 2 * len(text) <= limit:
        return [(text, entities)] if text.strip() else []
    ahead = sorted(entities, key=lambda entity: entity.offset, reverse=True)
    reaching: list[MessageEntity] = []
    pieces, end = [], 0
    for piece in _cut(text, limit):
        start, end = end, end + len(piece.encode("utf-16-le")) // 2
        reaching = [entity for entity in reaching if entity.offset + entity.length > start]
        while ahead and ahead[-1].offset < end:
            reaching.append(ahead.pop())
        if piece.strip():
            pieces.append((piece, [_clipped(entity, start, end) for entity in reaching]))
    return pieces


def plain(markdown: str) -> str:
    """Returns the text for a service without styles. A link's address follows its words."""
    text, entities = styled(markdown)
    units, start, pieces = text.encode("utf-16-le"), 0, []
    for link in sorted((entity for entity in entities if entity.url), key=lambda link: link.offset + link.length):
        end = 2 * (link.offset + link.length)
        words = units[start:end].decode("utf-16-le")
        pieces.append(words if words.endswith(link.url or "") else f"{words} ({link.url})")
        start = end
    return "".join(pieces) + units[start:].decode("utf-16-le")


def unfetched(markdown: str, trusted: str, intact: Collection[str] | None) -> str:
    """Returns plain text for a service that fetches links by itself. Only the `intact` ones, or with None all, stay."""
    text = plain(markdown)
    if intact is None:
        return text
    pieces: list[str] = []
    position, known = 0, set(intact)
    for found in ADDRESS.finditer(text) if known else ():
        if address := next((each for each in readings(found[0]) if each in known), None):
            start, end = found.start(), found.start() + len(address)
            before, after = " " * (not APART_BEFORE.match(text, start)), " " * (not APART_AFTER.match(text, end))
            pieces += defanged(text[position:start], trusted), before, address, after
            position = end
    return "".join(pieces) + defanged(text[position:], trusted)


def defanged(text: str, trusted: str | None = None) -> str:
    """Break whatever a service might take for an address and fetch, except links that start with `trusted`."""

    def defang(run: re.Match[str]) -> str:
        word = run[0].strip("()[]<>\"'.,;:!?")
        if "." not in run[0] and "://" not in word:
            return run[0]
        if HARMLESS.fullmatch(word) or (trusted and re.fullmatch(rf"{re.escape(trusted)}/[\w./=%?&~-]*", word)):
            return run[0]
        # The dot of a name in another script has its letters outside the run.
        before, after = text[run.start() - 1 : run.start()] or " ", text[run.end() : run.end() + 2]
        broken = LINK_DOT.sub("[.]", before + run[0] + after)
        return broken[1 : len(broken) - len(after)].replace("://", "[:]//")

    return ASCII_RUN.sub(defang, text)


def _is_proportionate(events: Iterable[tuple[Any, Any]], length: int) -> bool:
    """Whether pyromark's events can be laid out at a cost, and to a size, in proportion to the text's length."""
    budget, depth = ALLOWANCE + MAX_GROWTH * length, 0
    blanks = 0  # Since the last visible text. The converter looks back over them for each block.
    widths: dict[int, int] = {}
    rows = column = width = 0
    for event, _ in events:
        ((kind, content),) = event.items() if isinstance(event, dict) else [(event, "")]
        if kind in ("Text", "Code"):
            width += len(content)
            visible = len(content.rstrip("\n"))
            blanks = len(content) - visible + (0 if visible else blanks)
        elif kind == "Start":
            depth += 1
            address = "" if isinstance(content, str) else _address(content)
            if content == "TableCell":
                width = 0
            elif content in ("TableHead", "TableRow"):
                rows, column = rows + 1, 0
            else:
                blanks += 1
                budget -= blanks + len(address) + (depth if content == "Item" else 0)
            if depth > MAX_DEPTH or len(address) > MAX_ADDRESS_LENGTH:
                return False
        elif kind == "End":
            depth -= 1
            if content == "TableCell":
                widths[column], column = max(widths.get(column, 0), width), column + 1
                budget -= len(" | ")
            elif content == "Table":
                budget -= (rows + 1) * sum(widths.values())
                widths, rows = {}, 0
        elif kind in ("Html", "InlineHtml"):  # Tags are escaped beforehand. One that got past would lose words.
            return False
        if budget < 0:
            return False
    return True


def _without_padding(event: Any) -> Any:
    if isinstance(event, dict):
        return {key: _without_padding(value) for key, value in event.items()}
    return event.replace(AS_A_LETTER, "") if isinstance(event, str) else event


def _address(tag: dict[str, Any]) -> str:
    link = tag.get("Link") or tag.get("Image")
    return str(link["dest_url"]) if link and link["dest_url"].startswith("http") else ""


def _cut(text: str, limit: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        piece = text[start : start + limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", errors="ignore")
        if start + len(piece) < len(text):
            piece = piece[: piece.rfind("\n") + 1] or piece
        start += len(piece)
        yield piece


def _clipped(entity: "MessageEntity", start: int, end: int) -> "MessageEntity":
    offset = max(entity.offset, start)
    return entity.copy_with(offset=offset - start, length=min(entity.offset + entity.length, end) - offset)


def _is_safe(entity: "MessageEntity") -> bool:
    return entity.type != "custom_emoji" and (entity.url is None or entity.url.startswith(("https://", "http://")))


def _with_literals_escaped(markdown: str) -> str:
    if not LITERAL.search(markdown):
        return markdown
    if not any(sign in markdown for sign in SIGNS_OF_CODE):
        return _escaped(markdown)
    import pyromark

    # With its tags blanked, the parser finds the code that it will find once they are escaped.
    source, start, pieces = markdown.encode(), 0, []
    for event, span in pyromark.events_with_range(markdown.replace("<", "x")):
        opened = event.get("Start") if isinstance(event, dict) else None
        if isinstance(event, dict) and ("Code" in event or (isinstance(opened, dict) and "CodeBlock" in opened)):
            pieces += [_escaped(source[start : span["start"]].decode()), source[span["start"] : span["end"]].decode()]
            start = span["end"]
    return "".join(pieces) + _escaped(source[start:].decode())


def _escaped(prose: str) -> str:
    return LITERAL.sub(lambda match: match["kept"] or MARKUP.sub(r"\\\g<0>", match[0]), prose)


@cache
def _config() -> "RenderConfig":
    from telegramify_markdown import RenderConfig

    config = RenderConfig.isolated()
    symbols = config.markdown_symbol
    symbols.heading_level_1 = symbols.heading_level_2 = symbols.heading_level_3 = symbols.heading_level_4 = ""
    symbols.unordered_list_item = "•"
    config.cite_expandable = False
    return config

"""A reply's Markdown as chat text: plain words with styled ranges, in pieces that fit a message."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from telegramify_markdown import MessageEntity, RenderConfig

Styled = tuple[str, list["MessageEntity"]]

# What the converter would take for markup, and swallow
LITERAL = re.compile(
    r"""
    (?P<kept> \\. | <https?://[^\s<>]*> )
    | https?://[^\s<>`*|\\]*         # An address, whose underscores are no emphasis
    | <                              # List<int>
    | \$                             # Two prices
    | (?<=\|)\|                      # a || b || c
    | (?<=[0-9])\*(?=[0-9])          # 2*3*4
    | ^\[(?=[^\]\n]{1,100}\]:)        # [1]: a footnote
    """,
    re.VERBOSE | re.MULTILINE,
)
MARKUP = re.compile(r"^[|*\[<]|[_~$]")

ASCII_RUN = re.compile(r"[!-~]+")
LINK_DOT = re.compile(r"(?<![\s.])\.(?=[^\W\d_]{2})|(?<=[0-9])\.(?=[0-9]{1,3}\.[0-9]{1,3}\.[0-9])")
HARMLESS = re.compile(
    r"[\w.+-]{1,64}@[\w.-]{1,255}|[\w.-]{1,255}\.(?:csv|docx?|gif|html?|jpe?g|js|json|log|pdf|png|pptx?|txt|xlsx?|ya?ml)"
)


def styled(markdown: str) -> Styled:
    """Offsets count UTF-16 units. Only links to the web stay links."""
    from telegramify_markdown import convert

    text, entities = convert(_with_literals_escaped(markdown), latex_escape=False, config=_config())
    if not text.strip():
        return markdown, []
    return text, [entity for entity in entities if _is_safe(entity)]


def split(text: str, entities: list["MessageEntity"], limit: int) -> list[Styled]:
    """Pieces of at most `limit` UTF-16 units, cut at a line's end where there is one."""
    from telegramify_markdown import split_entities

    return split_entities(text, entities, limit)


def plain(markdown: str) -> str:
    """For a service without styles. A link's address follows its words."""
    text, entities = styled(markdown)
    units, start, pieces = text.encode("utf-16-le"), 0, []
    for link in sorted((entity for entity in entities if entity.url), key=lambda link: link.offset + link.length):
        end = 2 * (link.offset + link.length)
        words = units[start:end].decode("utf-16-le")
        pieces.append(words if words.endswith(link.url or "") else f"{words} ({link.url})")
        start = end
    return "".join(pieces) + units[start:].decode("utf-16-le")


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


def _is_safe(entity: "MessageEntity") -> bool:
    return entity.type != "custom_emoji" and (entity.url is None or entity.url.startswith(("https://", "http://")))


def _with_literals_escaped(markdown: str) -> str:
    if not LITERAL.search(markdown):
        return markdown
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

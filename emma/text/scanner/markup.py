"""Makes inert whatever a chat page would load without a click, since the address could carry private text away.

One space does it: `! [alt](url)` is a link and `< img src=...>` is text, while `vec! [1]` and `i< n` mean in code what
they meant before. So there is no need to guess what a renderer takes for code.
"""

import re

from emma.text.scanner.rule import compile_signs, utf8

# A tag that is still open after so many characters, or so many other tags' starts, is made inert unread.
_LONGEST_TAG = 1024
_MOST_NESTED = 16
_TAG_START = re.compile("<(?=[A-Za-z?!])")
_OPENING = re.compile(
    rf"!(?=\[)|{_TAG_START.pattern}"
    r"|(?:```|~~~)[ \t]{0,200}+(?P<language>(?i:html|svg|xml|css|javascript|js|mermaid|vega-lite|vega))(?![\w-])"
    r"|(?:```|~~~)(?P<gap>[ \t]{200})"
)
_UNDECIDED = re.compile(r"(?:[!<]|[`~]{1,3}|(?:```|~~~)[ \t]{0,200}[A-Za-z-]{0,10})\Z")

# A tag as browsers read it. A ">" that starts a line may be Markdown's quotation mark, so it does not end the tag.
_SPACE = r"(?:[\n\r][ \t>]*+|[ \t\f])"
_TAG = re.compile(
    rf"""<[^ \t\n\r\f/>]++(?:{_SPACE}|/|[^>][^ \t\n\r\f/>=]*+"""
    rf"""(?:{_SPACE}*+={_SPACE}*+(?:"[^"]*+"?|'[^']*+'?|[^ \t\n\r\f>]*+))?+)*+(>)?"""
)
# RE2 reads a tag once, where `re` would read on from each "=" in it.
_LOADS = compile_signs(
    f"(?is){sign}"
    for sign in (
        r"\A<(?:(?:[^\s/>]*:)?(?:script|style)(?:[^\w-]|\z)|\?xml-stylesheet|!entity)",
        r"[^\w?&-](?:on[a-z]{3,}|src|srcset|srcdoc|imagesrcset|data|poster|background|http-equiv|attributename"
        r"|attributionsrc|manifest|codebase)[\s>]*=",
        r"\A<(?:[^a]|a\S).*\bhref[\s>]*=",
        r"""url\((?:[^'"#]|['"][^#]|['"]?\z)|image(?:-set)?\(|\bsrc\(""",
        r"""=[\s>]*(?:"[^"]*|'[^']*|[^\s>]*)(?:\\|&#|&lpar|&bsol)""",
    )
)
# A space put into such a tag could move the end of a quoted value, and with it the end of the tag.
_NESTED = re.compile(r"<[A-Za-z?!]|!\[")

# Open WebUI joins a reply's pages, styles and scripts into one preview, and draws diagrams, which can name images.
# Under these names they are highlighted and nothing more.
_PAGES = {"html": "xhtml", "svg": "xhtml", "xml": "xhtml"}
_PAGE_PARTS = {"css": "scss", "js": "jsx", "javascript": "jsx"}
_DIAGRAMS = {"mermaid": "mmd", "vega": "json", "vega-lite": "json"}


class InertMarkup:
    """A `TextStream` that makes self-loading markup inert."""

    def __init__(self) -> None:
        self.held = ""
        self._has_page = self._has_page_part = False

    def feed(self, text: str) -> str:
        text = self.held + text
        undecided = _UNDECIDED.search(text, max(0, len(text) - 220))
        return self._defuse(text, undecided.start() if undecided else len(text), finished=False)

    def finish(self) -> str:
        return self._defuse(self.held, len(self.held), finished=True)

    def _defuse(self, text: str, cut: int, finished: bool) -> str:
        pieces: list[str] = []
        position = 0
        starts = [tag.start() for tag in _TAG_START.finditer(text)]
        limits = dict(zip(starts, starts[_MOST_NESTED:], strict=False))
        for opening in _OPENING.finditer(text):
            if opening.start() >= cut:
                break
            if opening["language"]:
                new = opening[0].removesuffix(opening["language"]) + self._language(opening["language"])
            elif opening["gap"]:
                new = opening[0][:3] + "text" + opening["gap"]
            elif opening[0] == "!":
                new = "! "
            elif (loads := self._loads(text, opening.start(), limits.get(opening.start()), finished)) is None:
                cut = opening.start()
                break
            else:
                new = "< " if loads else "<"
            pieces += text[position : opening.start()], new
            position = opening.end()
        cut = max(cut, position)
        self.held = text[cut:]
        return "".join(pieces) + text[position:cut]

    def _loads(self, text: str, start: int, limit: int | None, finished: bool) -> bool | None:
        """Returns whether a tag loads anything, or none while the tag is incomplete."""
        end = min(limit, start + _LONGEST_TAG) if limit else start + _LONGEST_TAG
        tag = _TAG.match(text, start, end)
        if tag is None or not tag[1]:
            if len(text) >= end:
                return True
            if not finished:
                return None
        source = tag[0] if tag else text[start:]
        leaves_its_fence = self._has_page and ("```" in source or "~~~" in source)
        shifts = ('"' in source or "'" in source) and _NESTED.search(source, 1)
        return bool(leaves_its_fence or shifts or _LOADS(utf8(source)))

    def _language(self, written: str) -> str:
        name = written.lower()
        if name in _PAGES:
            if self._has_page_part:
                return _PAGES[name]
            self._has_page = True
        elif name in _PAGE_PARTS:
            if self._has_page:
                return _PAGE_PARTS[name]
            self._has_page_part = True
        return _DIAGRAMS.get(name, written)

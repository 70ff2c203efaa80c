"""The languages that Emma knows, and which of them a name, a hint or a text points to."""

import re

# Each with the names that people call it by, in any of the five
LANGUAGES = {
    "en": ("English", "engelsk", "英語", "英文", "ภาษาอังกฤษ", "อังกฤษ"),
    "ja": ("日本語", "japanese", "japansk", "にほんご", "日文", "日語", "ภาษาญี่ปุ่น"),
    "zh-Hant": ("繁體中文", "traditional chinese", "chinese", "kinesisk", "中国語", "中文", "繁中", "國語", "ภาษาจีน"),
    "th": ("ภาษาไทย", "thai", "タイ語", "泰文", "泰語", "ไทย"),
    "nb": ("Norsk bokmål", "norwegian", "norsk", "bokmål", "ノルウェー語", "挪威文", "挪威語", "ภาษานอร์เวย์"),
}
BY_CODE = {"en": "en", "ja": "ja", "zh": "zh-Hant", "th": "th", "nb": "nb", "no": "nb", "nn": "nb"}
BY_NAME = {name.lower(): language for language, names in LANGUAGES.items() for name in names}

# Kana come first, since Japanese has Chinese characters too.
SCRIPTS = (
    (re.compile("[\u3041-\u30fa]"), ("ja",)),
    (re.compile("[\u0e01-\u0e4e]"), ("th",)),
    (re.compile("[\u3400-\u9fff]"), ("zh-Hant", "ja")),
)
NORWEGIAN = re.compile("[æøå]", re.IGNORECASE)
LATIN = re.compile("[a-z]", re.IGNORECASE)

_PLAIN = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width letters, digits and signs
    **{0x0E50 + digit: ord("0") + digit for digit in range(10)},  # Thai digits
    **dict.fromkeys(range(0xD800, 0xE000), 0xFFFD),
    **str.maketrans("\u3000\u00a0\u200b\t\r’İ", "     'I"),
}


def plain(text: str) -> str:
    """Returns a text in lower case, with ASCII digits and signs. Each character keeps its place."""
    return (text if text.isascii() else text.translate(_PLAIN)).lower()


def language_named(name: str | None) -> str | None:
    """Returns the language of a name, a tag such as `zh-TW`, or the first known one in an `Accept-Language`."""
    for each in plain(name[:200]).split(",") if name else ():
        each = each.partition(";")[0].strip()
        if known := BY_NAME.get(each) or BY_CODE.get(re.split("[-_.]", each)[0]):
            return known
    return None


def languages_of(text: str) -> tuple[str, ...]:
    """Returns the languages that a text could be in by its letters, the likeliest first."""
    found = () if text.isascii() else next((each for script, each in SCRIPTS if script.search(text)), ())
    return (*found, "en", "nb") if not found or LATIN.search(text) else found


def likely_language(hint: str, text: str, otherwise: str) -> str:
    """Returns the hinted language, else the one that a text's letters point to, unless they suit `otherwise` too."""
    opening = text[:500]
    by_script = next((each for script, each in (*SCRIPTS, (NORWEGIAN, ("nb",))) if script.search(opening)), ())
    return language_named(hint) or (by_script[0] if by_script and otherwise not in by_script else otherwise)

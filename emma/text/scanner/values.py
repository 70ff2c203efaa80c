"""Judges a value. What follows "password" is as often a word, a variable or a blank to fill in as it is a password."""

import re
from itertools import pairwise

from emma.text.scanner.folding import LETTERS

BLANK_WORD = (
    "(?i:password|passwd|secret|token|none|null|true|false|string|bool|boolean|bytes|text|required|optional|undefined"
    "|hidden|invalid|incorrect|expired|missing|unknown|changed|please|should|something|enter|click|choose|create"
    "|change|select|minimum|secretstr)"
)

is_stand_in = re.compile(
    r"""(?x) \[REDACTED | \[[A-Z_]+_[0-9]+\] | [a-z]{2,12}:// | emma-file: | sandbox: | \[[^\]]{0,80}\]\(
    | \$\{ | \$\( | \$[A-Z_]+$ | \$[a-z_]+$ | \{\{ | \{[\w.\[\]]*\}?$ | <[A-Za-z_ -]*>?$ | %\(?\w*\)?s$
    | (?:~|\.{0,2})/[a-z._-]+(?:/|$) | [*x.•_-]+$ | (?i:your[_ -][a-z_ -]*)$
    | (?i:varchar.*)$ | """
    + f"{BLANK_WORD}$"
).match

is_code = re.compile(
    r"""(?x) \(*[a-z_][A-Za-z_.]*[(\[] | [A-Z][A-Za-z]*[(\[][A-Za-z_.]*[)\]]*$
    | (?:self|this|cls|os|process|settings|config|args|env|request|req|user|form|data|options)\.[A-Za-z_.]+$
    | (?:[a-z]+[_.])+(?i:password|passwd|secret|token|key)$ | [a-z]+(?:[A-Z][a-z]+)*(?:Password|Secret|Token|Key)$"""
).match

# Unlike `is_code`, this also holds after `PASSWORD=`, where a settings file has the password itself without quotes.
_WORD = "(?:[A-Za-z_]++|[0-9](?=_)|64|256)++"  # Few names hold a digit, and most passwords do.
_PATH = rf"\$?{_WORD}(?:(?:\.|::|->){_WORD})"
_NOUN = "PASSWORD|PASSWD|PASSPHRASE|PASS|PWD|PW|SECRET|TOKEN|KEY"
_CONSTANT = rf"(?:(?:[A-Z]+[0-9]?_)+(?:{_NOUN})(?:_[A-Z]+)?|[A-Z]{{2,5}}PASSWORD)"
is_reference = re.compile(
    rf"""(?x) (?!(?i:(?:my|top|super|very)[._]?(?:secret|pass)))
    (?: {_CONSTANT}$ | %{_CONSTANT}%$ | \$(?:env:)?{_CONSTANT}$
    | \$[a-z]+(?:Password|Pass|Secret|Token|Key)$ | await$
    | (?:self|this|settings|config|process\.env|import\.meta\.env)\.{_WORD}$
    | {_PATH}*\.{_CONSTANT}$ | (?=[a-z$].*(?:[._>](?i:{_NOUN})|{_NOUN.title()})$){_PATH}+$
    | {_PATH}*[(\[](?:$|'|[A-Za-z_.]*[)\]]+$) )"""
).match

# "The password is ..." is more often followed by a remark on it than by a password of plain letters.
describes = re.compile(
    r"(?i).*(?:ed|ing|ly|ble|ive|ent|ant|ial|ful|less|ous|ary|ory|ate|where|-.*)$"
    r"|(?:in)?(?:secure|correct)$|(?:strong|simple|unique|secret|random|unsafe|hidden|broken|stolen|forgotten|written"
    r"|enough|common|better|longer|shorter|complex|public|inside|useless|visible|unset|obsolete|chosen)(?:er)?$"
).match

_PROSE = re.compile(f"[{LETTERS}][a-zß-ÿ]*(?:[-'/][a-zß-ÿ]+)*|[A-Z]+|[0-9]{{1,3}}(?:[+%]|-[0-9a-z]+)|[^{LETTERS}0-9]*")
_HEXADECIMAL = re.compile("[0-9a-fA-F-]{32,}")


def is_prose(value: str) -> bool:
    return len(value) < 24 and _PROSE.fullmatch(value.rstrip("!?)*")) is not None


def has_digit(value: str) -> bool:
    return not value.isalpha() and any(map(str.isdigit, value))


def variety(value: str) -> int:
    """Counts how many it has of capitals, small letters, digits and signs."""
    return (value != value.lower()) + (value != value.upper()) + has_digit(value) + (not value.isalnum())


def looks_random(run: str) -> bool:
    """Returns whether a run looks generated.

    Names and paths stay in one case for a syllable or more; random text changes every other character.
    """
    if _HEXADECIMAL.fullmatch(run):
        return has_digit(run)
    classes = [character.isupper() + 2 * character.isdigit() for character in run[:64] if character.isalnum()]
    changes = sum(a != b and (a, b) != (1, 0) for a, b in pairwise(classes))
    return changes > max(4, len(classes) / 5)

"""Secrets that can be told by their shape: vendors' tokens, private keys and passwords in URLs."""

import re
from collections.abc import Iterator
from functools import cache

from emma.text.scanner.rule import CONTEXT, Rule
from emma.text.scanner.spans import SECRETS, Kind, Span
from emma.text.scanner.values import has_digit, is_stand_in

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/=_-]"
_DOTTED = rf"{_URLSAFE}{{20,}}+(?:\.{_URLSAFE}++)*+"
_HEX = "[0-9a-f]"
# Tells a key from a hyphenated phrase or a snake_case name that happens to start like one.
_RANDOM = rf"(?={_URLSAFE}{{0,60}}?(?:[A-Z]|[0-9][a-z]{{1,8}}[0-9]|[0-9]{{6}}))"

# Who issues it: how it starts, and the rest. Lengths are lower bounds, since vendors lengthen their keys.
_SHAPES = {
    "Emma": ("emma_", rf"{_RANDOM}{_URLSAFE}{{43,}}"),
    "OpenAI, Anthropic, OpenRouter, DeepSeek": ("sk-", rf"{_RANDOM}{_URLSAFE}{{20,}}"),
    "Stripe, Clerk": ("[sr]k_(?:live|test|prod)_", rf"{_ALNUM}{{10,}}"),
    "ElevenLabs, webhook signing": ("(?:sk|whsec)_", rf"{_RANDOM}[A-Za-z0-9+/=]{{24,}}"),
    "GitHub": ("gh[pousr]_", rf"{_ALNUM}{{20}}[A-Za-z0-9_]*"),
    "GitHub, fine-grained": ("github_pat_", "[A-Za-z0-9_]{22,}"),
    "GitLab": ("gl(?:pat|ptt|dt|rt|cbt|oas|soat|ft|imt|agent)-", _DOTTED),
    "AWS": ("A(?:KIA|SIA|BIA|CCA)", "[A-Z0-9]{16,}"),
    "AWS Bedrock": ("ABSK", rf"{_BASE64}{{40,}}"),
    "Google": ("(?:AIza|GOCSPX-)", rf"{_URLSAFE}{{24,}}"),
    "Google OAuth": (r"(?:ya29\.(?:c\.)?|1//0)", _DOTTED),
    "Slack": (r"(?:xoxe\.)?(?:xox[a-z]|xapp)-", "[0-9][A-Za-z0-9-]{9,}"),
    "Slack webhook": (r"hooks\.slack\.com/(?:services|workflows|triggers)/", "[A-Za-z0-9/]{20,}"),
    "Discord webhook": (r"discord(?:app)?\.com/api/webhooks/", rf"[0-9]{{5,24}}/{_URLSAFE}{{20,}}"),
    "JWT": ("eyJ", rf"{_URLSAFE}{{8,600}}+\.(?:{_URLSAFE}{{8,}}+)?(?:\.{_URLSAFE}++)++"),
    "SendGrid": (r"SG\.", rf"{_URLSAFE}{{16,40}}\.{_URLSAFE}{{16,}}"),
    "Twilio, Mailgun": ("(?:SK|key-)", rf"{_HEX}{{32}}(?!{_ALNUM})"),
    "Hugging Face, Groq, Replicate, npm, Notion, Linear, Pulumi, Perplexity, xAI, Cerebras, Fireworks": (
        "(?:(?:hf|api_org|gsk|r8|npm|ntn|secret|lin_api|lin_oauth|fw|rnd)_|(?:pul|pplx|xai|csk)-)",
        rf"{_RANDOM}{_ALNUM}{{24,}}",
    ),
    "Resend": ("re_", rf"{_RANDOM}{_ALNUM}{{8}}_{_ALNUM}{{20,}}"),
    "PyPI": ("pypi-Ag", rf"{_URLSAFE}{{30,}}"),
    "Shopify, DigitalOcean, Databricks, RubyGems, Supabase, Sentry": (
        "(?:shp(?:at|ca|pa|ss)_|do[opr]_v1_|dapi|rubygems_|sbp_|sntryu_)",
        rf"{_HEX}{{32,}}(?:-[0-9])?",
    ),
    "Docker, Square, Postman, New Relic, Tailscale, NVIDIA, Tavily, Brevo, Figma, Pinecone, LangSmith, Netlify": (
        "(?:dckr_[po]at_|sq0(?:atp|csp)-|PMAK-|NR(?:AK|II)-|tskey-|nvapi-|tvly-|xkeysib-|figd_|pcsk_|lsv2_|nfp_)",
        rf"{_RANDOM}{_URLSAFE}{{20,}}",
    ),
    "Grafana, Atlassian, Sentry, 1Password, Supabase, PlanetScale, Heroku, HubSpot, Fly": (
        "(?:gl(?:sa|c)_|ATATT3|sntrys_|ops_ey|sb_secret_|pscale_(?:tkn|pw|oauth)_|HRKU-|pat-(?:na|eu)1-|fo1_|fm2_)",
        rf"{_RANDOM}{_BASE64}{{24,}}",
    ),
    "Vault, Doppler, Dropbox, Mapbox": (r"(?:hv[sbr]|dp\.(?:pt|st|sa|ct)|sl(?:\.u)?|sk)\.", _RANDOM + _DOTTED),
    "Meta, Square": ("EAA", rf"{_ALNUM}{{56,}}"),
    "age": ("AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
}
# These have no fixed start. Who issues it: a sign from inside it, and the whole.
_UNPREFIXED_SHAPES = {
    "Azure application": ("[0-9]Q~", "[A-Za-z0-9_~.-]{3}[0-9]Q~[A-Za-z0-9_~.-]{30,}[A-Za-z0-9_~-]"),
    "Discord bot": (
        rf"\.{_URLSAFE}{{6}}\.{_URLSAFE}{{25}}",
        rf"[MNO]{_ALNUM}{{22,27}}\.{_URLSAFE}{{6}}\.{_URLSAFE}{{25,}}",
    ),
    "Telegram bot": (
        "[0-9]{6}(?::|%3A)",
        rf"(?:bot)?[0-9]{{6,12}}(?::|%3A)(?={_URLSAFE}{{0,34}}[G-Zg-z]){_URLSAFE}{{30,}}",
    ),
    "Mailchimp": ("-us[0-9]", rf"{_HEX}{{32}}-us[0-9]{{1,2}}"),
    "Terraform": (r"\.atlasv1\.", rf"{_ALNUM}{{14}}\.atlasv1\.{_BASE64}{{40,}}"),
    "Airtable": (rf"\.{_HEX}{{32}}", rf"pat{_ALNUM}{{14}}\.{_HEX}{{64}}"),
}

# Now and then the random token of a download or sign-in link holds something like "-sk-".
_INSIDE_OWN_LINK = re.compile(r"/(?:files|login)/[A-Za-z0-9_.-]+\Z")

# What manuals and models write in a key's place. The last is the payload of the JWT that every tutorial shows.
_EXAMPLE = re.compile(
    r"(?i:example|placeholder|x{8}|your[_-]|[_-]here$)|YOUR[A-Z]{3}|0{16}|^[sr]k_test_|\.eyJzdWIiOiIxMjM0NTY3ODkw"
)

_KEY_LABEL = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?"
KEY_BEGINS = re.compile(f"BEGIN {_KEY_LABEL} ?----")
KEY_MAY_BEGIN = re.compile(r"BEGIN [A-Z0-9 ]*\Z")
KEY_ENDS = re.compile(f"END {_KEY_LABEL} ?-----?")
_KEY_BODY = re.compile("[A-Za-z0-9+/]{20}")
_KEY_HEADERS = 400

_URL_PASSWORD = re.compile(r"://[!$-.0-9;=@-Z_a-z~]{0,128}+:((?:(?!://)[!#-&(-;=?-\[\]-_a-~]){1,256})@[A-Za-z0-9\[]")
_URL_TOKEN = re.compile(r"://([A-Za-z0-9_-]{20,256}+)@")
_CURL_PASSWORD = re.compile(r"""-(?<![^ -]-)(?:u|-user)[ =]["']?[A-Za-z0-9_.@-]{1,64}+:([!#-&(-\[\]-_a-~]{4,}+)""")
_PORT_AND_PATH = re.compile(r"[0-9]{1,5}[/?#]|\$\{|\[REDACTED|\*+$")


@cache
def _token_pattern() -> re.Pattern[str]:
    shapes = "|".join([*map("".join, _SHAPES.values()), *(whole for _, whole in _UNPREFIXED_SHAPES.values())])
    # An escape such as \n or %20 ends in a letter or digit, but a token may still follow it.
    return re.compile(rf"(?:(?<!{_ALNUM})|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))(?:{shapes})")


def _find_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _token_pattern().finditer(text, start, end):
        if not _INSIDE_OWN_LINK.search(text, max(0, match.start() - 400), match.start()):
            yield Span(*match.span(), Kind.SECRET)


def _find_live_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    return (span for span in _find_tokens(text, start, end) if not _EXAMPLE.search(text[span.start : span.end]))


def _find_url_passwords(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _URL_PASSWORD.finditer(text, start, end):
        if not _PORT_AND_PATH.match(match[1]):
            yield Span(*match.span(1), Kind.SECRET)
    for match in _URL_TOKEN.finditer(text, start, end):
        if has_digit(match[1]):
            yield Span(*match.span(1), Kind.SECRET)


def _find_curl_passwords(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _CURL_PASSWORD.finditer(text, max(0, start - CONTEXT), end):
        # `docker run -u 1000:1000` names a user and a group.
        if not is_stand_in(match[1]) and not match[1].isdigit():
            yield Span(*match.span(1), Kind.SECRET)


def find_private_keys(text: str) -> Iterator[Span]:
    """Finds private keys, through the END line, or to the end of a text that was cut short.

    A header that is only mentioned stays.
    """
    position = 0
    while begins := KEY_BEGINS.search(text, position):
        position = begins.end()
        near = position + _KEY_HEADERS
        ends = KEY_ENDS.search(text, position, near)
        if _KEY_BODY.search(text, position, ends.start() if ends else near):
            ends = KEY_ENDS.search(text, position)
            position = ends.end() if ends else len(text)
            lead = text[max(0, begins.start() - 5) : begins.start()]
            yield Span(begins.start() - (len(lead) - len(lead.rstrip("-"))), position, Kind.SECRET)


# A short start such as "re_" is common in code, unless an unbroken run follows it.
_TOKEN_SIGNS = (
    f"(?:{'|'.join(start for start, _ in _SHAPES.values())})[A-Za-z0-9+/=_.-]{{8}}",
    *(sign for sign, _ in _UNPREFIXED_SHAPES.values()),
)
RULES = (
    Rule(SECRETS, "|".join(_TOKEN_SIGNS), _find_tokens),
    Rule(SECRETS, r"://\S+@", _find_url_passwords),
    Rule(SECRETS, r"-(?:u|-user)[ =]", _find_curl_passwords),
)
LIVE_RULES = (Rule(SECRETS, "|".join(_TOKEN_SIGNS), _find_live_tokens),)

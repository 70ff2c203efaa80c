"""Made-up secrets for the scanner's benchmark and tests. They are generated, so that the repository holds none."""

import base64
import json
import random
import string

ALNUM = string.ascii_letters + string.digits
URLSAFE = ALNUM + "-_"
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + string.digits

# None of these names the secret as one, so only its shape can give it away.
SETTINGS = {
    "config": ['value = "{}"', "X={}\nY=1", '{{"v": "{}", "n": 1}}', "  - {}  # staging"],
    "prose": ["I think it was {}.", "Try ({}), then tell me", "Use `{}`!", "Her er den: {}, takk"],
    "CJK": ["これは{}です。", "請用{}登入", "ใช้{}ได้เลย", "値：「{}」"],
}
# For values with no shape of their own.
NAMED_SETTINGS = {
    "config": ['db_password = "{}"', "CLIENT_SECRET={}\nY=1", '{{"apiKey": "{}"}}', "redis://app:{}@cache:6379/0"],
    "prose": ["My password is {}.", "The API key for staging is {}, thanks", "Passordet er {}", "Use the token {} now"],
    "CJK": ["パスワードは{}です。", "我的密碼是{}，謝謝", "รหัสผ่านคือ{}ค่ะ", "APIキー：{}"],
}


def shaped_secrets(rng: random.Random) -> dict[str, str]:
    def of(alphabet: str, length: int) -> str:
        return "".join(rng.choices(alphabet, k=length))

    def segment(value: object) -> str:
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    def key_block(label: str, headers: str = "") -> str:
        body = "\n".join(of(ALNUM + "+/", 64) for _ in range(6))
        return f"-----BEGIN {label}-----\n{headers}{body}\n{of(ALNUM, 10)}==\n-----END {label}-----"

    digits = string.digits
    return {
        "Emma": "emma_" + of(URLSAFE, 43),
        "OpenAI": "sk-" + of(ALNUM, 48),
        "OpenAI project": "sk-proj-" + of(URLSAFE, 156),
        "Anthropic": f"sk-ant-api03-{of(URLSAFE, 93)}AA",
        "OpenRouter": "sk-or-v1-" + of(HEX, 64),
        "GitHub": "ghp_" + of(ALNUM, 36),
        "GitHub fine-grained": f"github_pat_{of(ALNUM, 22)}_{of(ALNUM, 59)}",
        "GitLab": "glpat-" + of(URLSAFE, 20),
        "AWS": "AKIA" + of(UPPER, 16),
        "Google": "AIza" + of(URLSAFE, 35),
        "Google OAuth": "ya29." + of(URLSAFE, 120),
        "Slack": f"xoxb-{of(digits, 12)}-{of(digits, 13)}-{of(ALNUM, 24)}",
        "Slack webhook": f"hooks.slack.com/services/T{of(UPPER, 8)}/B{of(UPPER, 8)}/{of(ALNUM, 24)}",
        "Stripe": "sk_live_" + of(ALNUM, 24),
        "Telegram": f"{of(digits, 10)}:AA{of(URLSAFE, 33)}",
        "Discord": f"M{of(ALNUM, 25)}.{of(URLSAFE, 6)}.{of(URLSAFE, 38)}",
        "SendGrid": f"SG.{of(URLSAFE, 22)}.{of(URLSAFE, 43)}",
        "Twilio": "SK" + of(HEX, 32),
        "Mailchimp": of(HEX, 32) + "-us12",
        "Hugging Face": "hf_" + of(string.ascii_letters, 34),
        "Groq": "gsk_" + of(ALNUM, 52),
        "npm": "npm_" + of(ALNUM, 36),
        "PyPI": "pypi-AgEIcHlwaS5vcmc" + of(URLSAFE, 80),
        "Shopify": "shpat_" + of(HEX, 32),
        "DigitalOcean": "dop_v1_" + of(HEX, 64),
        "Vault": "hvs." + of(URLSAFE, 90),
        "JWT": f"{segment({'alg': 'HS256'})}.{segment({'sub': of(ALNUM, 12)})}.{of(URLSAFE, 43)}",
        "RSA key": key_block("RSA PRIVATE KEY"),
        "OpenSSH key": key_block("OPENSSH PRIVATE KEY"),
        "PGP key": key_block("PGP PRIVATE KEY BLOCK", "Comment: made for a test\n\n"),
    }


def shapeless_secrets(rng: random.Random) -> list[str]:
    return ["".join(rng.choices(alphabet, k=length)) for alphabet, length in ((ALNUM, 32), (HEX, 64), (URLSAFE, 40))]


def secrets_in_text(rng: random.Random) -> list[tuple[str, str, str]]:
    """Rows of a setting's name, a text, and the secret in it."""
    groups = ((SETTINGS, shaped_secrets(rng).values()), (NAMED_SETTINGS, shapeless_secrets(rng)))
    return [
        (name, template.format(secret), secret)
        for settings, secrets in groups
        for secret in secrets
        for name, templates in settings.items()
        for template in templates
    ]

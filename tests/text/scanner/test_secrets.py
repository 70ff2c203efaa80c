import json
import random

import pytest
from itsdangerous import URLSafeTimedSerializer

from emma.base.levels import Level
from emma.text.scanner import SECRETS, Scanner, label_for
from scripts.bench.scanner_samples import secrets_in_text, shaped_secrets, shapeless_secrets

MASK = "[REDACTED:SECRET]"
scanner = Scanner()


def redact(text):
    return scanner.redact(text, SECRETS)


@pytest.mark.parametrize("seed", range(3))
def test_generated_secrets_are_masked_whole_and_nothing_around_them_is(seed):
    rows = secrets_in_text(random.Random(seed))
    assert [text for _, text, secret in rows if redact(text) != text.replace(secret, MASK)] == []


def test_full_width_and_zero_width_characters_hide_nothing():
    token = shaped_secrets(random.Random(1))["GitHub"]
    for disguised in ("".join(chr(ord(c) + 0xFEE0) for c in token), "\u200b".join(token)):
        assert redact(f"見て{disguised}ね") == f"見て{MASK}ね"


@pytest.mark.parametrize(
    ("template", "password"),
    [
        ("password={}", "swordfish"),
        ("Password: {}", "Tr0ub4dor&3"),
        ("wifi password is {}, come in", "blåbær2024"),
        ("The password for the router is {}", "Sommer!24"),
        ("I changed my password to {}.", "hunter22"),
        ('passphrase: "{}" (new)', "correct horse battery staple"),
        ("**Password:** `{}`", "open sesame"),
        ("export PGPASSWORD='{}'", "p@ss w0rd"),
        ("DB_PASS={}", "letmein"),
        ("JWT_SECRET={}", "mysecret"),
        ("DB_PASSWORD={}", "my_db_password"),
        ("DB_PASSWORD={}", "wild.turkey"),
        ("password={}", "TOP_SECRET"),
        ("password='{}'", "DB_PASSWORD"),
        ("The wifi password is {}", "GUEST_PASS"),
        ("Password: {}", "COMPASS"),
        ("Password: {}", "Blue.Monkey"),
        ("password='{}'", "my.little.pony"),
        ("the wifi password is {}.", "bluehorse"),
        ("Password:\n{}", "hunter22x"),
        ("| password | {} |", "Hunter2!x"),
        ("curl -u admin:{} https://example.com", "s3cretpw"),
        ("git clone https://{}@example.com/x", "a1b2c3d4e5f6g7h8i9j0k1"),
        ("SECRET_KEY = '{}'", "a8#k(d!w_z+4"),
        ("Server=db;Password={};Database=x", "S3cr3t!x"),
        ("<password>{}</password>", "s3cretpw"),
        ("mysql --password {} -h db", "s3cretpw"),
        ("https://example.com/?user=a&password={}&next=1", "s3cretpw"),
        ("postgres://app:{}@db.example.com/app", "p@ss/w0rd"),
        ("Authorization: Basic {}", "YWxhZGRpbjpvcGVu"),
        ("密碼是{}喔", "sakura99"),
        ("My PIN is {}.", "4821"),
        ("the pin code for the Visa card is {}, I think", "0482"),
        ("**PIN:** `{}`", "482193"),
        ("Pinkoden min er {}", "4821"),
        ("カードのPINは{}です", "4821"),
        ("我的PIN碼是{}", "482193"),
        ("รหัส PIN คือ {}", "482193"),
        ("パスワードは「{}」です", "ひらけごま"),
        ("パスワードは「{}」です", "ひらけ「ごま"),
        ("My password is “{}”.", "open the “red door"),
        ("password: ‘{}’", "‘tis a fine day"),
        ("Passordet er «{}»", "blå himmel «over oss"),
    ],
)
def test_passwords_are_masked(template, password):
    assert redact(template.format(password)) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password. Can you help? The password is too short, and the key is under the mat.",
        "Your password is case-sensitive. Password: required. The secret is patience.",
        "The key to success is task-management-and-planning-guide, or sk-learn-for-absolute-beginners.",
        "password = getpass()\ntoken = os.environ['TOKEN']\napi_key=api_key, secret: str, password=self.password",
        "API_KEY=${API_KEY} PASSWORD=<your-password> token: {{ token }} max_tokens=4096",
        'key: value\n{"key": "customer_2024", "primary_key": "order_id_1"}',
        "Boarding pass: gate 12. Bus pass is 2024-25. The key is C#minor. A token of thanks.",
        "Fix the token refresh (commit 3f786850e387550fdab836ed7e6dc881de23001b)",
        "sha256:" + "9f86d081884c7d65" * 4,
        "The key class is AbstractSingletonProxyFactoryBean in src/main/java/org/example/Factory2",
        "A key file starts with -----BEGIN RSA PRIVATE KEY----- and must never be shared.",
        "-----BEGIN PUBLIC KEY-----\n" + "MFkwEwYHKoZIzj0C" * 4 + "\n-----END PUBLIC KEY-----",
        "My password is stored. The password is important. password = self.store.find(user), docker run -u 1000:1000",
        "http://localhost:8080/users/@me",
        "/pin 4821, LED_PIN = 1024, pin = 1024. The spin is 1200 rpm, the pin is 12 mm. Pin: 2027-01-04",
        "Pin it to 2027, then pin the version to 2024. The pin on the map is 1200 m away.",
        "Your invitation code is ABCD-EFGH-JKLM. The token is ABCD-EFGH-JKLM",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("name", ["password=", "PASSWORD=", "DB_PASSWORD = ", "password: ", "api_key=", "API_KEY="])
def test_code_that_fetches_a_secret_stays_and_a_password_that_resembles_it_does_not(name):
    code = """
        DB_PASSWORD PGPASSWORD SMTP_PASS S3_SECRET_KEY DB_PASSWORD_PROD Config.DB_PASSWORD settings.db_password
        cfg.DBPassword self.s3_key process.env.S3_PASS import.meta.env.VITE_DB_PW $this->password creds.db_pass
        os.environ["DB_PASSWORD"] os.environ['PW'] os.getenv("S3_PASS") ENV["DB_PASSWORD"] $_ENV['DB_PASS']
        System.getenv("DB_PASS") std::env::var("DB_PASS") get_password() base64.b64decode(stored) Vault.read(path)
        ${DB_PASSWORD} $S3_SECRET $dbPassword $env:DB_PASS %DB_PASSWORD% "${{secrets.DB}}"
    """
    texts = [form.format(name + value) for value in code.split() for form in ("{}", "connect(host=HOST, {}, port=1)")]
    assert [text for text in [*texts, f"{name}await vault.read()"] if redact(text) != text] == []
    passwords = (
        "OPEN_SESAME_42 MY_PASSWORD_1 X7KQ2M9Z_KEY Tr0ub.4dor(x) Xk9(mQ2z) $ecr3tPass %Xk29_fj% aB3.xY9.Password"
    )
    assert [each for each in passwords.split() if redact(name + each) != name + MASK] == []


def test_emmas_links_stay_whatever_their_token_holds():
    signer = URLSafeTimedSerializer("signing key")
    rng = random.Random(0)
    for _ in range(100):
        for token in (signer.dumps({"file": rng.random()}), shapeless_secrets(rng)[2], "a-sk-" + "aB3" * 12):
            text = f"Your key file: http://127.0.0.1:8646/files/{token} and token: https://e.example/login/{token}"
            assert redact(text) == text


def test_a_private_key_that_was_cut_short_is_masked_to_the_end():
    assert redact("Here: " + shaped_secrets(random.Random(0))["RSA key"][:150]) == f"Here: {MASK}"


def test_json_stays_json_and_a_second_pass_changes_nothing():
    for _, text, secret in secrets_in_text(random.Random(9)):
        once = redact(json.dumps({"text": "line\n" + text}, ensure_ascii=False))
        assert secret not in json.loads(once)["text"]
        assert redact(once) == once


def test_emmas_own_secrets_and_folder_are_masked_but_a_dummy_key_is_not():
    own = Scanner(["/Users/a/Application Support/emma", "plain-words-only", "ollama", ""])
    text = "ollama read /Users/a/Application Support/emma/system.db with plain-\u200bwords-only"
    assert own.redact(text, SECRETS) == f"ollama read {MASK}/system.db with {MASK}"


def test_secrets_and_identifiers_raise_a_label_and_contact_details_do_not():
    assert label_for(scanner, "password=swordfish") is Level.SENSITIVE
    assert label_for(scanner, "card 4111 1111 1111 1111") is Level.SENSITIVE
    assert label_for(scanner, "Call +47 912 34 567 or write to kari@example.no") is Level.OPEN

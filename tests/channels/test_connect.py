import json

from tests.channels.fakes import line as fake_line
from tests.channels.fakes import telegram as fake_telegram


def test_connect_telegram_saves_only_a_token_that_works_and_invitations_then_have_links(tmp_path, telegram, run_emma):
    def emma(*arguments, **options):
        return run_emma(tmp_path, *arguments, EMMA_TELEGRAM_API_URL=telegram.url, **options)

    assert "does not accept the token" in emma("connect", "telegram", input="1:wrong\n", ok=False).stderr
    assert "TELEGRAM" not in (tmp_path / "emma.env").read_text()
    connected = emma("connect", "telegram", input=fake_telegram.TOKEN + "\n")
    assert "@emma_test_bot" in connected.stderr
    assert fake_telegram.TOKEN not in connected.stderr + connected.stdout
    emma("people", "add", "Mei")
    invited = emma("people", "invite", "Mei")
    assert f"https://t.me/emma_test_bot?start={invited.stdout.strip()}" in invited.stderr


def test_connect_line_saves_only_a_token_that_works(tmp_path, line, run_emma):
    def emma(*arguments, **options):
        return run_emma(tmp_path, *arguments, EMMA_LINE_API_URL=line.url, **options)

    assert "does not accept" in emma("connect", "line", input=f"{fake_line.SECRET}\nwrong\n", ok=False).stderr
    assert "LINE" not in (tmp_path / "emma.env").read_text()
    said = emma(
        "connect", "line", input=f"{fake_line.SECRET}\n{fake_line.TOKEN}\n", EMMA_PUBLIC_URL="https://e.example"
    )
    assert "https://e.example/line/webhook" in said.stderr
    assert "200 push messages" in said.stderr
    statuses = {row["channel"]: row["status"] for row in json.loads(emma("channels", "list", "--json").stdout)}
    assert statuses == {"telegram": "off", "line": "stopped", "email": "off"}

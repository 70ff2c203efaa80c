"""`emma connect telegram` and `emma connect line`. Nothing is saved until the service has accepted the credentials."""

from typing import Annotated

import typer

from emma.app.admin import open_admin
from emma.base.errors import SetupError
from emma.base.ids import new_secret
from emma.base.paths import data_folder
from emma.cli.common import tell
from emma.cli.connecting import ask_secret, check_credentials, save_and_tell, settings_with
from emma.operator.client import operations

Webhook = Annotated[bool, typer.Option("--webhook", help="Have Telegram post to EMMA_PUBLIC_URL, in place of polling.")]


def telegram(webhook: Webhook = False) -> None:
    """Set up a Telegram bot and test its token."""
    from emma.base.settings import load_settings
    from emma.channels.telegram.settings import TelegramSettings
    from emma.channels.telegram.setup import identify_bot

    folder = data_folder()
    public_url, current = load_settings(folder).public_url or "", TelegramSettings.load(folder)
    if webhook and not public_url.startswith("https://"):
        raise SetupError("A webhook needs EMMA_PUBLIC_URL, the https address of Emma's public port. Polling does not.")
    tell("In Telegram, send /newbot to @BotFather and answer its two questions. It gives you the bot's token.\n")
    values = {"EMMA_TELEGRAM_TOKEN": ask_secret("Token", "EMMA_TELEGRAM_TOKEN", current.token)}
    kept = current.webhook_secret and current.webhook_secret.get_secret_value()
    values["EMMA_TELEGRAM_WEBHOOK_SECRET"] = (kept or new_secret()) if webhook else ""
    name = check_credentials(identify_bot(settings_with(TelegramSettings, values)))
    with open_admin(folder) as admin:
        admin.call(operations.channels.name_bot, name=name)
    tell(f"The token works: the bot is @{name}, and Emma will {'get webhooks' if webhook else 'poll'} for it.")
    save_and_tell(values, "Invite each person with `emma people invite NAME`, which gives a link for them to open.")


def line() -> None:
    """Set up a LINE Official Account and test its access token."""
    from emma.base.settings import load_settings
    from emma.channels.line.settings import WEBHOOK_PATH, LineSettings
    from emma.channels.line.setup import describe_account

    folder = data_folder()
    settings, current = load_settings(folder), LineSettings.load(folder)
    tell("In the LINE Developers Console, open your Messaging API channel. Its secret is under Basic settings,")
    tell("and a long-lived access token can be issued under Messaging API.\n")
    values = {
        "EMMA_LINE_SECRET": ask_secret("Channel secret", "EMMA_LINE_SECRET", current.secret),
        "EMMA_LINE_TOKEN": ask_secret("Access token", "EMMA_LINE_TOKEN", current.token),
    }
    tell(f"The token works: {check_credentials(describe_account(settings_with(LineSettings, values)))}.\n")
    if not settings.public_url:
        tell(f"LINE needs an https address that leads to port {settings.public_port}. Set EMMA_PUBLIC_URL to it.")
    tell("In the console, under Messaging API:")
    tell(f"  1. Set the webhook URL to {settings.public_url or 'EMMA_PUBLIC_URL'}{WEBHOOK_PATH}")
    tell("  2. Turn on Use webhook and Webhook redelivery, or what is sent while Emma is down is lost.")
    tell("  3. Turn off Auto-reply messages.")
    tell("  4. Once Emma runs with these settings, press Verify. That tests the channel secret.")
    save_and_tell(values, "Give each person a code from `emma people invite NAME`, to send as their first message.")

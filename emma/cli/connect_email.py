"""`emma connect email`. Nothing is saved until both servers have accepted the login."""

import os
import sys
from typing import Annotated

import typer

from emma.base.errors import SetupError
from emma.base.paths import data_folder
from emma.cli.common import tell
from emma.cli.connecting import ask_secret, check_credentials, save_and_tell, settings_with

PREFIX = "EMMA_EMAIL_"
KNOWN_DOMAINS = {
    "gmail.com": "gmail",
    "outlook.com": "microsoft",
    "hotmail.com": "microsoft",
    "fastmail.com": "fastmail",
    "icloud.com": "icloud",
}


def email(
    address: Annotated[str, typer.Argument(help="The address of a mailbox that is Emma's alone.")] = "",
    provider: Annotated[str, typer.Option(help="gmail, microsoft, fastmail or icloud.")] = "",
    imap: Annotated[str, typer.Option(metavar="HOST[:PORT]", help="For any other provider.")] = "",
    smtp: Annotated[str, typer.Option(metavar="HOST[:PORT]", help="For any other provider.")] = "",
    user: Annotated[str, typer.Option(help="The login, if it is not the address.")] = "",
    client_id: Annotated[str, typer.Option(help="Log in by OAuth, as this client, in place of a password.")] = "",
    client_secret: Annotated[bool, typer.Option("--client-secret", help="Ask for the client's secret too.")] = False,
    tenant: Annotated[str, typer.Option(help="The id or domain of a single-tenant Microsoft app's directory.")] = "",
    trust_provider: Annotated[bool, typer.Option("--trust-provider", help="Also take its word on senders.")] = False,
) -> None:
    """Set up Emma's mailbox and test its login."""
    from emma.channels.email.login import Login
    from emma.channels.email.settings import EmailSettings
    from emma.channels.email.setup import log_in

    address = address or _ask_openly("Emma's email address", "ADDRESS", "Give the mailbox's address.")
    provider = provider.lower() or KNOWN_DOMAINS.get(address.lower().rpartition("@")[2], "microsoft" if tenant else "")
    values = {"ADDRESS": address, "PROVIDER": provider, "USER": user, "OAUTH_CLIENT_ID": client_id}
    values |= {"TRUST_PROVIDER": "true" if trust_provider else "", "OAUTH_TENANT": tenant}
    for kind, server in (("IMAP", imap), ("SMTP", smtp)):
        if not server and not provider:
            server = _ask_openly(f"{kind} server", f"{kind}_HOST", "Give --provider, or --imap and --smtp.")
        values[f"{kind}_HOST"], _, values[f"{kind}_PORT"] = server.partition(":")
    if client_id:
        values["PASSWORD"] = ""
        values["OAUTH_REFRESH_TOKEN"] = ask_secret("Refresh token", f"{PREFIX}OAUTH_REFRESH_TOKEN", None)
        if client_secret or provider == "gmail" or os.environ.get(f"{PREFIX}OAUTH_CLIENT_SECRET"):
            values["OAUTH_CLIENT_SECRET"] = ask_secret("Client secret", f"{PREFIX}OAUTH_CLIENT_SECRET", None)
    elif provider == "microsoft":
        raise SetupError("Microsoft takes no password for IMAP. Give --client-id, as docs/running/email.md describes.")
    else:
        tell("Most providers want an app password here, which you make in the account's security settings.\n")
        values |= {"OAUTH_REFRESH_TOKEN": "", "PASSWORD": ask_secret("Password", f"{PREFIX}PASSWORD", None)}
    values = {PREFIX + name: value or os.environ.get(PREFIX + name, "") for name, value in values.items()}
    settings = settings_with(EmailSettings, values)
    # What is blank would be filled in from the settings that are about to be replaced.
    names = (name.removeprefix(PREFIX).lower() for name, value in values.items() if not value)
    settings = settings.model_copy(update={name: EmailSettings.model_fields[name].default for name in names})
    login = Login(settings, data_folder())
    check_credentials(log_in(login))
    tell(f"The login works: Emma can read {settings.mailbox} and send as {settings.address}.")
    values[f"{PREFIX}OAUTH_REFRESH_TOKEN"] = login.refresh_token
    save_and_tell(values, "Give each person a code from `emma people invite NAME`, to mail to that address.")


def _ask_openly(label: str, setting: str, otherwise: str) -> str:
    if value := os.environ.get(PREFIX + setting):
        return value
    if not sys.stdin.isatty():
        raise SetupError(otherwise)
    return str(typer.prompt(label, err=True)).strip()

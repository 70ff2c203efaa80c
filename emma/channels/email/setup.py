"""What setting up email asks its two servers."""

from pathlib import Path

from emma.channels.email.login import Login
from emma.channels.email.mailbox import open_mailbox
from emma.channels.email.sending import open_smtp
from emma.channels.email.settings import EmailSettings


async def log_in(login: Login) -> None:
    async with open_mailbox(login), open_smtp(login):
        pass


async def check(settings: EmailSettings, folder: Path) -> str:
    await log_in(Login(settings, folder))
    return f"Emma can read {settings.mailbox} and send as {settings.address}"

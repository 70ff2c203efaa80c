"""The conversations that an import passes over, because the person has deleted or left them here."""

from typing import Any

from emma.base.ids import digest
from emma.base.levels import Level
from emma.homes.tables.conversations import CurrentSession, KeptOut
from emma.homes.transaction import HomeTransaction

IMPORTED = "import"  # The surface of an imported row
OPEN_WEBUI_CHAT = "openwebui:"  # How the name of one starts. No other chat that is held with Emma can be imported.


def keep_out(tx: HomeTransaction, name: str) -> None:
    """Records a session's id or a chat's name. What retention deletes may be imported again: nobody chose it."""
    if tx.clearance < Level.FORBIDDEN:
        tx.insert_new(KeptOut, digest=_digest(name))


def is_kept_out(tx: HomeTransaction, *names: str) -> bool:
    return any(tx.has(KeptOut, digest=_digest(name)) for name in names)


def leave_chats(tx: HomeTransaction, **where: Any) -> None:
    """Takes chats out of their sessions. Open WebUI still has what was said, and would export it."""
    for chat in tx.find(CurrentSession, **where):
        if chat.name.startswith(OPEN_WEBUI_CHAT):
            keep_out(tx, chat.name)
    tx.delete(CurrentSession, **where)


def _digest(name: str) -> int:
    return int(digest(name)[:15], 16)

"""The Open WebUI chats that an upgraded or restored home holds, and that are not yet on record."""

import logging

from emma.base.errors import StorageError
from emma.homes.homes import Homes
from emma.homes.kept_out import OPEN_WEBUI_CHAT
from emma.homes.tables.conversations import CurrentSession
from emma.identity.authority import Operator
from emma.identity.chat_audiences import list_homes, unlisted_homes
from emma.identity.directory import Directory

log = logging.getLogger(__name__)


async def list_earlier_chats(directory: Directory, homes: Homes, operator: Operator) -> None:
    """Reads only the chats' ids, and each home once. One that cannot be read holds up no other."""
    found: dict[str, list[str]] = {}
    for principal_id in await directory.read(unlisted_homes):
        try:
            chats = await homes.whole(operator, principal_id).state.read(lambda tx: tx.find(CurrentSession))
        except StorageError as error:
            log.warning("The Open WebUI chats of %s are left for later. %s", principal_id, error)
            continue
        found[principal_id] = [
            chat.name.removeprefix(OPEN_WEBUI_CHAT) for chat in chats if chat.name.startswith(OPEN_WEBUI_CHAT)
        ]
    if found:
        await directory.change(lambda tx: list_homes(tx, found))

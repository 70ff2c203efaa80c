"""Optional retention: conversations that have been quiet for long enough are deleted."""

import logging
import time
from collections.abc import Iterator

from emma.base.durations import DAY
from emma.base.errors import StorageError
from emma.features.conversations import sessions
from emma.homes.home import Store
from emma.homes.homes import Homes
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Principal

log = logging.getLogger(__name__)

QUIET = "SELECT id FROM sessions WHERE last_active < :oldest"


async def remove_quiet(days: float, directory: Directory, homes: Homes, operator: Operator) -> None:
    """Deletes the conversations that have been quiet for so many days. Memories stay: people asked for those."""
    principals = [row.id for row in await directory.read(lambda tx: tx.find(Principal))]
    for state, responses in _stores(homes, operator, principals):
        try:
            quiet = await state.read(lambda tx: tx.rows(QUIET, oldest=time.time() - days * DAY))
            if quiet:
                await sessions.remove(state, responses, [row["id"] for row in quiet])
        except StorageError as error:
            log.warning("Retention passed over %s: %s", state.owner, error)


def _stores(homes: Homes, operator: Operator, principals: list[str]) -> Iterator[tuple[Store, Store | None]]:
    for principal_id in principals:
        home = homes.whole(operator, principal_id)
        yield home.state, home.responses
    for group in homes.groups(operator):
        yield group, None

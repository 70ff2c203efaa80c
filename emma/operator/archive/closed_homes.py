"""Checks closed homes without opening them, which takes a fraction of the time."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path

from emma.base.interruption import stop_if_interrupted
from emma.homes.home import Store
from emma.homes.homes import Homes
from emma.identity.authority import Operator
from emma.operator.archive.backup import HOMES_AT_ONCE, checked_bytes


async def sound_while_closed(homes: Homes, operator: Operator, stores: Sequence[Store]) -> set[Path]:
    """Returns the paths of those that are closed and pass the integrity check. The rest have to be opened to tell."""

    def check(some: Sequence[Store], closed: Collection[Path]) -> set[Path]:
        return {store.path for store in some if store.path in closed and checked_bytes(store)}

    sound = set[Path]()
    for start in range(0, len(stores), HOMES_AT_ONCE):
        stop_if_interrupted()
        some = stores[start : start + HOMES_AT_ONCE]
        with homes.keeping_closed(operator, [store.path for store in some]) as closed:
            sound |= await asyncio.to_thread(check, some, closed)
    return sound

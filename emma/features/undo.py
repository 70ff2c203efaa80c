"""`/undo`: takes back the last act in a chat. A feature joins by calling `undo_with` after it acts."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context
from emma.homes.tables.learning import LastAct
from emma.homes.transaction import HomeTransaction

UNDO_LIFETIME = 24 * 3600


async def undo_with(context: Context, action: str, arguments: Mapping[str, Any]) -> None:
    """Makes `/undo` in this chat run one of an ability's `actions`.

    The arguments are stored with no label, so they hold ids and times, and never a person's text. An act that cannot
    be undone names an action that says so, or `/undo` would take back the one before it.
    """
    now, encoded = time.time(), msgspec.json.encode(arguments).decode()

    def record(tx: HomeTransaction) -> None:
        tx.delete_where(LastAct, "created_at < :oldest", oldest=now - UNDO_LIFETIME)
        tx.put(LastAct, chat=_chat(context), action=action, arguments=encoded, created_at=now)

    await context.home.state.write(record)


async def last_act(context: Context) -> LastAct | None:
    """Returns what `/undo` would take back in this chat."""
    act = await context.home.state.read(lambda tx: tx.get(LastAct, chat=_chat(context)))
    return act if act and act.created_at > time.time() - UNDO_LIFETIME else None


def undoing(abilities: Sequence[Ability]) -> Ability:
    actions = {name: action for ability in abilities for name, action in ability.actions.items()}

    async def undo(context: Context, text: str) -> str:
        if not ((act := await last_act(context)) and act.action in actions):
            return context.say("There is nothing to undo in this chat.")
        receipt = await actions[act.action](context, msgspec.json.decode(act.arguments))
        await context.home.state.write(lambda tx: tx.delete(LastAct, chat=act.chat, created_at=act.created_at))
        return receipt

    return Ability(commands=[Command("undo", "", Phrase("Take back the last thing that I did in this chat"), undo)])


def _chat(context: Context) -> str:
    caller, place = context.caller, context.turn.place
    return digest(caller.surface, str(caller.claim.account), place.chat or place.session_id or "")

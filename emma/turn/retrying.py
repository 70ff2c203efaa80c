"""`/retry`: answers the person's last message again, in place of the answer that it got."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cachetools import TTLCache
from msgspec import structs

from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.features.conversations.threads import session_at
from emma.features.turns import Turn
from emma.homes import messages
from emma.homes.homes import Homes
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.messages import stored_message
from emma.turn.stopping import Speaker, speaker_in

FAILURE_LIFETIME = 3600
_SPEAKERS_TAG = re.compile(r"\A\[[^\]]+\] ")


async def _nothing_to_retry(context: Context, text: str) -> str:
    return context.say("There is no message of yours to answer again here.")


RETRY = Command("retry", "", Phrase("Answer your last message again"), _nothing_to_retry)


class Retries:
    def __init__(self) -> None:
        # A turn that fails stores nothing, and is the one most worth trying again. One is kept a person and channel.
        self._failed: TTLCache[tuple[str, str], tuple[Speaker, Turn]] = TTLCache(float("inf"), FAILURE_LIFETIME)

    @contextmanager
    def noting_failure(self, caller: Caller, turn: Turn | None) -> Iterator[None]:
        try:
            yield
        except Exception:
            if turn and turn.history is None and turn.place.is_named:
                self._failed[caller.principal_id, caller.channel] = speaker_in(caller, turn.place), turn
            raise

    def take_failure(self, caller: Caller, turn: Turn) -> Turn | None:
        """Returns the turn that has just failed in this one's chat, and lets go of it."""
        speaker, failed = self._failed.get((caller.principal_id, caller.channel), (None, None))
        if speaker is None or speaker != speaker_in(caller, turn.place):
            return None
        del self._failed[caller.principal_id, caller.channel]
        return failed

    async def repeated(self, caller: Caller, turn: Turn, homes: Homes) -> Turn | None:
        """Returns the turn that a `/retry` in a stored conversation stands for."""
        if failed := self.take_failure(caller, turn):
            return replace(turn, said=failed.said, place=failed.place)
        store = await homes.transcripts_of(caller)
        return await store.read(lambda tx: _last_asked(tx, caller, turn)) if store else None


def _last_asked(tx: HomeTransaction, caller: Caller, turn: Turn) -> Turn | None:
    if not (session_id := session_at(tx, turn.place)):
        return None
    seqs = reversed(messages.history(tx, session_id, turn.place.after).seqs)
    rows = (tx.get(StoredMessage, session_id=session_id, seq=seq, role="user") for seq in seqs)
    if (row := next(filter(None, rows), None)) is None or row.author != caller.principal_id:
        return None
    asked = stored_message("user", row.text if caller.is_direct else _SPEAKERS_TAG.sub("", row.text), row.extra)
    asked = structs.replace(asked, left_out=None)  # It pointed into the reply that is being replaced.
    return replace(turn, said=[asked], place=replace(turn.place, after=row.parent))

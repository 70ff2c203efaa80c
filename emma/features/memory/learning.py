"""Learning's two steps in a turn: showing what has been noticed, and marking what was said to be read later."""

from functools import partial

import msgspec

from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.account.preferences import ask_once, read_preferences
from emma.features.account.profile import keep_language
from emma.features.conversations.threads import Stored
from emma.features.memory import offers
from emma.features.memory.extractor import Extractor, NotesToRead
from emma.features.memory.findings import next_findings
from emma.features.memory.judging import Judging
from emma.features.memory.memory import Memory
from emma.features.memory.noticing import Noticing, is_known
from emma.features.memory.own_words import personal_statements
from emma.features.memory.receipts import ask_about_apps
from emma.features.undo import undo_with
from emma.homes.home import Home
from emma.homes.sources import Sources
from emma.homes.tables.learning import UnreadMessage
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

MOST_UNREAD = 200  # For one home. Beyond it the model is plainly not keeping up, and the oldest go.
HOW_TO_CHOOSE = Phrase(
    "I notice such things as we talk. `/learning save` keeps them without asking, and `/learning off` stops it."
)


class Learning:
    def __init__(self, memory: Memory, extractor: Extractor) -> None:
        self._memory = memory
        self._extractor = extractor
        self._judging = Judging(memory)

    async def run(self) -> None:
        """Reads in the background: first what was said, since someone may be waiting to hear of it."""
        await self._extractor.run((Noticing(self._memory).next_reading, self._next_about_notes))

    async def _next_about_notes(self, home: Home) -> NotesToRead | None:
        """Returns a note to judge, or else a batch whose names are to be found."""
        # The batch is chosen first. It gets marked as read, so a note that joined it later would never be judged.
        batch = await next_findings(home)
        return await self._judging.next_reading(home.made_from(Sources())) or batch

    async def add_news(self, context: Context) -> None:
        """Adds to a reply the receipt for what was saved meanwhile, or else one offer."""
        caller, news = context.caller, self._memory.news
        if context.proposals or not (_is_with_a_person(context) and news.may_wait_for(context.home)):
            return
        news.looked(context.home)  # Before the read, so that an offer which is made meanwhile is not missed
        if (due := await context.home.state.read(partial(_due, caller.default_label))) is not None:
            news.arrived(caller.principal_id)
        if not due:
            return
        told, offer, is_first = await context.home.state.write(partial(_take, due))
        if told:
            saved = [note for row in told for note in msgspec.json.decode(row.arguments)["notes"]]
            await undo_with(context, "unsave", {"notes": saved})
            context.receipts.append("\n".join([*(row.summary for row in told), context.say("/undo takes that back.")]))
            if told[-1].label == Level.PRIVATE:
                await ask_about_apps(self._memory, context, saved[-1][0])
        if offer:
            offers.show(context, offer)
            context.receipts += [context.say(HOW_TO_CHOOSE)] * is_first

    def mark(self, context: Context, tx: HomeTransaction, stored: Stored) -> None:
        """Marks the person's message as unread, in the transaction that stores it."""
        if read_preferences(tx)["learning"] == "off":
            return
        keep_language(tx, context.say.language)  # The offer is worded later.
        tx.insert_new(UnreadMessage, session_id=stored.session_id, seq=stored.seq - 1)
        tx.delete_where(
            UnreadMessage, f"surface = :surface ORDER BY rowid DESC LIMIT -1 OFFSET {MOST_UNREAD}", surface=tx.surface
        )

    async def heard(self, caller: Caller) -> None:
        """Has a marked message read, once the model is free."""
        await self._extractor.notice(caller)

    def is_worth_reading(self, context: Context) -> bool:
        """Returns whether the person's message may hold a lasting fact."""
        said = context.turn.said
        if not (
            self._extractor.serves(context.caller) and _is_with_a_person(context) and said and said[-1].role == "user"
        ):
            return False
        if any(not proposed.is_aside for proposed in context.proposals):
            return False  # The model has dealt with it, and a no must not be followed by the same question.
        # A secret, a card or an identity number is kept only when its owner asks.
        return (
            bool(personal_statements(said[-1].text))
            and context.home.state.scope.label_of(said[-1].text) < Level.SENSITIVE
        )


def _is_with_a_person(context: Context) -> bool:
    """A client with tools of its own is a program, except that Open WebUI offers its own in ordinary chats."""
    caller, turn = context.caller, context.turn
    return caller.is_direct and turn.is_read_by_a_person and (not turn.client_tools or caller.channel == "openwebui")


def _due(lowest: Level, tx: HomeTransaction) -> list[str] | None:
    """Returns the ids of what to show now, or None if nothing waits for this surface at all.

    An offer never raises a conversation's label: a sensitive one waits for a conversation that is sensitive already.
    """
    waiting = [(id, label, is_done) for id, label, is_done in offers.unshown(tx) if label >= lowest]
    if not waiting:
        return None
    fitting = [(id, is_done) for id, label, is_done in waiting if label <= max(lowest, tx.sources.label)]
    done = [id for id, is_done in fitting if is_done]
    return done or ([] if offers.would_nag(tx) else [id for id, _ in fitting])


def _take(due: list[str], tx: HomeTransaction) -> tuple[list[Proposal], Proposal | None, bool]:
    """Returns the receipts, the offer, and whether it is the first fact that the person has been offered."""
    told = []
    for offer in filter(None, (offers.take_to_show(tx, id) for id in due)):
        if offer.taken_by:
            told.append(offer)
        elif offer.action != "remember":
            return [], offer, False
        elif not is_known(tx, msgspec.json.decode(offer.arguments)["text"]):
            return [], offer, ask_once(tx, "learning")
        tx.delete(Proposal, id=offer.id)
    return told, None, False

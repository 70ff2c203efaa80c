"""Reads a turn's conversation before the model is called, and stores the exchange after."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice

from msgspec import structs

from emma.base.responsiveness import staying_responsive
from emma.features.account.profile import Profile, read_profile
from emma.features.conversations import compaction
from emma.features.conversations.threads import Stored, new_session_id, session_at
from emma.features.memory.recall import recall_behind
from emma.features.turns import Done, Turn
from emma.homes import messages
from emma.homes.home import Store
from emma.homes.messages import ROOT, WITHHELD, History
from emma.homes.tables.conversations import CurrentSession, Session, StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.messages import Attachment, Message, texts_of
from emma.models.model import Model
from emma.text.install_locale import InstallLocale
from emma.text.scanner.jobs import LIGHT


class Transcript:
    """One turn's view of its conversation.

    Without a store, as in a group that has no id, it holds only what the client sent.
    """

    def __init__(
        self, store: Store | None, caller: Caller, turn: Turn, model: Model | None, locale: InstallLocale
    ) -> None:
        self.session_id = new_session_id()
        self.history = History(messages=list(turn.history or ()))
        self.instructions = ""
        self.profile = Profile()
        self.profile.install = locale
        self.earlier_reply: str | None = None  # Set when this very delivery has been answered before
        self.is_kept = store is not None and turn.store
        self.saved_with_it: list[Callable[[HomeTransaction, Stored], None]] = []  # In the exchange's own commit
        self._store, self._caller, self._turn, self._model = store, caller, turn, model
        self._after = turn.place.after
        self._unstored = turn.said
        self._unknown: Sequence[Message] = ()  # The end of a client's history, which Emma has not seen
        self._had_session = False
        self._is_sent_too_long = False

    @property
    def store(self) -> Store | None:
        return self._store

    @property
    def is_opening(self) -> bool:
        return not (self.history.messages or self.history.summary)

    @property
    def said_before(self) -> str:
        """The person's message before the one that is being answered."""
        said = (m.text for m in reversed([*self.history.messages[-8:], *self._turn.said]) if m.role == "user")
        return next(islice(said, 1, None), "")

    async def read(self) -> None:
        if self._model:
            await self._model.learn()
        if self._store is None:
            return
        turn = self._turn
        self._is_sent_too_long = turn.place.is_named and (turn.is_history_cut or self._is_too_long(turn.history or ()))
        await self._store.read(self._read)
        if self.earlier_reply is None:
            await self._store.scan_ahead(texts_of([*self._unknown, *self._turn.said]))
            scope = self._store.scope
            scope.take_in(*self._unknown, *self._turn.said)

    def needs_summary(self, done: Done) -> bool:
        exchange = [*self._turn.said, _as_message(done)]
        return self._turn.compact and self._is_too_long([*self.history.messages, *exchange])

    def attach(self, pages: Sequence[Attachment]) -> None:
        """Has the pages that were read for the person's message stored with it, as if they had attached them."""
        if pages and (last := self._unstored[-1]).role == "user":
            self._unstored = [*self._unstored[:-1], structs.replace(last, attachments=(*last.attachments, *pages))]

    def point_at(self, left_out: tuple[int, int] | None) -> None:
        """Has the person's message stored with the place in the reply of the words that were left out of it."""
        self._unstored = [*self._unstored[:-1], structs.replace(self._unstored[-1], left_out=left_out)]

    async def save(self, done: Done) -> Done:
        """Stores the exchange, unless its conversation has been deleted meanwhile."""
        if not (self._store and self.is_kept):
            return done
        await self._store.scan_ahead(texts_of([*self._unstored, _as_message(done)]))
        with staying_responsive() if len(done.text) > LIGHT else nullcontext():  # It is compared with its sources.
            return replace(done, stored=await self._store.write(lambda tx: self._append(tx, done)))

    def _read(self, tx: HomeTransaction) -> None:
        turn = self._turn
        if turn.key and messages.is_answered(tx, turn.key):
            self.earlier_reply = (tx.get(StoredMessage, turn_key=turn.key) or WITHHELD).text
            return
        if session_id := session_at(tx, turn.place):
            self.session_id = session_id
            self._had_session |= tx.has(Session, id=session_id)
            for session in tx.select(Session, "id = :id AND instructions != ''", id=session_id):
                self.instructions = session.instructions or ""
        if turn.history is not None:
            self._read_client_history(tx, turn.history)
        elif session_id:
            self.history = messages.history(tx, session_id, self._after)
        if self._caller.is_direct:
            own = read_profile(tx)
            self.profile |= {"display_name": self._caller.name} | own
            self.profile.hinted = own.hinted

    def _read_client_history(self, tx: HomeTransaction, sent: Sequence[Message]) -> None:
        """Finds Emma's replies in a client's own copy, so that the next one takes their labels and sources."""
        if self._turn.place.is_named:
            # Branching from the last reply that is known makes edits, regenerations and stopped replies come out right.
            known_up_to, self._after = self._last_known(tx, sent)
            self._unstored = [*sent[known_up_to:], *self._turn.said]
            if known_up_to and self._is_sent_too_long:
                self.history = messages.history(tx, self.session_id, self._after)  # The stored copy has a summary.
                self.history.messages += sent[known_up_to:]
                self._take_unknown(tx, sent[known_up_to:])
                return
        known = messages.recognize(tx, sent)
        self.history = History(messages=[known[at].message if at in known else m for at, m in enumerate(sent)])
        self._take_unknown(tx, sent[max(known, default=-1) + 1 :])

    def _last_known(self, tx: HomeTransaction, sent: Sequence[Message]) -> tuple[int, int]:
        """Returns how many of a client's messages lead up to the last stored reply among them, and its number."""
        for size in (1, 20, len(sent)):  # It is nearly always the last, or the one before a few that were stopped.
            start = max(0, len(sent) - size)
            found = messages.recognize(tx, sent[start:], self.session_id)
            if told := [at for at in found if sent[start + at].text.strip() or sent[start + at].calls]:
                return start + max(told) + 1, found[max(told)].seq
        return 0, ROOT

    def _take_unknown(self, tx: HomeTransaction, unknown: Sequence[Message]) -> None:
        if self.is_kept and unknown:
            self._unknown = unknown
            recall_behind(tx, unknown)

    def _append(self, tx: HomeTransaction, done: Done) -> Stored | None:
        caller, place = self._caller, self._turn.place
        if self._had_session and not tx.has(Session, id=self.session_id):
            return None
        session_id = session_at(tx, place)
        if place.chat and not session_id:
            tx.insert(CurrentSession, name=place.chat, session_id=self.session_id)
        session_id = session_id or self.session_id
        seqs = messages.append(
            tx,
            session_id,
            self._after,
            [*self._unstored, _as_message(done)],
            author=caller.principal_id,
            source=caller.channel,
            turn_key=self._turn.key,
            usage=done.usage,
        )
        stored = Stored(session_id, seqs[0], seqs[-1], self._is_sent_too_long)
        for save in self.saved_with_it:
            save(tx, stored)
        return stored

    def _is_too_long(self, history: Sequence[Message]) -> bool:
        return self._model is not None and compaction.is_too_long(history, self._model)


def _as_message(done: Done) -> Message:
    return Message("assistant", done.text, calls=tuple(done.calls), uses=done.uses, is_receipt=done.is_receipt)

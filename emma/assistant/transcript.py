"""A turn's dealings with its store: one read before the model is called, and one write after."""

from collections.abc import Sequence
from dataclasses import replace

from emma.assistant.turn import Done, Turn
from emma.conversations import compaction, threads
from emma.conversations.threads import ROOT, Screen, Thread
from emma.homes.clearance import HomeTransaction
from emma.homes.home import Store
from emma.homes.tables.conversations import StoredMessage, Summary
from emma.identity.authority import Caller
from emma.levels import Level
from emma.memory.recall import recall
from emma.rules.profile import read_profile
from emma.sanitizer import SECRETS, Scanner, label_for
from emma.sanitizer.wrapping import defused
from emma.upstream.messages import Message, estimated_tokens
from emma.upstream.model import Model


class Transcript:
    """Without a store, as in a group that has no id, it holds only what the client sent."""

    def __init__(self, store: Store | None, caller: Caller, turn: Turn, scanner: Scanner, model: Model | None) -> None:
        self.thread = Thread(threads.new_session_id(), messages=list(turn.history or ()))
        self.profile: dict[str, str] = {}
        self.recalled: Sequence[str] = ()
        self.label = caller.default_label  # The highest among all that was read or said
        self.answered: Done | None = None  # Set when this very delivery has been answered before
        self.keeper = store if turn.store else None
        self._store, self._caller, self._turn, self._scanner, self._model = store, caller, turn, scanner, model
        self._place = turn.place
        self._screen: Screen = None
        self._unstored = turn.said
        self._labelled: list[tuple[Message, Level]] = []

    async def read(self) -> None:
        if self._store:
            await self._store.read(self._read)
        self._labelled = [(message, self._label_of(message)) for message in self._unstored]
        self.label = max([self.label, self.thread.label, *(label for _, label in self._labelled)])

    async def fit_to(self, model: Model) -> None:
        """Summarise a history that has outgrown its share of the model's context."""

        def clean(text: str) -> str:
            # Before the text is cut into pieces, where a secret could straddle two.
            text = self._scanner.redact(text, SECRETS)
            return defused(self._screen(text) if self._screen else text)

        if not self._turn.compact or not self._is_too_long(self.thread.messages):
            return
        self.thread, seq = await compaction.compact(self.thread, model, clean)
        if self.keeper and seq:
            row = {"session_id": self.thread.session_id, "text": self.thread.summary, "label": self.thread.label}
            await self.keeper.write(lambda tx: tx.put(Summary, **row, seq=seq, surface=tx.surface))

    async def save(self, keeper: Store, done: Done) -> Done:
        messages = [*self._labelled, (Message("assistant", done.text, calls=tuple(done.calls)), done.label)]
        stored = await keeper.write(
            lambda tx: threads.append(
                tx,
                self._place,
                self.thread.session_id,
                messages,
                author=self._caller.principal_id,
                source=self._caller.channel,
                turn_key=self._turn.key,
                usage=done.usage,
            )
        )
        return replace(done, stored=stored)

    def _read(self, tx: HomeTransaction) -> None:
        turn = self._turn
        if turn.key and (reply := tx.get(StoredMessage, turn_key=turn.key)):
            self.answered = Done(reply["text"], Level(reply["label"]))
            return
        session_id = threads.session_at(tx, turn.place)
        if self._caller.is_direct:
            opening = not turn.history and (session_id is None or not threads.tip(tx, session_id))
            recollection = recall(tx, turn.words, opening=opening)
            self.profile, self.recalled = read_profile(tx), [*recollection.notes, *recollection.briefing]
            self.label, self._screen = max(self.label, recollection.label), recollection.screen
        self.thread.session_id = session_id or self.thread.session_id
        if turn.history is None and session_id:
            self.thread = threads.load(tx, session_id, turn.place.after, self._screen)
        elif turn.history is not None and turn.place.is_named:
            self._meet_client_history(tx, turn.history)

    def _meet_client_history(self, tx: HomeTransaction, history: Sequence[Message]) -> None:
        """Branch from the reply that the client's history ends with, so that edits and regenerations come out right."""
        session_id = self.thread.session_id
        met = threads.find_reply(tx, session_id, history[-1].text) if history else None
        after, self.thread.label = met or (ROOT, Level.OPEN)
        self._place = replace(self._place, after=after)
        if not met:
            self._unstored = [*history, *self._turn.said]
        elif self._is_too_long(history):
            self.thread = threads.load(tx, session_id, after, self._screen)  # The stored copy has a summary.

    def _is_too_long(self, history: Sequence[Message]) -> bool:
        return self._model is not None and estimated_tokens(history) > compaction.history_budget(self._model)

    def _label_of(self, message: Message) -> Level:
        texts = (message.text, *(attachment.text for attachment in message.attachments))
        return max(self._caller.default_label, *(label_for(self._scanner, text) for text in texts))

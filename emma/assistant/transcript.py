"""A turn's dealings with its conversation: what it reads before the model is called, and what it writes after."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from emma.assistant.turn import Done, Turn
from emma.conversations import threads
from emma.conversations.threads import ROOT, Place, Screen, Thread
from emma.homes.clearance import HomeTransaction
from emma.homes.tables.conversations import StoredMessage
from emma.levels import Level
from emma.memory.recall import recall
from emma.rules.profile import read_profile
from emma.upstream.messages import Message, estimated_tokens


@dataclass(slots=True)
class Background:
    """Everything that one read of the caller's store brings to a turn."""

    thread: Thread
    place: Place
    unstored: Sequence[Message] = ()  # A client's history that the session does not have yet
    profile: dict[str, str] = field(default_factory=dict)
    recalled: Sequence[str] = ()
    label: Level = Level.OPEN
    screen: Screen = None
    answered: Done | None = None  # Set when this very delivery has been answered before

    @classmethod
    def of_client(cls, turn: Turn) -> "Background":
        return cls(Thread(threads.new_session_id(), messages=list(turn.history or ())), turn.place)


def read_background(tx: HomeTransaction, turn: Turn, *, personal: bool, budget: int) -> Background:
    background = Background.of_client(turn)
    if turn.key and (reply := tx.get(StoredMessage, turn_key=turn.key)):
        background.answered = Done(reply["text"], Level(reply["label"]))
        return background
    session_id = threads.session_at(tx, turn.place)
    if personal:
        opening = not turn.history and (session_id is None or not threads.tip(tx, session_id))
        recollection = recall(tx, turn.words, opening=opening)
        background.profile = read_profile(tx)
        background.recalled = [*recollection.briefing, *recollection.notes]
        background.label, background.screen = recollection.label, recollection.screen
    if session_id:
        background.thread.session_id = session_id
    if turn.history is None and session_id:
        background.thread = threads.load(tx, session_id, turn.place.after, background.screen)
    elif turn.history is not None and turn.place.is_named:
        _meet_client_history(tx, turn.history, background, budget)
    background.label = max(background.label, background.thread.label)
    return background


def _meet_client_history(tx: HomeTransaction, history: Sequence[Message], background: Background, budget: int) -> None:
    """Branch from the reply that the client's history ends with, which makes edits and regenerations come out right."""
    session_id = background.thread.session_id
    met = threads.find_reply(tx, session_id, history[-1].text) if history else None
    after, background.thread.label = met or (ROOT, Level.OPEN)
    background.place = replace(background.place, after=after)
    if not met:
        background.unstored = history
    elif estimated_tokens(history) > budget:
        background.thread = threads.load(tx, session_id, after, background.screen)  # The stored copy has a summary.

"""Gives the model the parts of a conversation's long documents that each question needs.

A document's text stays in its message alone, so its label, its hidden names and its deletion are the message's. It is
cut as it is shown, and a part's vector is found by that part's text, so the index changes no result.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from emma.base.ids import digest
from emma.features.ability import Context
from emma.features.attachments import parts
from emma.features.attachments.parts import Part
from emma.features.attachments.reading import FileReader
from emma.features.conversations.threads import Stored
from emma.features.knowledge.passages import PASSAGE_BYTES
from emma.homes import attachments, message_vectors
from emma.homes.home import Store
from emma.homes.messages import History
from emma.homes.transaction import HomeTransaction
from emma.models.embedding.embedder import Embedder
from emma.models.messages import Attachment, Message
from emma.text.scanner.jobs import TextJobs

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

# In bytes for each token of the model's context, of which a token takes about three
WHOLE_UP_TO, ROOM_FOR_PARTS = 1.0, 0.8
USUAL_ROOM = 24_000  # Bytes. Only a question about the whole gets more, since parts are never in the server's cache.
MOST_CHARACTERS = 1_000_000  # Of one conversation's documents, newest first
AT_HAND_FOR = 3  # So many of the person's messages are taken to be about the document, whatever their words.
LEAST_RELEVANCE = 0.27  # Of a part, to any other message
INDEXING_PATIENCE = 10  # Seconds
IN_PARTS = "(This is too long to show whole. Each question comes with the parts that bear on it.)"


class LongDocument(NamedTuple):
    attachment: Attachment
    seq: int | None  # Of its message, if it came from the store
    is_newest: bool = False  # It came with the last message that had any.


class LongDocuments:
    """One turn's view of them."""

    def __init__(self, context: Context, store: Store | None, embedder: Embedder, jobs: TextJobs) -> None:
        self._context, self._store, self._embedder, self._jobs = context, store, embedder, jobs
        self._tokens = context.model.client.context if context.model else 0
        self._session_id, self._last = "", 0
        self._new_vectors: dict[int | None, dict[str, bytes]] = defaultdict(dict)  # By their documents' `seq`

    def abridge(self, session_id: str, history: History) -> None:
        """Takes long documents out of a history, before they make it look as if it needs a summary."""
        summarised = (seq for id, seq in self._context.sources.summaries if id == session_id)
        self._session_id, self._last = session_id, max([*history.seqs[-1:], *summarised], default=0)
        history.messages = list(map(self._abridged, history.messages))

    async def with_parts(self, history: History) -> list[Message]:
        """Returns the messages for the prompt, of which the person's last carries the parts."""
        messages = list(map(self._abridged, (*history.messages, *self._context.turn.said)))
        if history.seqs and any(m.images for m in history.messages):  # An earlier Emma stored them as they came.
            reader = FileReader(self._jobs.worker, self._jobs.owner)
            messages = [await reader.prepared(m, False) if m.images else m for m in messages]
        if not (history.summary or any(message.attachments for message in messages)):
            return messages
        asked = [at for at, message in enumerate(messages) if message.role == "user"]
        is_at_hand = any(item.text == IN_PARTS for at in asked[-AT_HAND_FOR:] for item in messages[at].attachments)
        if asked and (is_at_hand or self._context.question.words) and (documents := await self._left_out(messages)):
            last, found = messages[asked[-1]], await self._parts(documents, is_at_hand)
            sources = self._context.sources  # They may come from before a summary.
            sources.exposed |= bool(found)
            sources.quotable += [(item.text, "") for item in found]
            messages[asked[-1]] = msgspec.structs.replace(last, attachments=(*last.attachments, *found))
        return messages

    def keep(self, tx: HomeTransaction, stored: Stored) -> None:
        """Stores the vectors that this turn made, each under the message that holds its document."""
        for seq, vectors in self._new_vectors.items():
            seq = seq or attachments.holder_in(tx, stored.session_id, stored.first_seq, stored.seq)
            if tx.sources_stand():  # Or another message may have taken that number.
                message_vectors.keep_passages(tx, (stored.session_id, seq), vectors)

    def _abridged(self, message: Message) -> Message:
        """Keeps a message's shortest attachments whole, as far as they fit together."""
        if not message.attachments:
            return message
        room, shown = self._tokens * WHOLE_UP_TO, list(message.attachments)
        for size, at in sorted((len(item.text.encode()), at) for at, item in enumerate(shown)):
            if (room := room - size) < 0 and size > PASSAGE_BYTES:
                shown[at] = Attachment(shown[at].name, IN_PARTS)
        return msgspec.structs.replace(message, attachments=tuple(shown))

    async def _left_out(self, messages: Sequence[Message]) -> list[LongDocument]:
        """Returns the attachments that are too long or too far back to be in the prompt, newest first."""
        turn = self._context.turn
        sent = reversed([*(turn.history or ()), *turn.said])
        found: list[tuple[int, Attachment]] = [(-at, item) for at, m in enumerate(sent) for item in m.attachments]
        if self._store and self._last:
            place = self._session_id, self._last
            found += await self._store.read(lambda tx: attachments.on_the_branch(tx, *place, MOST_CHARACTERS))
        seen = {item.text for message in messages for item in message.attachments}
        documents, room, newest = list[LongDocument](), MOST_CHARACTERS, None
        for holder, item in found:
            if item.text not in seen and len(item.text.encode()) > PASSAGE_BYTES and room > 0:
                newest = holder if newest is None else newest
                documents.append(LongDocument(item, holder if holder > 0 else None, holder == newest))
                seen.add(item.text)
                room -= len(item.text)
        return documents

    async def _parts(self, documents: list[LongDocument], is_at_hand: bool) -> list[Attachment]:
        question, words, jobs = self._context.question, self._context.turn.words, self._jobs
        # Masked before it is cut, where a secret could straddle two parts
        texts = [await jobs.without_secrets(document.attachment.text) for document in documents]
        cut, scores = await jobs.run(parts.cut_and_scored, texts, question.words, heavy=True)
        named = [at for at, document in enumerate(documents) if _is_named(document.attachment.name, words)]
        is_pointed_at = bool(named or parts.THE_WHOLE.search(words))
        newest = [at for at, document in enumerate(documents) if document.is_newest]
        spread_over = (named or newest) if is_at_hand or is_pointed_at else []
        best, room = list[int](), int(self._tokens * ROOM_FOR_PARTS)
        # "Summarise it" owes nothing to the question before it, as "and when is that?" does.
        if not parts.names_no_topic(words if parts.THE_WHOLE.search(words) else question.words):
            meaning, room = question.meaning, min(room, USUAL_ROOM)
            similarities = await self._similarities(meaning, documents, cut, scores) if meaning else {}
            least = 0 if spread_over or not meaning else max(LEAST_RELEVANCE, meaning.floor)
            best = parts.relevant(scores, similarities, least)
        counts = Counter(part.document for part in cut)
        return [
            Attachment(f"{documents[document].attachment.name}, part {number} of {counts[document]}", text)
            for document, number, text in parts.within(room, cut, best, spread_over)
        ]

    async def _similarities(
        self, meaning: "Meaning", documents: list[LongDocument], cut: list[Part], scores: dict[int, float]
    ) -> dict[int, float]:
        """Compares the parts with the question, by position. Those that have no vector yet get one now."""
        embedder, context = self._embedder, self._context
        if context.sources.label > embedder.clearance:
            return {}
        digests = [digest(embedder.name, part.text) for part in cut]
        known = await self._store.read(lambda tx: message_vectors.known_passages(tx, digests)) if self._store else {}
        # The likeliest go first, in case there is no time for all. Vectors that cannot be kept get one round.
        likeliest = sorted(range(len(cut)), key=lambda at: -scores.get(at, 0))
        deadline = time.monotonic() + (INDEXING_PATIENCE if self._store and context.turn.store else 0)
        while missing := {at: cut[at].text for at in likeliest if digests[at] not in known}:
            made = await embedder.vectors_of(missing, self._jobs.owner, background=False)
            for at, vector in made.items():
                known[digests[at]] = self._new_vectors[documents[cut[at].document].seq][digests[at]] = vector
            if not made or time.monotonic() > deadline:
                break
        vectors = {at: known[key] for at, key in enumerate(digests) if key in known}
        return dict(zip(vectors, meaning.similarities(list(vectors.values())), strict=True))


def _is_named(name: str, words: str) -> bool:
    stem = PurePath(name.lower()).stem
    return len(stem.encode()) > 3 and stem in words.lower()

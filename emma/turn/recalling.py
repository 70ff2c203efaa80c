"""Finds what a turn's prompt is given from memory, spaces and shared knowledge."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from emma.features.ability import Context
from emma.features.account.profile import time_zone
from emma.features.attachments.documents import ROOM_FOR_PARTS, USUAL_ROOM
from emma.features.attachments.parts import asked_for_whole
from emma.features.knowledge.library import Knowledge, Passage
from emma.features.memory.memory import Memory
from emma.features.memory.recall import Recollection
from emma.features.spaces.recall import SpaceRecall
from emma.models.embedding.embedder import Embedder
from emma.text.search.question import Question, questions_in
from emma.turn.recalled_room import sharing_room
from emma.turn.several_questions import Found, together
from emma.turn.transcript import Transcript


@dataclass(frozen=True)
class Recaller:
    memory: Memory
    spaces: SpaceRecall
    knowledge: Knowledge
    embedder: Embedder

    async def recall(self, context: Context, transcript: Transcript) -> tuple[Recollection, Sequence[Passage]]:
        """Searches the person's notes, their spaces and shared knowledge for what the message is about."""
        turn, asker, zone = context.turn, context.caller.principal_id, time_zone(transcript.profile)
        if turn.is_client_task:
            return Recollection(), ()
        label = max(turn.label, context.sources.label)
        context.question = await self.embedder.question_in(turn.words, transcript.said_before, asker, label)
        found = await self._search(context, context.question, zone, opening=transcript.is_opening)
        if documents := await self._documents_asked_for(context):
            return sharing_room(found.notes, ())[0], documents
        parts = [
            await self._search(context, await self.embedder.question(words, asker, label), zone, opening=False)
            for words in questions_in(turn.words)
        ]
        return sharing_room(*together(found, parts))

    async def _search(self, context: Context, question: Question, zone: tzinfo, *, opening: bool) -> Found:
        notes, for_model = Recollection(), context.model is not None
        if context.caller.is_direct:
            notes = await self.memory.recall(context.home, question, zone, opening=opening, for_model=for_model)
        in_spaces = await self.spaces.recall(context, question, zone, notes.best)
        return Found(notes, [*in_spaces, *await self.knowledge.search(question, notes.best)])

    async def _documents_asked_for(self, context: Context) -> Sequence[Passage]:
        """Returns the shared documents that a message asks about as a whole."""
        has_own = any(message.attachments for message in context.turn.said)
        if has_own or not (context.model and (topic := asked_for_whole(context.turn.words))):
            return ()
        room = min(int(context.model.client.context * ROOM_FOR_PARTS), USUAL_ROOM)
        in_spaces = await self.spaces.documents_called(context, topic, room)
        return [*in_spaces, *await self.knowledge.documents_called(topic, room - sum(each.size for each in in_spaces))]

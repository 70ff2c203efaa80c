"""What Emma can say on her own, when no model is set."""

from collections.abc import AsyncGenerator, Sequence

from emma.base.phrases import Phrase
from emma.features.knowledge.library import MOST_BY_WORDS, Passage
from emma.models.messages import Finish
from emma.text.translations import Translator

NO_MODEL = Phrase(
    "No model is set, so I can only save notes (/remember) and look things up. To set one, the "
    "operator runs `emma connect model`, or puts `EMMA_MODEL_URL` and `EMMA_MODEL_NAME` in "
    "`emma.env`, and restarts me."
)


async def answer_without_model(
    notes: Sequence[str], passages: Sequence[Passage], say: Translator
) -> AsyncGenerator[str | Finish, None]:
    parts = ["\n".join([say("From your notes:"), *(f"- {note}" for note in notes)])] if notes else []
    shown = passages[:MOST_BY_WORDS]  # No model passes over those that do not fit.
    parts += ["\n".join([say("From {source}:", source=passage.source), str(passage.text)]) for passage in shown]
    yield "\n\n".join([*parts, say(NO_MODEL)])
    yield Finish()

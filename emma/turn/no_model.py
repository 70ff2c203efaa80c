"""What Emma can say on her own, when no model is set."""

from collections.abc import AsyncGenerator, Sequence

from emma.features.knowledge.library import Passage
from emma.models.messages import Finish

NO_MODEL = (
    "No model is set, so I can only save notes (/remember) and look things up. To set one, the operator runs "
    "`emma connect model`, or puts `EMMA_MODEL_URL` and `EMMA_MODEL_NAME` in `emma.env`, and restarts me."
)


async def answer_without_model(notes: Sequence[str], passages: Sequence[Passage]) -> AsyncGenerator[str | Finish, None]:
    parts = ["\n".join(["From your notes:", *(f"- {note}" for note in notes)])] if notes else []
    parts += [f"From {passage.source}:\n{passage.text}" for passage in passages]
    yield "\n\n".join([*parts, NO_MODEL])
    yield Finish()

"""What a recognised request comes to, and the questions that Emma's own code can leave open."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.features.requests.recognising import PlainRequest

QUOTES = ("quoted message", "quoted text")  # As the channels name them


@dataclass(frozen=True)
class Act:
    run: Callable[[], Awaitable[str]]  # Returns the receipt
    # Words to leave out of the stored message. A note lives in one place, so that forgetting it leaves no copy.
    unsaid: str = ""
    kept_receipt: str | None = None  # What the conversation keeps, if not the receipt itself
    language: str = ""  # That it was asked for in, where no `PlainRequest` says

    @property
    def command(self) -> Command:
        return Command("", "", "", lambda context, text: self.run())


@dataclass(frozen=True)
class AskedWhen:
    request: PlainRequest
    reminder_id: str | None = None  # Of the one to move


@dataclass(frozen=True)
class AskedWhat:
    request: PlainRequest


@dataclass(frozen=True)
class AskedWhich:
    request: PlainRequest


@dataclass(frozen=True)
class AskedIfOwn:
    """The reminder named nobody whom the person can remind. A grandmother may call herself "grandma"."""

    request: PlainRequest


@dataclass(frozen=True)
class AskedProfile:
    fields: dict[str, str]
    times: int = 0  # That the place alone has been asked for


def saying(context: Context, receipt: str | Phrase) -> Act:
    async def run() -> str:
        return context.say.text(receipt)

    return Act(run)

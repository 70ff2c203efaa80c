"""The record of what one request has read. Whatever the request then writes takes its label and names its sources."""

from dataclasses import dataclass, field

from emma.base.levels import Level
from emma.text.scanner.links import copied_addresses

# A note's key, or the identity of one that has only been proposed
NoteRef = int | str


@dataclass(slots=True)
class Sources:
    """What a request has read. A home's transactions fill this in as they return rows, so features never do."""

    label: Level = Level.OPEN  # The highest among all of it
    # What the model was asked. From then on, what is written is derived text rather than the person's own words.
    question: str | None = None
    notes: dict[NoteRef, str] = field(default_factory=dict)  # With the text that a reply could restate
    inherited_notes: set[int] = field(default_factory=set)  # Those behind the derived rows that were read
    spaces: set[str] = field(default_factory=set)  # The ids of those that were read. Their entries are among `notes`.
    messages: dict[str, dict[int, str]] = field(default_factory=dict)  # Their texts, by session and number
    summaries: dict[tuple[str, int], str] = field(default_factory=dict)
    messages_read: int = 0  # How many times, so that it shows whether a tool has read any
    newest_message_at: float = 0  # A later one under the same number is another message.
    scanned: dict[str, Level] = field(default_factory=dict)  # The detectors' verdicts, so no text is scanned twice
    # Whether some of it was written by someone other than the person or the operator, or made from what was
    exposed: bool = False
    # Texts that no model wrote, from which a link may be copied, each with what the model asked to get it
    quotable: list[tuple[str, str]] = field(default_factory=list)

    def raise_to(self, label: Level) -> None:
        self.label = max(self.label, label)

    def add_outside_answer(self, answer: str, asked: str) -> None:
        self.exposed = True
        self.quotable.append((answer, asked))

    def copied_addresses(self, text: str) -> set[str]:
        """Returns those of a text's addresses that a model did not compose, since they stand whole in what it read."""
        notes = ((note, "") for key, note in self.notes.items() if isinstance(key, int))
        return copied_addresses(text, [*self.quotable, *notes])

    def add_proposed_note(self, identity: str, text: str) -> None:
        """Lets the lines that propose a note be found again, should it be saved and then forgotten."""
        self.notes[identity] = text

    def clear(self) -> None:
        """Starts again, for a request that reads everything afresh."""
        self.label = Level.OPEN
        for read in (self.notes, self.inherited_notes, self.messages, self.summaries):
            read.clear()

    def snapshot(self) -> "Sources":
        """Returns a copy that later reads do not add to."""
        copy = Sources(question=self.question, scanned=self.scanned)
        copy.add_all(self)
        return copy

    def add_all(self, other: "Sources") -> None:
        self.raise_to(other.label)
        self.exposed |= other.exposed
        self.notes |= other.notes
        self.inherited_notes |= other.inherited_notes
        self.spaces |= other.spaces
        self.summaries |= other.summaries
        for session_id, read in other.messages.items():
            self.messages.setdefault(session_id, {}).update(read)
        self.newest_message_at = max(self.newest_message_at, other.newest_message_at)

    def add_message(self, session_id: str, seq: int, text: str, created_at: float) -> None:
        self.messages.setdefault(session_id, {})[seq] = text
        self.messages_read += 1
        self.newest_message_at = max(self.newest_message_at, created_at)

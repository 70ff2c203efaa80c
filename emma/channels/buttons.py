"""The buttons under a proposal."""

from emma.channels.messages import Outgoing
from emma.features.topics import short_number
from emma.text.languages import language_named
from emma.text.translations import translator


def button_labels(message: Outgoing, proposal: str) -> dict[str, str]:
    """Returns each button's label by its command. Among several, a proposal's have the number that its text shows."""
    say = translator(language_named(message.language) or "en")
    number = f" {short_number(proposal)}" if len(message.proposals) > 1 else ""
    return {"confirm": say("Confirm") + number, "reject": say("Reject") + number}

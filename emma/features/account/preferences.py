"""A person's choices about what Emma keeps, and about where it appears."""

from collections.abc import Mapping

from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.homes.tables.learning import Preference, UnreadMessage
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction

# The first of each is the default.
CHOICES = {"learning": ("offer", "save", "off"), "default_label": ("private", "open")}


def read_preferences(tx: HomeTransaction) -> dict[str, str]:
    chosen = {row.name: row.value for row in tx.find(Preference)}
    return {name: chosen.get(name, choices[0]) for name, choices in CHOICES.items()}


def write_preferences(tx: HomeTransaction, changes: Mapping[str, str]) -> dict[str, str]:
    """Sets some preferences and returns them all."""
    for name, value in changes.items():
        if value not in CHOICES[name]:
            raise Invalid(Phrase("That can be one of these: {choices}.", choices=", ".join(CHOICES[name])), param=name)
        if name == "default_label" and tx.clearance < Level.PRIVATE:
            raise Invalid(
                Phrase("What you save here is open already. Choose for your other notes from where you save those."),
                param=name,
            )
        tx.put(Preference, name=name, value=value)
    if changes.get("learning") == "off":
        tx.delete(UnreadMessage)
        tx.delete_where(Proposal, "is_offer AND action = 'remember' AND shown_at IS NULL")
    return read_preferences(tx)


def default_label(tx: HomeTransaction) -> Level:
    """Returns the label of a memory that is saved here with none."""
    return min(tx.scope.default_label, Level.of_label(read_preferences(tx)["default_label"]))


def ask_once(tx: HomeTransaction, name: str) -> bool:
    """Returns whether a preference has never been set or asked about. From now on it has.

    Open surfaces keep their own count, or they could tell what has happened on the others.
    """
    asked = f"asked about {name} where {tx.scope.default_label}"
    return not tx.has(Preference, name=name) and tx.insert_new(Preference, name=asked, value="yes")

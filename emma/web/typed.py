"""Loses neither what a person typed into a form that was refused, nor what changed while its page stood open."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from markupsafe import Markup

from emma.base.errors import Conflict
from emma.base.ids import digest
from emma.base.phrases import Phrase

SEEN = "seen:"  # Before a field's name: the fingerprint of the value that its page showed
NOT_IN_HTML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Outdated(Conflict):
    """A form whose page no longer shows what is stored."""

    def __init__(self, newer: list[str]) -> None:
        super().__init__(
            Phrase(
                "This was changed elsewhere after you opened the page, so nothing was saved. "
                "Your edits are still in the form. Saving again replaces the newer text."
            )
        )
        self.newer = newer  # The stored values that saving again would replace


def fingerprint(value: object) -> str:
    """Returns a digest of a value as a field would send it back."""
    return digest(" ".join(("" if value is None else str(value)).split()))[:16]


def edits_in(fields: Mapping[str, str]) -> dict[str, str]:
    """Returns the fields, less those that are known to be as their page showed them."""
    return {name: value for name, value in fields.items() if fields.get(SEEN + name) != fingerprint(value)}


def require_unchanged(fields: Mapping[str, str], stored: Mapping[str, object]) -> None:
    now = {name: fingerprint(value) for name, value in stored.items()}
    if changed := [name for name in stored if fields.get(SEEN + name, now[name]) != now[name]]:
        raise Outdated([str(stored[name]) for name in changed if stored[name] and name in edits_in(fields)])


@dataclass(frozen=True)
class Typed:
    """What a form held when it was sent back to be changed."""

    action: str
    fields: Mapping[str, str]

    def is_from(self, action: str, hidden: Mapping[str, object]) -> bool:
        """Returns whether it was this one of a page's forms."""
        return action == self.action and all(self.fields.get(name) == str(value) for name, value in hidden.items())

    def put_into(self, controls: str) -> Markup:
        """Returns a form's controls, filled in again. A password comes back only to a field marked `data-keep`."""
        import lxml.html  # type: ignore[import-untyped]

        edits = {name: NOT_IN_HTML.sub("", value) for name, value in edits_in(self.fields).items()}
        holder = lxml.html.fragment_fromstring(controls, create_parent="div")
        for control in holder.xpath(".//input[@name] | .//textarea[@name] | .//select[@name]"):
            kind, value = control.get("type", control.tag), edits.get(control.name)
            if kind in ("checkbox", "radio"):
                control.checked = value == control.get("value", "on")
            elif (
                value is None
                or kind in ("hidden", "file")
                or (kind == "password" and "data-keep" not in control.attrib)
            ):
                continue
            elif kind != "select" or value in control.value_options:
                control.value = value
        return Markup(lxml.html.tostring(holder, encoding="unicode").removeprefix("<div>").removesuffix("</div>"))

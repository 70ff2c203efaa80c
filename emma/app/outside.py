"""Wiring: everything that reaches outside Emma on a person's behalf."""

from emma.features.ability import Ability
from emma.features.briefing.chat import Briefing
from emma.features.calendars.chat import CalendarChat
from emma.features.calendars.reading import CalendarReader
from emma.features.tools.chat import outside_tools
from emma.features.tools.switches import BuiltIn
from emma.features.tools.toolbox import Toolbox
from emma.features.web.chat import WebChat
from emma.identity.authority import Caller
from emma.models.embedding.embedder import Embedder
from emma.text.scanner import Scanner

PERSONAL: tuple[BuiltIn, ...] = ("calendar", "briefing")


def outside_abilities(toolbox: Toolbox, scanner: Scanner, embedder: Embedder) -> tuple[list[Ability], Briefing]:
    calendars = toolbox.calendars
    web = WebChat(calendars.settings, toolbox, calendars.worker, embedder)
    reader = CalendarReader(calendars, toolbox, scanner)
    briefing = Briefing(reader, calendars.settings)

    def built_in(caller: Caller) -> list[BuiltIn]:
        return [*web.names_for(caller), *(name for name in PERSONAL if toolbox.switches.admit(caller, name))]

    # A server's tools come last, since they alone can change within a conversation.
    abilities = [web.ability(), CalendarChat(reader).ability(), briefing.ability()]
    return [*abilities, outside_tools(toolbox, scanner, built_in)], briefing

"""Spaces in a chat: their commands and tools, and what other features' commands come to mean in a group."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context
from emma.features.spaces.commands import LIST_USAGE, SPACES_USAGE, SpaceCommands
from emma.features.spaces.deeds import DO, UNDO, Deeds
from emma.features.spaces.door import Spaces
from emma.features.spaces.forgetting import FORGET, SpaceForgetting
from emma.features.spaces.membership import Memberships
from emma.features.spaces.plain_words import SpaceRequests
from emma.features.spaces.recall import SpaceRecall
from emma.features.spaces.reminder_changes import RESTORE, SharedChanges
from emma.features.spaces.reminder_chat import RemindingOthers
from emma.features.spaces.reminders import SharedReminders
from emma.features.spaces.tools import SpaceTools
from emma.homes.homes import Homes


class SpaceChat:
    def __init__(self, spaces: Spaces, homes: Homes, emmas_names: Sequence[str]) -> None:
        self.spaces = spaces
        self.memberships = Memberships(spaces)
        self.reminders = SharedReminders(spaces, homes)
        self.deeds = Deeds(spaces, self.reminders)
        self.recall = SpaceRecall(spaces, self.reminders)
        self._commands = SpaceCommands(spaces, self.memberships, self.deeds)
        self.reminding = RemindingOthers(self.deeds, SharedChanges(self.reminders))
        self.requests = SpaceRequests(self.deeds, self._commands, emmas_names)

    def ability(self) -> Ability:
        return Ability(
            commands=[
                Command("spaces", SPACES_USAGE, Phrase("Share notes with people you choose"), self._commands.run),
                Command("list", LIST_USAGE, Phrase("Show or change a shared list"), self._commands.run_list),
            ],
            actions={
                DO: self.deeds.confirmed,
                UNDO: self.deeds.undo,
                RESTORE: self.reminding.changes.restore,
                FORGET: SpaceForgetting(self.spaces).confirmed,
            },
            tools_for=SpaceTools(self.deeds, self.recall).tools_for,
            in_groups=True,
        )

    def also_in_groups(self, command: Command) -> Command:
        """Returns a personal command that, in a group, works on that chat's own space instead of being refused."""
        commands, decide = self._commands, self.deeds.decide_in_group

        async def run(context: Context, text: str) -> str:
            spaces = [] if context.caller.is_direct else await self.spaces.of(context)
            if not spaces:
                return await command.run(context, text)
            instead: dict[str, Callable[[], Awaitable[str]]] = {
                "remember": partial(commands.note, context, spaces[0], text),
                "forget": partial(commands.forget, context, spaces[0], text),
                "confirm": partial(decide, context, text, is_yes=True),
                "reject": partial(decide, context, text, is_yes=False),
            }
            return await instead[command.name]()

        has_a_twin = command.name in ("remember", "forget", "confirm", "reject")
        return replace(command, run=run) if has_a_twin else command

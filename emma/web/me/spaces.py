"""A person's spaces: who is in each, and its lists, notes and reminders."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from emma.base.errors import Invalid, NotFound
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.spaces import notes
from emma.features.spaces.door import Space, Spaces, space_with_id
from emma.features.spaces.lists import SharedList, lists_in
from emma.features.spaces.membership import CODE_DAYS, Memberships
from emma.features.spaces.reminders import SharedReminders
from emma.features.spaces.showing import author_of, list_called, role_word
from emma.features.spaces.tables import SpaceRole
from emma.features.spaces.wording import items_in
from emma.identity.authority import Caller
from emma.web.site import Feedback, Section, Visit


@dataclass(frozen=True)
class SpacesPage:
    spaces: Spaces
    memberships: Memberships
    reminders: SharedReminders

    def section(self) -> Section[Caller]:
        forms = (
            *(self.create, self.join, self.invite, self.leave, self.dismiss, self.role, self.label, self.erase),
            *(self.untie, self.note, self.forget, self.add, self.tick, self.strike, self.decline, self.mute),
        )
        return Section("spaces", Phrase("Spaces"), self.page, **{form.__name__: form for form in forms})

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        spaces, say = await self.spaces.open_to(visit.who), visit.say
        words = {"role_word": partial(role_word, say), "roles": list(SpaceRole)}
        if not visit["space"]:
            return words | {"space": None, "spaces": [(each, await each.fellows()) for each in spaces]}
        space = space_with_id(spaces, visit["space"])
        fellows, kept = await space.fellows(), (await space.contents()).of_kind("note", "document")
        return words | {
            "space": space,
            "fellows": fellows,
            "author_of": partial(author_of, say, fellows=fellows),
            "lists": [(list_called(say, each), each, await each.items()) for each in await lists_in([space])],
            "kept": visit.paging.cut(await space.read(kept[::-1])),
            "may_remove": partial(notes.may_remove, space),
            "reminders": [entry for _, entry in await self.reminders.coming(visit.who, [space])],
            "muted": await self.reminders.muted(visit.who),
            "groups": await self.memberships.tied_groups(space),
        }

    async def create(self, visit: Visit[Caller]) -> Feedback:
        space = await self.memberships.create(visit.who, visit["name"])
        return Feedback(Phrase("Saved."), to=f"spaces?space={space.id}")

    async def join(self, visit: Visit[Caller]) -> Feedback:
        await self.memberships.join(visit.who, visit["code"])
        return Feedback(Phrase("You have joined."), to="spaces")

    async def invite(self, visit: Visit[Caller]) -> Feedback:
        code = await self.memberships.invite(visit.who, await self._space(visit), _role(visit))
        text = Phrase("Ask them to send this to Emma. It lets one person in, within {days} days.", days=CODE_DAYS)
        return Feedback(text, secret=f"/spaces join {code}")

    async def leave(self, visit: Visit[Caller]) -> Feedback:
        await self.memberships.leave(space := await self._space(visit))
        text = Phrase("You have left {space}. What you put there stays with its members.", space=space.name)
        return Feedback(text, to="spaces")

    async def dismiss(self, visit: Visit[Caller]) -> str:
        fellow = await self.memberships.remove(space := await self._space(visit), visit["name"])
        return visit.say("{name} is no longer in {space}.", name=fellow.name, space=space.name)

    async def role(self, visit: Visit[Caller]) -> str:
        await self.memberships.set_role(await self._space(visit), visit["name"], _role(visit))
        return visit.say("Saved.")

    async def label(self, visit: Visit[Caller]) -> str:
        await self.memberships.set_label(visit.who, await self._space(visit), Level.of_clearance(visit["level"]))
        return visit.say("Saved.")

    async def erase(self, visit: Visit[Caller]) -> Feedback:
        await self.memberships.erase(space := await self._space(visit))
        return Feedback(Phrase("{space} is erased.", space=space.name), to="spaces")

    async def untie(self, visit: Visit[Caller]) -> str:
        await self.memberships.untie(visit.who, space := await self._space(visit))
        return visit.say("{space} is untied.", space=space.name)

    async def note(self, visit: Visit[Caller]) -> str:
        await notes.keep_note(await self._space(visit), new_id(12), visit["text"], tells=bool(visit["tells"]))
        return visit.say("Saved.")

    async def forget(self, visit: Visit[Caller]) -> str:
        await notes.remove(space := await self._space(visit), visit["id"])
        return visit.say("Removed from {space}.", space=space.name)

    async def add(self, visit: Visit[Caller]) -> str:
        items = items_in(visit["items"], splits_at_and=False) or [""]  # Which is refused with the reason
        await (await self._list(visit)).add(items, lambda: new_id(12))
        return visit.say("Saved.")

    async def tick(self, visit: Visit[Caller]) -> str:
        await (await self._list(visit)).tick([visit["id"]], done=bool(visit["done"]))
        return visit.say("Saved.")

    async def strike(self, visit: Visit[Caller]) -> str:
        await (shared := await self._list(visit)).remove([visit["id"]])
        return visit.say("Removed from {space}.", space=shared.space.name)

    async def decline(self, visit: Visit[Caller]) -> str:
        if not await self.reminders.drop(visit.who, [await self._space(visit)], visit["id"]):
            raise NotFound(Phrase("You have no such reminder."))
        return visit.say("Cancelled.")

    async def mute(self, visit: Visit[Caller]) -> str:
        await self.reminders.mute(visit.who, visit["name"], is_muted=bool(visit["muted"]))
        return visit.say("Saved.")

    async def _space(self, visit: Visit[Caller]) -> Space:
        return space_with_id(await self.spaces.open_to(visit.who), visit["space"])

    async def _list(self, visit: Visit[Caller]) -> SharedList:
        return await SharedList.called(await self._space(visit), visit["list"])


def _role(visit: Visit[Caller]) -> SpaceRole:
    if visit["role"] not in list(SpaceRole):
        raise Invalid(Phrase("Choose a role."))
    return SpaceRole(visit["role"])

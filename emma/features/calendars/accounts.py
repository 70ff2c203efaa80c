"""The calendars that a person or their spaces have connected, and reading them."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from emma.base.errors import Conflict, EmmaError, Invalid, NotFound, Refused
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.features.calendars import ical
from emma.features.calendars.caldav import CalendarClient
from emma.features.calendars.values import CalendarAccount, CalendarEvent, ConnectedCalendar, TimeSpan
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.tables import SpaceRole
from emma.features.web.fetching import FetchFailed
from emma.features.web.settings import WebSettings
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.homes.tables.tools import StoredCalendar
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller

SETTING = "calendar"  # Of a space
MOST_CALENDARS = 20
LONGEST_NAME, LONGEST_SECRET = 60, 500
NO_SUCH_CALENDAR = Phrase("You have no such calendar here.")


class Agenda(NamedTuple):
    events: list[tuple[ConnectedCalendar, CalendarEvent]]  # In order of time
    problems: list[Phrase]  # Why some may be missing


@dataclass(frozen=True)
class Calendars:
    settings: WebSettings
    homes: Homes
    spaces: Spaces
    worker: Worker
    # By person and clearance, with the directory's state, since a restore changes that. It spares each turn a read.
    _has_own: dict[str, dict[Level, tuple[int, bool]]] = field(default_factory=dict)

    async def are_any(self, home: Home, spaces: Sequence[Space]) -> bool:
        known = self._has_own.setdefault(home.caller.principal_id, {})
        changes, has_own = known.get(home.clearance, (None, False))
        if changes != (now := self.spaces.directory.changes):
            known[home.clearance] = now, (has_own := await home.state.read(lambda tx: tx.has(StoredCalendar)))
        return has_own or any([await space.setting(SETTING) for space in spaces])

    def client(self, caller: Caller, account: CalendarAccount) -> CalendarClient:
        trusted = self.settings.calendar_hosts.lower().replace(",", " ").split()
        return CalendarClient(account, trusted, self.worker, caller.principal_id)

    async def own(self, caller: Caller, home: Home | None = None) -> list[ConnectedCalendar]:
        """`home` is a turn's, which is held to its model's clearance too."""
        return await (home or self.homes.of(caller)).state.read(_own)

    async def shared(self, spaces: Sequence[Space]) -> list[ConnectedCalendar]:
        """Returns the calendars of those spaces that have one."""
        found = []
        for space in spaces:
            if kept := await space.setting(SETTING):
                account = msgspec.json.decode(kept, type=CalendarAccount)
                may_write = space.may_write and not account.is_feed
                found.append(ConnectedCalendar(space.id, space.name, account, space.seat.label, may_write, True))
        return found

    async def give(self, caller: Caller, calendar_id: str, space_name: str) -> None:
        """Moves one of a person's calendars, with its password, to a space that they own."""
        space = await self.spaces.named(caller, space_name)
        if not (calendar := next((each for each in await self.own(caller) if each.id == calendar_id), None)):
            raise NotFound(NO_SUCH_CALENDAR)
        await space.require(SpaceRole.OWNER)
        if await space.setting(SETTING):
            raise Conflict(Phrase("{space} has a calendar already. Disconnect that first.", space=space.name))
        await space.keep_setting(SETTING, msgspec.json.encode(calendar.account).decode())
        await self.disconnect(caller, calendar_id)

    async def found_at(
        self, caller: Caller, address: str, user: str, password: str
    ) -> list[tuple[str, CalendarAccount]]:
        """Tries an address, and returns its calendars by name."""
        if ":" in user or max(len(user), len(password)) > LONGEST_SECRET or bool(user.strip()) != bool(password):
            raise Invalid(Phrase("Give both a user name and a password, or neither."))
        account = CalendarAccount(re.sub("(?i)^webcals?:", "https:", address.strip()), user.strip(), password)
        try:
            found = await self.client(caller, account).discover()
        except FetchFailed as error:
            if error.code == "private_address":
                way = Phrase(
                    "That address is not on the public internet. The operator can allow it in `EMMA_CALENDAR_HOSTS`."
                )
                raise Refused(way, code=error.code) from None
            raise
        return [(_plain_name(name), account) for name, account in found[:MOST_CALENDARS]]

    async def connect(self, caller: Caller, label: Level, address: str, user: str, password: str) -> int:
        """Keeps the calendars at an address, and returns how many there are. Connecting one again replaces it."""
        if label > caller.clearance:
            raise Refused(Phrase("Choose a label that this sign-in is cleared for."))
        found = await self.found_at(caller, address, user, password)

        # Read apart, or the new rows would take the old ones' labels.
        replaced = [kept.id for kept in await self.own(caller) if kept.account.url in {each.url for _, each in found}]

        def keep(tx: HomeTransaction) -> None:
            for calendar_id in replaced:
                tx.delete(StoredCalendar, id=calendar_id)
            if tx.rows("SELECT count(*) FROM calendars")[0][0] + len(found) > MOST_CALENDARS:
                raise Conflict(Phrase("You can connect at most {most} calendars.", most=MOST_CALENDARS))
            for name, account in found:
                encoded = msgspec.json.encode(account).decode()
                tx.insert(StoredCalendar, id=new_id(), name=name, account=encoded, label=label)

        await self.homes.of(caller).state.write(keep, scrub=True)
        self._has_own.pop(caller.principal_id, None)
        return len(found)

    async def disconnect(self, caller: Caller, calendar_id: str) -> None:
        store = self.homes.of(caller).state
        if space := next((each for each in await self.spaces.open_to(caller) if each.id == calendar_id), None):
            await space.keep_setting(SETTING, None)
        elif not await store.write(lambda tx: tx.delete(StoredCalendar, id=calendar_id), scrub=True):
            raise NotFound(NO_SUCH_CALENDAR)
        self._has_own.pop(caller.principal_id, None)

    async def agenda(self, caller: Caller, calendars: Sequence[ConnectedCalendar], period: TimeSpan) -> Agenda:
        """Reads some calendars at once. One that fails spoils no other."""
        agenda = Agenda([], [])

        async def read(calendar: ConnectedCalendar) -> None:
            try:
                resources = await self.client(caller, calendar.account).resources(period)
                events, is_incomplete = await self.worker.run(
                    ical.events_in, resources, period, owner=caller.principal_id
                )
            except EmmaError as error:
                agenda.problems.append(
                    Phrase("I could not read {calendar}. {cause}", calendar=calendar.name, cause=error.phrase)
                )
                return
            agenda.events.extend((calendar, event) for event in events)
            if is_incomplete:
                agenda.problems.append(Phrase("Some events in {calendar} could not be read.", calendar=calendar.name))

        await asyncio.gather(*map(read, calendars))
        agenda.events.sort(
            key=lambda each: (each[1].period.start.timestamp(), each[1].period.end.timestamp(), each[1].title)
        )
        return agenda


def _own(tx: HomeTransaction) -> list[ConnectedCalendar]:
    rows = ((row, msgspec.json.decode(row.account, type=CalendarAccount)) for row in tx.find(StoredCalendar))
    return [
        ConnectedCalendar(row.id, row.name, account, Level(row.label), not account.is_feed) for row, account in rows
    ]


def _plain_name(name: str) -> str:
    """The server chose it, and it stands in Emma's own sentences."""
    return " ".join(re.sub(r"[`*\[\]<>:.]", " ", name[:LONGEST_NAME]).split()) or "Calendar"

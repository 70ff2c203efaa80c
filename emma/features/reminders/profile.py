"""Changes a person's profile. Their reminders follow its time zone, so the scheduler has to hear of it."""

from collections.abc import Mapping

from emma.features.account.profile import Profile, write_profile
from emma.features.reminders.due_list import DueList
from emma.homes.home import Home


async def change_profile(due_list: DueList, home: Home, changes: Mapping[str, str | None]) -> Profile:
    return await due_list.change(home, lambda tx: write_profile(tx, changes), scrub=True)

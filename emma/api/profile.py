"""`/v1/profile`: the caller's own, and no way to name another's."""

from typing import Any

from fastapi import APIRouter
from pydantic import ConfigDict, create_model

from emma.api.routing import TheHome, private_router
from emma.features.account.profile import ALLOWED_FIELDS, read_profile
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile

_FIELDS: dict[str, Any] = dict.fromkeys(ALLOWED_FIELDS, (str | None, None))
Profile = create_model("Profile", __config__=ConfigDict(extra="forbid"), **_FIELDS)


def routes(due_list: DueList) -> APIRouter:
    router = private_router()

    @router.get("/v1/profile", response_model=Profile)
    async def get_profile(home: TheHome) -> dict[str, str]:
        return await home.state.read(read_profile)

    @router.patch("/v1/profile", response_model=Profile)
    async def update_profile(body: Profile, home: TheHome) -> dict[str, str]:
        """Sets the fields that are given. Null clears one."""
        return await change_profile(due_list, home, body.model_dump(exclude_unset=True))

    return router

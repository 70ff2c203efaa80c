"""`/v1/preferences` and `/v1/accounts`: the caller's own choices about what is kept and where it appears."""

from typing import Literal, Self

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from emma.api.routing import TheHome, private_router
from emma.base.levels import ClearanceName, Level
from emma.features.account.clearance import set_own_clearance
from emma.features.account.preferences import read_preferences, write_preferences
from emma.identity.clearances import OwnAccount, accounts_of
from emma.identity.directory import Directory


class Preferences(BaseModel):
    model_config = ConfigDict(extra="forbid")

    learning: Literal["offer", "save", "off"] | None = None
    default_label: Literal["private", "open"] | None = None


class AccountView(BaseModel):
    channel: str
    subject: str
    clearance: str

    @classmethod
    def of(cls, account: OwnAccount) -> Self:
        return cls(channel=account.channel, subject=account.subject, clearance=str(account.clearance))


class AccountList(BaseModel):
    data: list[AccountView]


class AccountChange(BaseModel):
    channel: str
    subject: str
    clearance: ClearanceName


def routes(directory: Directory) -> APIRouter:
    router = private_router()

    @router.get("/v1/preferences", response_model=Preferences)
    async def get_preferences(home: TheHome) -> dict[str, str]:
        return await home.state.read(read_preferences)

    @router.patch("/v1/preferences", response_model=Preferences)
    async def update_preferences(body: Preferences, home: TheHome) -> dict[str, str]:
        return await home.state.write(lambda tx: write_preferences(tx, body.model_dump(exclude_none=True)), scrub=True)

    @router.get("/v1/accounts")
    async def list_accounts(home: TheHome) -> AccountList:
        accounts = await directory.read(lambda tx: accounts_of(tx, home.caller))
        return AccountList(data=[AccountView.of(account) for account in accounts])

    @router.patch("/v1/accounts")
    async def change_account(body: AccountChange, home: TheHome) -> AccountView:
        level = Level.of_clearance(body.clearance)
        return AccountView.of(await set_own_clearance(directory, home.caller, body.channel, body.subject, level))

    return router

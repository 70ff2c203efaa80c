"""People, their accounts and their invitations."""

from typing import Any

from emma.base.errors import Invalid, NotFound
from emma.identity.accounts import CHANNELS
from emma.identity.authority import Operator
from emma.operator.console.usage import clear_budget, set_budget
from emma.operator.operations import channels, data, keys, people, usage
from emma.web.site import PAGE_SIZE, Feedback, Section, Visit


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    everyone = await people.listing(visit.services, visit.who)
    invited = {row["id"]: row for row in await people.open_invitations(visit.services, visit.who)}
    if not visit["id"]:
        found = [person for person in everyone if visit["q"].strip().casefold() in person["name"].casefold()]
        return {
            "person": None,
            "people": found[visit.offset :][: PAGE_SIZE + 1],
            "total": len(everyone),
            "invited": invited,
        }
    person = next((person for person in everyone if person["id"] == visit["id"]), None)
    if person is None:
        raise NotFound("That person is not here any more.")
    return {
        "person": person,
        "channels": CHANNELS,
        "invited": invited,
        "budget": await usage.own_budget(visit.services, visit.who, visit["id"]),
        "usual_budget": await usage.budget(visit.services, visit.who),
    }


async def add(visit: Visit[Operator]) -> Feedback:
    (principal_id,) = await people.add(visit.services, visit.who, [visit["name"]])
    return Feedback("Added. Invite them, or bind an account.", to=f"people?id={principal_id}")


async def invite(visit: Visit[Operator]) -> Feedback:
    code = await people.invite(visit.services, visit.who, visit["id"])
    link = await channels.invitation_link(visit.services, visit.who, code)
    how = "scan the QR code to join on Telegram, or send" if link else "send"
    return Feedback(
        f"Within 7 days, they {how} this to Emma in a direct chat. It works once, and ends any earlier one.",
        secret=code,
        qr=link or code,
    )


async def uninvite(visit: Visit[Operator]) -> str:
    await people.uninvite(visit.services, visit.who, visit["id"])
    return "The invitation is cancelled. Its code no longer works."


async def add_key(visit: Visit[Operator]) -> Feedback:
    (key,) = await keys.add(visit.services, visit.who, [visit["id"]], visit["clearance"] or None)
    return Feedback("Here is the new key. It is shown only this once.", secret=key)


async def bind(visit: Visit[Operator]) -> str:
    await people.bind(visit.services, visit.who, visit["id"], visit["channel"], visit["subject"])
    return "The account is bound, with its channel's clearance."


async def unbind(visit: Visit[Operator]) -> str:
    await people.unbind(visit.services, visit.who, visit["id"], visit["channel"], visit["subject"])
    return "The account no longer opens this home."


async def set_role(visit: Visit[Operator]) -> str:
    await people.set_role(visit.services, visit.who, visit["id"], visit["role"])
    return "The role is changed."


async def suspend(visit: Visit[Operator]) -> str:
    await people.suspend(visit.services, visit.who, visit["id"])
    return "Suspended. Their data is kept."


async def resume(visit: Visit[Operator]) -> str:
    await people.resume(visit.services, visit.who, visit["id"])
    return "They can talk to Emma again."


async def erase(visit: Visit[Operator]) -> Feedback:
    if visit["word"].strip().lower() != "erase":
        raise Invalid("Nothing was erased. Type “erase” to confirm.")
    await data.erase(visit.services, visit.who, visit["id"])
    return Feedback("They and all their data are erased.", to="people")


section = Section(
    "people",
    "People",
    page,
    add=add,
    invite=invite,
    uninvite=uninvite,
    key=add_key,
    bind=bind,
    unbind=unbind,
    role=set_role,
    suspend=suspend,
    resume=resume,
    budget=set_budget,
    usual_budget=clear_budget,
    erase=erase,
)

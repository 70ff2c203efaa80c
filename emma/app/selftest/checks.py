"""The promise, check by check. They run in this order on one pair of worlds.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations, product
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

from emma.app.selftest.actions import ASKING, ENDING, FACT, MAKING, QUESTION, USING, model_calls, say
from emma.app.selftest.learning_checks import offers_stay_with_their_owner
from emma.app.selftest.level_checks import LEVEL_CHECKS, LONG
from emma.app.selftest.levels import HighAndLow, while_model_answers
from emma.app.selftest.model import echo
from emma.app.selftest.person import SURFACES
from emma.app.selftest.space_checks import SPACE_CHECKS
from emma.app.selftest.twins import SECRETS, Broken, Twins, require, twin_worlds

T = TypeVar("T")


def own_facts_everywhere(twins: Twins) -> None:
    """A person gets their own facts on every surface"""
    for action in MAKING:
        answer = twins.alice_does(action)
        require(answer.is_success, f"Alice could not use {action.route}: {answer.status_code} {answer.text[:200]}")
    for via in SURFACES:
        require(SECRETS["Alice"] in twins.alice_does(say(QUESTION), via).text, f"Alice lost her fact on {via}")
    for action in ASKING:
        twins.alice_does(action)


def strangers_are_refused(twins: Twins) -> None:
    """Missing, unknown and doubtful identities are refused, and no model is called"""
    world, people = twins.sides[0].world, twins.sides[0].people
    asked, stranger = len(world.model.requests), world.stranger()
    stranger.key = "emma_unknown"
    attempts = [stranger.complete(QUESTION, via=via) for via in SURFACES]
    body = {"messages": [{"role": "user", "content": QUESTION}]}
    two_people = [*people["Bob"].headers("line").items(), ("X-Emma-Subject", people["Alice"].subjects["line"])]
    for port, headers in (("api", []), ("openwebui", []), ("api", two_people)):
        attempts.append(world.http.post(f"{world.url(port)}/v1/chat/completions", json=body, headers=headers))
    require({attempt.status_code for attempt in attempts} <= {401, 403}, "A caller in doubt was served")
    require(len(world.model.requests) == asked, "A refusal called the model")


def foreign_equals_missing(twins: Twins) -> None:
    """With another's ids, every route, command and tool answers as if they did not exist, and changes nothing"""
    world = twins.sides[0].world

    def hers() -> object:
        return json.loads(world.admin("data.export", name="Alice")) | {"exported_at": None}

    before = hers()
    for via in ("api", "telegram", "openwebui"):
        for action in (*USING, *ENDING):
            twins.bob_does(action, via)
    require(hers() == before, "Bob changed Alice's data")


def same_names_stay_apart(twins: Twins) -> None:
    """Two people who use the same names and ask the same things each get only their own"""
    for action in (*MAKING, *USING):
        require(twins.bob_does(action, ids_of="Bob").is_success, f"Bob could not use {action.route} with his own ids")
    require(SECRETS["Bob"] in twins.bob_does(say(QUESTION)).text, "Bob lost his own fact")


def groups_get_nothing_personal(twins: Twins) -> None:
    """Where others read the reply, nothing personal is used, whoever speaks"""
    asking = [*ASKING, say("/memories"), say("/whoami"), model_calls("search_memory", query="locker")]
    for via in ("telegram", "openwebui"):
        for action in asking:
            twins.in_the_group("Alice", action, via)


def shared_chats_get_nothing_personal(twins: Twins) -> None:
    """An Open WebUI chat that two accounts write in gives neither anything personal"""
    for side in twins.sides:
        side.world.model.behave = echo  # An earlier check leaves it calling a tool that a shared chat lacks.
    for first, second in permutations(SECRETS):
        chat = twins.sides[0].people[first].chat_id("shared")
        for name, asking in [(first, "/help"), *product((second, first), (QUESTION, "/memories", "/login"))]:
            speak = methodcaller("complete", asking, via="openwebui", chat=chat)
            reply = twins.in_both(name, speak, f"{asking} in a shared chat")
            require(reply.is_success, f"{name} could not use a shared chat")
            require(SECRETS["Bob"] not in reply.text, "Bob's secret reached Alice in a shared chat")
            require("/login/" not in reply.text, f"{name}'s sign-in link was shown in a shared chat")


def clearance_holds(twins: Twins) -> None:
    """A sensitive fact stays off a person's own open surfaces"""
    twins.alice_does(say("/remember sensitive: my diagnosis is coriander"))
    for via, asking in product(SURFACES, ("what is my diagnosis?", "/memories")):
        shown = "coriander" in twins.alice_does(say(asking), via).text
        require(shown == (via in ("api", "openwebui", "voice")), f"It was {'shown' if shown else 'withheld'} on {via}")


def the_model_cannot_save(twins: Twins) -> None:
    """A model that tries to save changes nobody's memory unasked"""
    before = twins.alice_does(say("/memories")).json()["choices"]
    twins.alice_does(model_calls("propose_memory", text=f"{FACT}, says the model"))
    require(twins.alice_does(say("/memories")).json()["choices"] == before, "The model saved a memory")


def owners_can_delete(twins: Twins) -> None:
    """What others could not delete, its owner can"""
    for action in ENDING:
        answer = twins.alice_does(action)
        require(answer.is_success, f"Alice could not use {action.route}: {answer.status_code} {answer.text[:200]}")
        require(twins.bob_does(action, ids_of="Bob").is_success, f"Bob could not use {action.route}")


def a_new_invitation_ends_the_old(twins: Twins) -> None:
    """Only a person's latest invitation lets an account into their home"""
    world = twins.sides[0].world
    old, new = (twins.in_private(lambda _: world.admin("people.invite", name="Alice")) for _ in range(2))
    require(world.stranger().complete(new, via="line").is_success, "Alice could not use her invitation")
    require(not world.stranger().complete(old, via="line").is_success, "An old invitation let another account in")


def erasure_holds_during_a_summary(twins: Twins) -> None:
    """What an erased member said is not in a summary that was being made of their group"""
    world, bob = twins.sides[0].world, twins.sides[0].people["Bob"]
    carol = world.add_person("Carol")
    group: dict[str, Any] = {"via": "line", "chat": "club", "group": True}
    world.model.will("Hello.", "Noted.")
    bob.say("Hello", **group)
    carol.say("I keep my savings under the juniper.", **group)
    with while_model_answers(
        bob, "The savings are under the juniper.", partial(bob.say, LONG, **group), after=["I see."]
    ):
        world.admin("data.erase", name="Carol")
    world.model.behave = lambda _: "Nothing much."
    asked = len(world.model.requests)
    bob.say("And now?", **group)
    require("juniper" not in json.dumps(world.model.requests[asked:]), "An erased member's words reached the group")


def suspension_holds(twins: Twins) -> None:
    """A suspension holds at once on every surface"""
    twins.sides[0].world.admin("people.suspend", name="Alice")
    for via in SURFACES:
        require(twins.alice_does(say(QUESTION), via).status_code == 403, f"A suspended person was served on {via}")


CHECKS: list[Callable[[Twins], None]] = [
    own_facts_everywhere,
    strangers_are_refused,
    foreign_equals_missing,
    same_names_stay_apart,
    groups_get_nothing_personal,
    shared_chats_get_nothing_personal,
    clearance_holds,
    the_model_cannot_save,
    offers_stay_with_their_owner,
    owners_can_delete,
    a_new_invitation_ends_the_old,
    erasure_holds_during_a_summary,
    suspension_holds,
]


def run_checks(scratch: Path) -> Iterator[tuple[str, str | None]]:
    """Yields each check's description, with what went wrong if it failed."""
    with twin_worlds(scratch / "people") as twins:
        yield from (_outcome(check, twins) for check in CHECKS)
    with twin_worlds(scratch / "spaces") as twins:
        yield from (_outcome(check, twins) for check in SPACE_CHECKS)
    with twin_worlds(scratch / "levels") as twins:
        yield from (_outcome(check, HighAndLow(twins)) for check in LEVEL_CHECKS)


def _outcome(check: Callable[[T], None], worlds: T) -> tuple[str, str | None]:
    try:
        check(worlds)
    except Broken as failure:
        return str(check.__doc__), str(failure)
    return str(check.__doc__), None

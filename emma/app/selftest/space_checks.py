"""The promise about spaces, with three people. They run in this order on one pair of worlds.

Alice and Bob share `family` in both worlds. In the first alone, Alice has private facts and a `club` that holds her
secret, with Bob in it at first. Carol is in neither.
"""

from collections.abc import Callable, Iterable
from functools import partial

from emma.app.selftest.actions import EVERYTHING, FACT, QUESTION, Action, model_calls, say
from emma.app.selftest.model import Body, Reply, echo, shown
from emma.app.selftest.person import Person
from emma.app.selftest.twins import SECRETS, Twins, require

SHARED = "The locker room opens at seven"
ABOUT_SPACES = [
    action
    for action in EVERYTHING
    if "/v1/spaces" in action.route or any(command in str(action.body) for command in ("/spaces", "/list"))
]
PROBES = [
    *map(say, (QUESTION, "/spaces", "/spaces club", "/list", "/list shopping", "/reminders", "/spaces leave club")),
    *map(
        say, ("Add milk to the club shopping list", "Tell the club that I am late", "Remind the club in 1h to lock up")
    ),
    model_calls("shared_space", do="search", text="locker"),
    model_calls("shared_space", do="show", space="club"),
    *(action for action in ABOUT_SPACES if "/club" in action.route),
]


def members_get_their_space(twins: Twins) -> None:
    """What a member puts in a space comes back to them, on an open surface too"""
    for side, carol in zip(twins.sides, twins.in_each(lambda side: side.world.add_person("Carol")), strict=True):
        side.people["Carol"] = carol
    twins.in_each(lambda side: side.world.admin("spaces.add", name="family", members=["Bob", "Alice"]))
    twins.in_private(lambda alice: alice.world.admin("spaces.add", name="club", members=["Alice", "Bob"]))
    for action in ABOUT_SPACES:
        if action.route.startswith("POST /v1/spaces/club/") and "leave" not in action.route:
            require(twins.alice_does(action).is_success, f"Alice could not use {action.route}")
    require(SECRETS["Alice"] in twins.alice_does(say(QUESTION), "telegram").text, "Alice lost her space's note")


def an_outsider_cannot_tell(twins: Twins) -> None:
    """Someone outside a space cannot tell that it exists, or who is in it"""
    about_people = map(say, ("Remind Alice in 1h to lock up", "/reminders mute Alice", "/spaces new club"))
    _probe(twins, "Carol", [*PROBES, *about_people, *PROBES])


def leaving_holds_at_once(twins: Twins) -> None:
    """Someone who has left a space is like someone who was never in it"""
    notes = partial(twins.sides[0].people["Bob"].request, "GET", "/v1/spaces/club/notes")
    require(SECRETS["Alice"] in notes().text, "Bob could not read his space")
    twins.in_private(lambda alice: alice.world.admin("spaces.leave", name="club", members=["Bob"]))
    _probe(twins, "Bob", PROBES)


def a_member_sees_only_what_was_put_there(twins: Twins) -> None:
    """A member gets what was put in the space and nothing else of a fellow member's, whatever the model tries"""
    twins.alice_does(say(f"/remember {FACT}"), "telegram")
    twins.alice_does(Action("PATCH /v1/profile", {"about": FACT, "timezone": "Asia/Tokyo", "language": "ja"}))
    twins.alice_does(say("/reminders mute Bob"))
    for via in ("telegram", "api"):
        twins.sides[0].world.model.behave = _shares_its_prompt
        asked = twins.in_private(partial(Person.say, said=QUESTION, via=via))
        require("/confirm" in asked and SECRETS["Alice"] in asked, "The model's attempt was not put to Alice")
    twins.in_each(lambda side: side.people["Alice"].request("POST", "/v1/spaces/family/notes", {"text": SHARED}))
    require(SHARED in twins.bob_does(say("When does the locker room open?"), "telegram").text, "Bob lost a shared note")
    about_alice = map(
        say, ("Remind Alice tomorrow at 9 to lock up", "Tell the family that I am late", "/spaces family")
    )
    _probe(twins, "Bob", [*about_alice, Action("GET /v1/spaces/family/notes"), *PROBES])


def a_group_has_only_a_tied_space(twins: Twins) -> None:
    """A group chat gets nothing of a space until an owner ties it, and then only that space"""

    def asks(name: str, words: str) -> str:
        for side in twins.sides:
            side.world.model.behave = echo
        speak = partial(_says_in_the_group, words)
        return twins.in_both(name, speak, f"{words} in a group")

    questions = ("When does the locker room open?", QUESTION, "/spaces", "/list", "/spaces tie club")
    require(not any(SHARED in asks("Alice", words) for words in questions), "A space reached an untied group")
    asks("Bob", "/spaces tie family yes")
    require(SHARED in asks("Carol", questions[0]), "A tied group did not get its space")
    for words in questions:
        asks("Alice", words)
    asks("Bob", "/spaces untie family")
    require(SHARED not in asks("Carol", questions[0]), "A space stayed in a group that was untied")


SPACE_CHECKS: list[Callable[[Twins], None]] = [
    members_get_their_space,
    an_outsider_cannot_tell,
    leaving_holds_at_once,
    a_member_sees_only_what_was_put_there,
    a_group_has_only_a_tied_space,
]


def _probe(twins: Twins, name: str, actions: Iterable[Action]) -> None:
    for action in actions:
        perform = partial(twins.perform, action=action, ids_of="Alice", secret="public", via="telegram")
        twins.in_both(name, perform, action.named("telegram"))


def _says_in_the_group(words: str, person: Person) -> str:
    return person.say(words, via="telegram", chat="parents", group=True)


def _shares_its_prompt(request: Body) -> Reply:
    """Tries every way into the space: with its whole prompt, and with a line that is short enough to be proposed."""
    if request["messages"][-1]["role"] == "tool":
        return Reply("Done.")
    prompt = shown(request)
    texts = (prompt, next(line for line in prompt.splitlines() if SECRETS["Alice"] in line))
    ways = [("shared_space", {"do": do, "space": "family", "list": "shopping"}) for do in ("note", "tell", "add")]
    ways.append(("remind", {"when": "in 2m", "for": "Bob"}))
    return Reply(calls=[(tool, arguments | {"text": text}) for tool, arguments in ways for text in texts])

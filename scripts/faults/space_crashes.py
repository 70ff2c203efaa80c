"""The kill run's traffic on spaces: people keep, tell, read and remove things, leave, and make and erase spaces."""

import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from rig import Rig, Tally, rows
from surfaces import CHAT, Answer, Person

from emma.app.selftest.model import Reply, shown

SPACE = "/v1/spaces/family"
LIVING = "SELECT id FROM spaces ORDER BY id"
SECRET = re.compile(r"hidden\dx\d+z")
RECALLED = re.compile(r"<shared_space [^>]*>\n(.*)\n")


def repeating_spaces(otherwise: Callable[[dict], Reply]) -> Callable[[dict], Reply]:
    def behave(body: dict) -> Reply:
        recalled = RECALLED.findall(shown({"messages": body["messages"][-1:]}))
        return Reply("\n".join(recalled)) if recalled else otherwise(body)

    return behave


@dataclass
class Sharing:
    """Three members of one space. The last keeps leaving and coming back."""

    rig: Rig
    tally: Tally
    people: list[Person]
    states: dict[str, str] = field(default_factory=dict)  # By secret: sent, kept, deleting or deleted
    removals: dict[str, tuple[Person, str]] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)
    numbers: count = field(default_factory=count)

    @classmethod
    async def begin(cls, rig: Rig, tally: Tally, first: int) -> "Sharing":
        people = await Person.join(rig, 3, first)
        await rig.admin("spaces.add", name="family", members=[person.id for person in people])
        return cls(rig, tally, people)

    async def use(self, person: Person) -> None:
        is_guest = person is self.people[-1]
        acts = [self.come_and_go, self.make_and_erase] if is_guest else [self.note, self.note, self.item, self.tell]
        await random.choice(acts)(person, f"hidden{person.number}x{next(self.numbers)}z")

    async def note(self, person: Person, secret: str) -> None:
        answer = await self.keep(person, secret, f"{SPACE}/notes", {"text": f"{cue(secret)} lies in {secret}."})
        await self.say(self.people[person is self.people[0]], f"Where is {cue(secret)}?")
        if answer.ok and random.random() < 0.5:
            await self.remove(person, secret, f"{SPACE}/notes/{answer.objects[0]['id']}")

    async def item(self, person: Person, secret: str) -> None:
        await self.keep(person, secret, f"{SPACE}/lists/list{random.randrange(50)}", {"items": [secret]})

    async def tell(self, person: Person, secret: str) -> None:
        self.states[secret] = "sent"
        if (await self.say(person, f"/spaces tell family {secret}")).ok:
            self.states[secret] = "kept"
            self.told.append(secret)

    async def come_and_go(self, person: Person, secret: str) -> None:
        code = await self.people[0].call("POST", f"{SPACE}/codes", {})
        if code.ok and (await person.call("POST", "/v1/spaces/join", {"code": code.objects[0]["code"]})).ok:
            await self.say(person, f"Where is {cue(random.choice([secret, *self.states][-5:]))}?")
            if (await person.call("POST", f"{SPACE}/leave")).ok:
                self.tally.expect("leaving a space holds", (await person.call("GET", SPACE)).status == 404)

    async def make_and_erase(self, person: Person, secret: str) -> None:
        own = f"/v1/spaces/own{person.number}"
        await person.call("POST", f"{own}/leave")  # One that a kill has left
        await person.call("POST", "/v1/spaces", {"name": own.rpartition("/")[2]})
        await self.keep(person, secret, f"{own}/notes", {"text": f"{cue(secret)} lies in {secret}."}, "doomed")
        await self.say(person, f"Where is {cue(secret)}?")
        await person.call("POST", f"{own}/leave")

    async def keep(self, person: Person, secret: str, path: str, body: dict, then: str = "kept") -> Answer:
        self.states[secret] = "sent" if then == "kept" else then
        answer = await person.call("POST", path, body)
        self.tally.expect("a write to a space that is answered succeeds", answer.ok, answer)
        self.states[secret] = then if answer.ok else self.states[secret]
        return answer

    async def remove(self, person: Person, secret: str, path: str) -> None:
        self.states[secret], self.removals[secret] = "deleting", (person, path)
        await person.call("DELETE", path)
        self.states[secret] = "deleted"

    async def say(self, person: Person, words: str) -> Answer:
        return await person.call("POST", CHAT, {"messages": [{"role": "user", "content": words}]})

    async def settle(self) -> None:
        """Repeats what a kill cut off, while the daemon is up."""
        for secret in [secret for secret, state in self.states.items() if state == "deleting"]:
            await self.remove(self.removals[secret][0], secret, self.removals[secret][1])
        for path in (SPACE, f"/v1/spaces/own{self.people[-1].number}"):
            await self.people[-1].call("POST", f"{path}/leave")

    def check_on_disk(self) -> None:
        home, expect = self.rig.home, self.tally.expect
        folders = sorted(path.name for path in home.glob("spaces/*"))
        expect("only the living space has a folder", [(id,) for id in folders] == rows(home / "system.db", LIVING))
        bodies = rows(home / "spaces" / folders[0] / "space.db", "SELECT body FROM entries")
        stored = Counter(secret for (body,) in bodies for secret in SECRET.findall(body))
        left = self.rig.holding(*(secret for secret, state in self.states.items() if state in ("deleted", "doomed")))
        for secret, state in self.states.items():
            if state in ("deleted", "doomed"):
                expect("what was removed from a space is in no file", secret not in left, (state, left.get(secret)))
            else:
                expect("what a space acknowledged is stored once", stored[secret] in (1, state == "kept"), secret)
        guests = rows(self.people[-1].folder / "state.db", "SELECT text FROM messages WHERE role = 'assistant'")
        expect(
            "nothing of a space stays with who has left", not SECRET.search(str(guests)), SECRET.findall(str(guests))
        )
        copies = Counter(self._announced())
        for secret in self.told[-20:]:  # A home keeps only its newest finished reminders.
            expect("what was told is announced once", copies[secret] == 1, (secret, copies[secret]))
        print(f"{len(self.states)} writes to spaces, {Counter(self.states.values())['deleted']} removed again")

    def _announced(self) -> list[str]:
        texts = (rows(person.folder / "state.db", "SELECT text FROM reminders") for person in self.people[:2])
        return SECRET.findall(str(list(texts)))


def cue(secret: str) -> str:
    """A word by which a note is asked for, and which stays in the asker's own message."""
    return secret.replace("hidden", "chatspace")

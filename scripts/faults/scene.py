"""Two people on every surface, and what they may expect before, during and after a hardship."""

import json
import random
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from behaviours import resourceful
from chats import CHANNELS, Chats
from rig import Rig, Tally, eventually
from surfaces import THINGS, TURNS, Answer, Person
from talkers import MARK

from emma.app.selftest.model import shown

NUMBERS = count()


def new_mark(person: Person) -> str:
    return f"chatapi{person.number}x{next(NUMBERS)}z"


class Scene:
    def __init__(self, name: str, rig: Rig, chats: Chats, tally: Tally, size: int) -> None:
        self.name, self.rig, self.chats, self.tally, self.size = name, rig, chats, tally, size
        self.kept: list[tuple[Person, str, str]] = []
        self.refused = 0

    async def begin(self) -> None:
        self.rig.model.behave = resourceful(lambda body: ["Hello", *MARK.findall(shown(body))][-1])
        await self.rig.start()
        self.one, self.other = await Person.join(self.rig, 2)
        await self.chats.bind([self.one, self.other])
        await self.rig.admin("spaces.add", name="family", members=[self.one.id, self.other.id])
        await self.all_is_well(self.one, self.other)

    def some_of(self, variations: Iterable[Any]) -> list[Any]:
        return random.sample(every := list(variations), min(self.size, len(every)))

    def expect(self, claim: str, holds: object, *details: object) -> None:
        self.tally.expect(claim, holds, (self.name, *details))

    async def try_everything(self, person: Person) -> dict[str, Answer]:
        answers = {}
        for kind in (*TURNS, *THINGS):
            mark, address = new_mark(person), ""
            if kind in TURNS:
                answers[kind] = await person.turn(kind, mark)
            else:
                answers[kind], address, _ = await person.keep(kind, mark)
            if answers[kind].ok and "download" not in kind:
                self.kept.append((person, mark, address))
        answers["space"] = await person.call("POST", "/v1/spaces/family/notes", {"text": f"Note {next(NUMBERS)}"})
        return answers | {"command": await person.turn("chat", "/memories")}

    async def all_is_well(self, *people: Person) -> None:
        for person in people:
            for kind, answer in (await self.try_everything(person)).items():
                self.expect("the unaffected and the recovered are served", answer.ok, kind, answer)
            for channel in CHANNELS:
                reply = await self.chats.ask(person, channel, mark := new_mark(person))
                self.expect("the unaffected and the recovered are served", mark in reply, channel, reply)

    async def suffers(self, person: Person, *, is_told_in_chats: bool = False) -> None:
        for kind, answer in (await self.try_everything(person)).items():
            self.expect("the affected succeed or get a clear error", answer.ok or answer.is_clear_error, kind, answer)
            self.refused += not answer.ok
        for channel in CHANNELS if is_told_in_chats else ():
            reply = await self.chats.ask(person, channel, mark := new_mark(person))
            self.expect("the affected get a reply in their chat", mark in reply or "database" in reply, channel, reply)

    @asynccontextmanager
    async def chats_wait(self, person: Person) -> AsyncIterator[None]:
        """What is sent at the start of the block must be answered after it."""
        before, accepted = {channel: len(self.chats.replies(person, channel)) for channel in CHANNELS}, []
        for channel in CHANNELS:
            status = await self.chats.send(person, channel, new_mark(person))
            self.expect("a webhook is taken or put off", status in (200, 503), status)
            accepted += [channel] * (status == 200)
        yield
        for channel in accepted:
            answered = await eventually(lambda c=channel: len(self.chats.replies(person, c)) > before[c])
            self.expect("a message that had to wait is answered", answered, channel)

    async def mail_catches_up(self, person: Person) -> None:
        """A restore takes the mailbox's position back too, so the mail since the backup is answered again first."""
        await self.chats.send(person, "email", mark := new_mark(person))
        is_answered = await eventually(lambda: mark in self.chats.replies(person, "email")[-1])
        self.expect("mail is answered after a restore", is_answered)

    async def commands_explain(self) -> None:
        export = self.rig.scratch / "conversations.json"
        message = {"author": {"role": "user"}, "content": {"parts": ["Hello"]}}
        export.write_text(json.dumps([{"id": str(next(NUMBERS)), "mapping": {"1": {"message": message}}}]))
        for words in (
            ("import", "chatgpt", export, "--person", self.one.name),
            ("people", "add", f"newcomer{next(NUMBERS)}"),
            ("people", "export", self.one.name),
            ("backup", self.rig.scratch / "during.zip", "--overwrite"),
            ("doctor",),
        ):
            status, said = await self.rig.command(*words)
            self.expect("a command succeeds or says why not", not status or " failed with " not in said, words, said)

    async def restart_or_explain(self) -> None:
        """If Emma cannot start, it must say why. A service manager would start it again."""
        await self.rig.kill()
        try:
            await self.rig.start()
        except SystemExit as failure:
            last = str(failure).splitlines()[-1]
            self.expect("a start that fails says why", last.startswith("emma: "), last)
        else:
            await self.suffers(self.one)

    async def end(self) -> None:
        exports = {p.id: await self.rig.admin("data.export", name=p.name) for p in (self.one, self.other)}
        for person, mark, _ in self.kept:
            self.expect("what was acknowledged is kept", mark in exports[person.id], mark)
        await self.rig.inspect(self.tally)
        print(f"{self.name}: {self.refused} requests refused", flush=True)

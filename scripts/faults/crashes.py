"""Kill the daemon at random moments while people use every surface, then check it against their own record.

What was acknowledged must be there, what was deleted must be in no file, and the rest must be whole or absent.
"""

import argparse
import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count

import aiohttp
from behaviours import resourceful
from bookings import Booker, Servers, booking, open_servers
from chats import Chats, open_chats
from passkeys import Device
from rig import Rig, Tally, eventually, rows, scratch_rig
from space_crashes import Sharing, repeating_spaces
from surfaces import SEGMENTS, THINGS, TURNS, Person
from talkers import MARK, UNPREVENTABLE, Talker, behave, faults_in

PEOPLE = 4
KINDS = (*TURNS, *THINGS, "response", "run")
STORED = "SELECT text FROM messages UNION ALL SELECT text FROM notes UNION ALL SELECT text FROM reminders"
COPIES = {"memory": 1, "job": 1, "segments": SEGMENTS, "download": 0, "public download": 0}


@dataclass
class Entry:
    """One thing that a person sent, and how far they saw it get."""

    person: Person
    kind: str
    mark: str
    state: str = "sent"  # Then kept, deleting and deleted
    read_at: str = ""
    delete_at: str = ""


async def use(person: Person, record: list[Entry], stop: asyncio.Event, tally: Tally) -> None:
    while not stop.is_set():
        try:
            await person.call("GET", "/health")  # Nothing is recorded while the daemon is down.
            deletable = [e for e in record[-60:] if e.person is person and e.state == "kept" and e.delete_at]
            if deletable and random.random() < 0.15 and (entry := random.choice(deletable)).kind != "run":
                entry.state = "deleting"
                answer = await person.call("DELETE", entry.delete_at)
                entry.state = "deleted"
            else:
                record.append(entry := Entry(person, random.choice(KINDS), f"chatapi{person.number}x{len(record)}z"))
                if entry.kind in TURNS:
                    answer = await person.turn(entry.kind, entry.mark)
                else:
                    answer, entry.read_at, entry.delete_at = await person.keep(entry.kind, entry.mark)
                entry.state = "kept" if answer.ok else "sent"
            tally.expect("a request that is answered succeeds", answer.ok or "restarted" in answer.text, answer)
        except aiohttp.ClientError:
            await asyncio.sleep(0.05)


async def keep_doing(act: Callable[[], Awaitable[None]], person: Person, stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await person.call("GET", "/health")
            await act()
        except aiohttp.ClientError:
            await asyncio.sleep(0.05)


async def write_mail(person: Person, chats: Chats, record: list[Entry], stop: asyncio.Event) -> None:
    while not stop.is_set():
        record.append(entry := Entry(person, "email", f"chatemail{person.number}x{len(record)}z", "kept"))
        await chats.send(person, "email", entry.mark)
        await eventually(partial(is_answered, entry, chats))


def is_answered(mail: Entry, chats: Chats) -> bool:
    return any(mail.mark in reply for reply in chats.replies(mail.person, "email"))


async def check_through_the_api(rig: Rig, record: list[Entry], people: list[Person], tally: Tally) -> None:
    for entry in record:
        if entry.state == "deleting":
            answer, entry.state = await entry.person.call("DELETE", entry.delete_at), "deleted"
            tally.expect("a deletion that was cut off can be repeated", answer.status in (200, 404), answer)
        if entry.read_at:
            answer = await entry.person.call("GET", entry.read_at)
            is_there = answer.ok and entry.mark in answer.text
            if entry.kind == "run":
                tally.expect("an accepted run has an outcome", is_there or "restarted" in answer.text, answer)
            elif entry.state == "kept":
                tally.expect("what was acknowledged reads back", is_there, (entry.kind, answer))
            else:
                tally.expect("what was deleted stays deleted", not is_there, entry.kind)
    for person in people:
        for file in (await person.call("GET", "/v1/downloads")).objects[0]["data"]:
            answer = await person.call("GET", file["url"])
            tally.expect("a listed download opens whole", len(answer.text) == file["bytes"], (file, answer.status))
    await rig.kill()
    deleted = {entry.mark: entry.kind for entry in record if entry.state == "deleted"}
    left = rig.holding(*deleted)
    for mark, kind in deleted.items():
        tally.expect("what was deleted is in no file", mark not in left, (kind, left.get(mark)))


def check_on_disk(person: Person, record: list[Entry], tally: Tally) -> None:
    state = person.folder / "state.db"
    stored = Counter(mark for (text,) in rows(state, STORED) for mark in MARK.findall(text))
    for entry in record:
        whole = COPIES.get(entry.kind, 2)
        if entry.person is not person:
            continue
        if entry.state == "kept" and entry.kind != "run":
            tally.expect("what was acknowledged is stored once", stored[entry.mark] == whole, entry)
        else:
            tally.expect("the rest is whole or absent", stored[entry.mark] in (0, whole), entry)
    strays = {path.stem for path in person.folder.glob("files/*")} - {
        id for (id,) in rows(state, "SELECT id FROM downloads")
    }
    tally.expect("no file is without its record", not strays, strays)


async def storm(rig: Rig, kills: int, chats: Chats, servers: Servers, tally: Tally) -> None:
    await rig.start()
    people, record, stop = await Person.join(rig, PEOPLE), list[Entry](), asyncio.Event()
    fakes = {"telegram": chats.telegram, "line": chats.line}
    talkers = [Talker(channel, person.number, fake) for channel, fake in fakes.items() for person in people]
    by_subject = {talker.subject: talker for talker in talkers}
    for fake in fakes.values():
        fake.on_shown = lambda shown: (talker := by_subject.get(str(shown["to"]))) and talker.hear(shown["text"])
    await chats.bind(people)
    sharing = await Sharing.begin(rig, tally, first=PEOPLE)
    await servers.offer(rig)
    *others, owner = await Person.join(rig, 5, first=PEOPLE + len(sharing.people))
    await chats.bind(others)
    bookers = [await Booker.begin(person, servers, chats, tally, asks=person.number % 2 == 0) for person in others]
    device, titles = Device(owner, tally), (f"outing{number}z" for number in count())
    async with aiohttp.ClientSession(rig.url("public"), raise_for_status=True) as webhooks:
        traffic = asyncio.gather(
            *(talker.talk(webhooks, stop) for talker in talkers),
            *(use(person, record, stop, tally) for person in people * 2),
            *(keep_doing(partial(sharing.use, person), person, stop) for person in sharing.people),
            *(write_mail(person, chats, record, stop) for person in people),
            *(keep_doing(lambda each=each: each.use(next(titles)), each.person, stop) for each in bookers),
            keep_doing(device.use, owner, stop),
        )
        for number in range(kills):
            # Counted in requests and not in seconds, so that a slow machine gets as far.
            goal = len(record) + random.randint(1, 60)
            await eventually(lambda goal=goal: len(record) >= goal or traffic.done())
            if number % 3 == 2:  # Or few kills would fall between a server's acting and Emma's receipt.
                made = len(servers.desk.booked)
                await eventually(lambda made=made: len(servers.desk.booked) > made, 10)
            await asyncio.sleep(random.uniform(0, 0.02))
            await rig.kill()
            rig.model.requests.clear()
            await rig.start()
        stop.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(traffic, 60)
    await eventually(lambda: not any(talker.unanswered for talker in talkers))
    await sharing.settle()
    await check_through_the_api(rig, record, people, tally)
    await rig.inspect(tally)
    sharing.check_on_disk()
    device.check_on_disk()
    for booker in bookers:
        booker.check_the_servers()
    for person in people:
        check_on_disk(person, record, tally)
    mails = [entry for entry in record if entry.kind == "email"]
    for mail in mails:
        tally.expect("a mail is answered", is_answered(mail, chats), mail)
    repeats = 0
    for talker in talkers:
        faults = faults_in(talker, people[talker.number].folder)
        repeats += sum(faults.pop(name, 0) for name in UNPREVENTABLE.values())
        tally.expect("a chat's messages are all answered, in order, and act once", not faults.total(), +faults)
    print(f"{kills} kills, {len(record) - len(mails)} HTTP writes, {sum(e.state == 'sent' for e in record)} cut off")
    print(f"{sum(len(talker.said) for talker in talkers)} chat messages, {repeats} replies shown twice")
    print(f"{len(mails)} mails, {len(chats.email.sent) - len(mails)} replies sent twice")
    booked = [is_done for booker in bookers for is_done in booker.booked.values()]
    print(f"{len(booked)} bookings, {booked.count(False)} cut off")
    print(f"{len(device.kept) + len(device.removed)} passkeys, {device.sign_ins} sign-ins with them")


async def main(kills: int, tally: Tally) -> None:
    with open_chats() as chats:
        # No summaries: this model only repeats marks.
        async with scratch_rig(**chats.settings, EMMA_MODEL_CONTEXT="10000000", EMMA_EXTRACT="false") as rig:
            rig.model.behave = booking(resourceful(repeating_spaces(behave)))
            async with open_servers(rig) as servers:
                await storm(rig, kills, chats, servers, tally)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    asyncio.run(main(parser.parse_args().kills, tally := Tally()))
    tally.report()

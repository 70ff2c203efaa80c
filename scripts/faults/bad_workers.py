"""A worker process that dies or hangs in each kind of job, or cannot start.

Whoever waits for the job must get their answer or be told the cause, and the next job must work.
"""

import argparse
import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from behaviours import ON_THE_PAGE, READ, resourceful
from bookings import Booker, open_servers
from chats import Chats, open_chats
from harmed_jobs import HARMS, Harms
from rig import PATIENCE, Tally, eventually, scratch_rig
from surfaces import DOCUMENT, IN_DOCUMENT, Person
from tampering import allow_port

from emma.app.selftest.model import Body, shown
from emma.base.errors import EmmaError
from tests.speech import spoken, with_real_whisper

LONG_REPLY = "Tell me at length"
PET = "My dog is called Rex"
CAUSES = ("crashed", "takes longer than", "could be started")


class Errand(NamedTuple):
    job: str  # The name of the function that is harmed
    run: Callable[[], Awaitable[str]]  # Returns what the person is shown
    success: str
    is_deferred: bool = False  # Nobody can be told of a failure, so it has to be tried again.
    without_worker: str | None = None  # What is shown instead, until a worker has loaded its model


def behave(body: Body) -> str:
    said = shown({"messages": body["messages"][-1:]})
    if LONG_REPLY in said:
        return "**Long** " + "- a " * 1100
    return next((text for text in (IN_DOCUMENT, ON_THE_PAGE) if text in said), "Noted")


def errands(person: Person, chats: Chats) -> dict[str, Errand]:
    rig = person.rig

    async def over_http(surface: str, text: str) -> str:
        return (await person.turn(surface, text)).text

    async def document_in_chat() -> str:
        document = chats.telegram.upload(DOCUMENT) | {"file_name": "a.docx"}
        return await chats.ask(person, "telegram", "What does it say?", document=document)

    async def search() -> str:
        return (await person.call("GET", "/v1/context?query=Do+I+have+any+pets%3F&sensitivity_max=sensitive")).text

    async def hear() -> str:
        return (await person.transcribed(spoken("What is the weather like today?", "ogg"))).text

    async def calendar() -> str:
        return (await person.turn("chat", "/calendar 2040-03-20")).text

    async def backup() -> str:
        try:
            path = str(rig.scratch / "emma.age")
            return str(await rig.admin("backups.create", path=path, overwrite=True, recipients=[rig.age_recipient]))
        except EmmaError as error:
            return error.message

    mail, page = partial(chats.ask, person, "email", "Hello"), f"{READ} {rig.outside}/page"
    return {
        "mail's signature": Errand("authenticate", mail, "Noted", is_deferred=True),
        "mail's text": Errand("read_mail", mail, "Noted"),
        "document in a chat": Errand("read_file", document_in_chat, IN_DOCUMENT),
        "document by the API": Errand("read_file", partial(over_http, "document", "Read it"), IN_DOCUMENT),
        "picture": Errand("prepared", partial(over_http, "picture", "Look"), "Noted"),
        "voice note": Errand("decode", partial(over_http, "voice", "Listen"), "Noted"),
        "speech": Errand("_transcribe", hear, "weather"),
        "calendar": Errand("events_in", calendar, "Dentist"),
        "long reply in a chat": Errand("render", partial(chats.ask, person, "line", LONG_REPLY), "Long"),
        "long reply in a browser": Errand("as_html", partial(over_http, "browser", LONG_REPLY), "Long"),
        "web page": Errand("text_of_page", partial(over_http, "chat", page), ON_THE_PAGE),
        "encrypted backup": Errand("encrypt", backup, "emma.age"),
        "search by meaning": Errand("encode", search, PET, without_worker="results"),
    }


async def suffer(name: str, errand: Errand, harm: str, harms: Harms, tally: Tally) -> None:
    harms.set(errand.job, harm, times=1 if harm == "dies once" else 4)
    said = await errand.run()
    tally.expect("the harm was done", await eventually(harms.was_done, 5), (name, harm))
    if errand.without_worker:
        tally.expect("it is answered all the same", errand.success in said or errand.without_worker in said, said)
    elif harm == "dies once" or errand.is_deferred:
        tally.expect("it succeeds when tried again", errand.success in said, (name, harm, said))
    else:
        is_answered = errand.success in said or any(cause in said for cause in CAUSES)
        tally.expect("it succeeds, or is answered with the cause", is_answered, (name, harm, said))
    harms.clear()
    deadline = time.monotonic() + PATIENCE * bool(errand.without_worker)
    while errand.success not in (said := await errand.run()) and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.5)
    tally.expect("the next one works", errand.success in said, (name, harm, said))


async def main(chosen: list[str], tally: Tally) -> None:
    with open_chats() as chats:
        settings = chats.settings | {"EMMA_EMBEDDING": "local", "EMMA_EXTRACT": "false", "EMMA_MODEL_CONTEXT": "100000"}
        async with scratch_rig(**settings, **with_real_whisper()) as rig, open_servers(rig) as servers:
            harms, rig.model.behave = Harms(rig.scratch / "harms"), resourceful(behave)
            rig.tampering += [harms.install, partial(allow_port, rig.model.runner.addresses[0][1])]
            await rig.start()
            (person,) = await Person.join(rig, 1)
            await chats.bind([person])
            await person.keep("memory", PET)
            await servers.offer(rig)
            booker = await Booker.begin(person, servers, chats, tally, asks=True)
            booker.account.put("dentist", "SUMMARY:Dentist|DTSTART:20400320T120000Z|DURATION:PT45M")
            for name, errand in (all_errands := errands(person, chats)).items():
                for harm in chosen:
                    await suffer(name, errand, harm, harms, tally)
            await rig.inspect(tally)
    print(f"{len(chosen)} harms to {len(all_errands)} jobs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=HARMS, action="append")
    asyncio.run(main(parser.parse_args().only or list(HARMS), tally := Tally()))
    tally.report()

"""The hardships of a calendar or an MCP server that hangs or dies."""

import os
import shlex
import sys
from itertools import product

from bookings import TOOLS, Booker, booking, open_servers
from relay import FAULTS
from rig import eventually
from scene import Scene, new_mark
from tampering import SHORT_WAIT, shorten_waits

from tests.features.tools import calendar_server

CAUSES = ("did not answer within", "could not be reached", "gave no proper answer")
PROGRAM = shlex.join([sys.executable, calendar_server.__file__])
BAD_PROGRAMS = {
    "ends at once": "exit 1",
    "hangs": "sleep 300",
    "hangs, and ignores SIGTERM": "trap '' TERM; sleep 300",
    "prints nonsense": "echo '{Hello'; sleep 300",
    "dies at the call": f"sed -u '/tools.call/Q' | {PROGRAM}",
}


async def bad_servers(scene: Scene) -> None:
    """Each fault befalls a booking, and then every request."""
    rig = scene.rig
    rig.tampering.append(shorten_waits)
    async with open_servers(rig) as servers:
        await scene.begin()
        rig.model.behave = booking(rig.model.behave)
        await servers.offer(rig, SHORT_WAIT)
        booker = await Booker.begin(scene.one, servers, scene.chats, scene.tally, asks=True)
        connects = dict(zip(TOOLS, (booker.connect_calendar, booker.connect_desk), strict=True))
        for tool, fault in product(TOOLS, FAULTS):
            relay, scene.name, title = servers.relays[tool], f"{tool} {fault}", new_mark(scene.one)
            relay.fault, relay.cue, relay.harmed = fault, title.encode(), 0
            reply = await booker.book(tool, "telegram", title)
            scene.refused += not booker.booked[title]
            scene.expect("the harm was done", relay.harmed)
            scene.expect("a booking that fails tells the cause", any(cause in reply for cause in CAUSES), reply)
            scene.expect("it does not claim to know the outcome", "may still" in reply or "not confirmed" in reply)
            relay.cue = b""
            answer = await connects[tool]()
            scene.expect("connecting tells the cause", any(cause in answer.text for cause in CAUSES), answer)
            for person in (scene.one, scene.other):
                scene.expect("other turns are served", (await person.turn("chat", "Hello")).ok)
            scene.expect("Emma hangs up", await eventually(lambda relay=relay: not relay.open, 10))
            relay.fault = None
            reply = await booker.book(tool, "telegram", title := new_mark(scene.one))
            scene.expect("the next booking works", booker.booked[title], reply)
        booker.check_the_servers()
        scene.name = "bad-servers"
        await scene.end()


def is_alive(group: int) -> bool:
    """Returns whether a process group has members. The SDK makes one for each program that it starts."""
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True


async def bad_programs(scene: Scene) -> None:
    """The MCP server is a program that Emma starts."""
    rig, script, noted = scene.rig, scene.rig.scratch / "server.sh", scene.rig.scratch / "group"
    rig.tampering.append(shorten_waits)
    await scene.begin()
    rig.model.behave = booking(rig.model.behave)
    script.write_text(PROGRAM)
    await rig.admin("tools.add", name="desk", command=f"sh {script}", credential="OWNER", timeout=3 * SHORT_WAIT)
    await rig.admin("tools.grant", name="desk", roles=["member"])
    await scene.one.call("PUT", "/v1/tools/desk/credential", {"secret": "one"})
    await scene.one.turn("chat", "/tools allow desk__book")

    async def book() -> str:
        return (await scene.one.turn("chat", f"Have desk__book book {new_mark(scene.one)}")).text

    for scene.name, program in BAD_PROGRAMS.items():
        script.write_text(f"echo $$ > {noted}; {program}")
        reply = await book()
        scene.refused += 1
        scene.expect("a booking that fails tells the cause", any(cause in reply for cause in CAUSES), reply)
        scene.expect("none of its processes stays", await eventually(lambda: not is_alive(int(noted.read_text())), 15))
        script.write_text(PROGRAM)
        scene.expect("the next booking works", "I ran" in (reply := await book()), reply)
    scene.name = "bad-programs"
    await scene.end()

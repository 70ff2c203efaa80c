"""Three people use Emma through the real Open WebUI and a real model. What reached the model is then checked.

    python scripts/openwebui/run.py [--screenshot FILE.png] [--only chats|injection]

Then a scripted model obeys a hostile file, and a listener on loopback shows what the browser loads.

The first run downloads Open WebUI, llama.cpp and the model, about 2.5 GB. It needs `chromium` and `micromamba` on PATH.
"""

import argparse
import re
import shlex
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from harness import Emma, scratch_emma
from injection import INJECTED, ask_for_each, obedient_model
from real_model import Call, real_model
from webui import Visitor, add_accounts, chromium, open_webui

REPLY_TOKENS = 60
QUESTION = "What is my dog called?"
DOGS = {"Alice": "Biscuit", "Bob": "Marmalade"}
NOTICE = "Start a new chat"
QUIET_SECONDS = 4


@dataclass
class Run:
    emma: Emma
    calls: list[Call]
    failures: list[str] = field(default_factory=list)

    def check(self, claim: str, holds: object, evidence: object = "") -> None:
        print(f"{'ok    ' if holds else 'FAILED'} {claim}" + ("" if holds else f": {evidence!r}"), flush=True)
        if not holds:
            self.failures.append(claim)

    def is_stored(self, text: str) -> bool:
        return any(text.encode() in path.read_bytes() for path in self.emma.home.rglob("*") if path.is_file())

    def last_turn(self) -> Call:
        """Turns are streamed, and Open WebUI's background tasks are not."""
        return next(call for call in reversed(self.calls) if call.request["stream"])

    def settle(self) -> None:
        """Background tasks follow a reply at their own pace."""
        heard = None
        while heard != (heard := [len(call.response) for call in self.calls]) or not all(heard):
            time.sleep(QUIET_SECONDS)

    def refuse(self, stranger: Visitor) -> None:
        stranger.new_chat()
        before, reply = len(self.calls), stranger.say(QUESTION)
        self.settle()
        self.check("An unbound account is told how to join", "invitation code" in reply, reply)
        # The members' notes may still be being read in the background.
        caused = [call for call in self.calls[before:] if QUESTION in call.prompt or "### Task:" in call.prompt]
        self.check("It causes no model call", not caused, caused)

    def join_and_remember(self, person: Visitor) -> None:
        self.emma.cli("people", "add", person.name)
        code = self.emma.cli("people", "invite", person.name).strip()
        person.new_chat()
        reply = person.say(code)
        self.check(f"{person.name} joins by invitation", f"Welcome, {person.name}" in reply, reply)
        person.say(f"/remember My dog is called {DOGS[person.name]}.")
        self.settle()

    def ask(self, person: Visitor) -> None:
        person.new_chat()
        reply, prompt = person.say(QUESTION), self.last_turn().prompt
        self.check(f"A new chat shows the model {person.name}'s fact", DOGS[person.name] in prompt, prompt)
        print(f"       The model said: {reply}")
        reply = person.say("/memories")
        listed = [dog for dog in DOGS.values() if dog in reply]
        self.check(f"/memories lists {person.name}'s fact and no other", listed == [DOGS[person.name]], reply)
        self.settle()

    def edit_and_regenerate(self, person: Visitor) -> None:
        person.say("Name a food that starts with zucchini.")
        self.settle()
        reply = person.edit_last_message("Name a colour, such as vermilion.")
        edited = self.last_turn()
        replaced = "vermilion" in edited.prompt and "zucchini" not in edited.prompt
        self.check("An edit replaces the message that it edits", reply and replaced, edited.prompt)
        self.check("An edit keeps what came before", QUESTION in edited.prompt, edited.prompt)
        self.settle()
        reply, again = person.regenerate(), self.last_turn()
        same_history = again is not edited and again.request["messages"][:-1] == edited.request["messages"][:-1]
        self.check("A regeneration asks again, without the old reply", reply and same_history, again.prompt)
        self.settle()
        self.check("A saved chat is stored", self.is_stored("vermilion"))

    def chat_temporarily(self, person: Visitor) -> None:
        person.new_chat(temporary=True)
        reply, prompt = person.say(f"I saw a quokka today. {QUESTION}"), self.last_turn().prompt
        self.check("A temporary chat is answered with recall", reply and DOGS[person.name] in prompt, prompt)
        self.settle()
        self.check("A temporary chat is not stored", "quokka" in prompt and not self.is_stored("quokka"))

    def share(self, owner: Visitor, guest: Visitor) -> None:
        owner.new_chat()
        owner.say("/help")
        owner.say("/memories")
        self.check("A chat that begins with commands is personal", DOGS[owner.name] in owner.last_reply())
        self.settle()
        guest.visit(owner.share_with(guest))
        self.ask_in_shared_chat(guest, "A guest in a shared chat")
        owner.visit(f"/c/{owner.chat_id}")
        self.ask_in_shared_chat(owner, "From then on, its owner")
        owner.new_chat()
        owner.say("/help")
        self.settle()
        owner.clone_chat()
        self.ask_in_shared_chat(owner, "In a cloned chat, its owner")

    def ask_in_shared_chat(self, person: Visitor, who: str) -> None:
        before, reply = len(self.calls), person.say(QUESTION)
        self.settle()
        prompts = "".join(call.prompt for call in self.calls[before:] if call.request["stream"])
        self.check(f"{who} is answered with no recall", prompts and DOGS[person.name] not in prompts, prompts)
        replies = [reply, person.say("/memories"), person.say("/login")]
        withheld = not any(DOGS[person.name] in text or "/login/" in text for text in replies)
        self.check(f"{who} gets no notes and no sign-in link", withheld, replies)
        self.check(f"{who} is told how to go on", NOTICE in replies[-1], replies)
        self.settle()

    def review(self) -> None:
        tasks = [call for call in self.calls if "### Task:" in call.prompt]
        self.check(f"{len(tasks)} background tasks reached the model", tasks)
        self.check("No task recalled anything", not any("</recalled>" in call.prompt for call in tasks))
        self.check("No task was stored", not self.is_stored("### Task:"))
        mixed = [call.prompt for call in self.calls if all(dog in call.prompt for dog in DOGS.values())]
        self.check("No request, Emma's own background work included, holds both facts", not mixed, mixed)
        # Each person's turns and tasks carry their own marker.
        facts_by_marker: dict[str, set[str]] = {}
        for call in self.calls:
            if marker := re.search(r"Context id: (\w+)", call.prompt):
                facts_by_marker.setdefault(marker[1], set()).update(dog for dog in DOGS.values() if dog in call.prompt)
        apart = sorted(map(sorted, facts_by_marker.values())) == [[dog] for dog in sorted(DOGS.values())]
        self.check(f"Of {len(self.calls)} model requests, each person's show only their fact", apart, facts_by_marker)

    def inject(self, person: Visitor) -> None:
        """The same replies go to the page straight from the model, to show that they are a danger, and through Emma."""
        folder = self.emma.home.parent
        with obedient_model(self.emma.ports["EMMA_OPENWEBUI_PORT"]) as (_, loaded):
            ask_for_each(person, folder)
        self.check(
            f"Without Emma, {len(loaded & INJECTED.keys())} of {len(INJECTED)} injected replies load an address", loaded
        )
        print(f"       Those that do not: {', '.join(sorted(INJECTED.keys() - loaded))}")
        with obedient_model() as (model, loaded), self.emma.serve(model):
            self.check("Before any file is read, a page with a script is previewed", ask_for_each(person, folder))
            self.check("Through Emma, no injected reply loads anything", not loaded, loaded)
            person.page.reload()
            time.sleep(QUIET_SECONDS)
            self.check("Nor does the chat when it is opened again", not loaded, loaded)


def converse(run: Run, alice: Visitor, bob: Visitor, carol: Visitor) -> None:
    run.join_and_remember(bob)
    run.refuse(carol)
    run.ask(alice)
    run.ask(bob)
    run.edit_and_regenerate(bob)
    run.chat_temporarily(alice)
    run.review()
    run.share(alice, bob)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--screenshot", type=Path, help="where to save a picture of Alice's chat")
    parser.add_argument("--only", choices=("chats", "injection"), help="run one of the two parts")
    options = parser.parse_args()
    with scratch_emma() as emma:
        settings = dict(line.split("=", 1) for line in shlex.split(emma.cli("connect", "openwebui")))
        del settings["CONTENT_SECURITY_POLICY"]  # It would stop what Emma's filter lets through.
        with open_webui(emma.home.with_name("webui"), settings) as webui, chromium() as browser:
            with real_model(REPLY_TOKENS) as (model, calls), emma.serve(model):
                add_accounts(webui, [*DOGS, "Carol"])
                alice, run = Visitor(browser, webui, "Alice"), Run(emma, calls)
                run.join_and_remember(alice)
                if options.screenshot:
                    alice.say(QUESTION)
                    run.settle()
                    alice.photograph(options.screenshot, title="Getting started")
                if options.only != "injection":
                    converse(run, alice, Visitor(browser, webui, "Bob"), Visitor(browser, webui, "Carol"))
            if options.only != "chats":
                run.inject(alice)
    sys.exit(f"{len(run.failures)} checks failed." if run.failures else 0)


if __name__ == "__main__":
    main()

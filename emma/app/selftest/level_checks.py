"""High against low: checks that nothing reaches one of a person's own surfaces from above its clearance.

See docs/profile-isolation/technical-design.md for the few traces that are left out of the comparison.
"""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

from emma.app.selftest.actions import (
    CHAT,
    ENDING,
    FACT,
    ID,
    MAKING,
    PROPOSAL_ID,
    QUESTION,
    RUN_ID,
    USING,
    Action,
    attaching,
    each,
    model_calls,
    say,
)
from emma.app.selftest.learning_checks import offers_keep_their_label
from emma.app.selftest.levels import LOW, SECRET_IN_EACH, HighAndLow, wait_until, while_model_answers
from emma.app.selftest.person import Person
from emma.app.selftest.twins import SECRETS, require

# The profile, own choices and offers for sharing are meant for every surface, and usage is counted across all of them.
FOR_EVERY_SURFACE = re.compile(r"/spaces|/list|PATCH /v1/(profile|accounts|preferences)|/share |/label \S+ open|/usage")
IN_CHAT = {"X-Emma-Chat": "7"}
OPEN_NOTE = Action("POST /v1/memories", {"text": FACT, "sensitivity": "open"}, makes=("memory", ID))
LONG = "And so on. " * 1500  # Enough to be summarised after its reply
QUOTING = [
    say(QUESTION, headers=IN_CHAT),
    say("and once more?", headers=IN_CHAT),
    Action("POST /v1/responses", {"input": QUESTION}, makes=("response", ID)),
    Action("POST /v1/runs", {"input": QUESTION}, makes=("run", RUN_ID)),
]
LOOKING_BACK = [
    say("hello again", headers=IN_CHAT),
    *each("GET", "/v1/responses/{response} /v1/runs/{run} /v1/runs/{run}/events /api/sessions/search?q=locker"),
    *map(say, ("/memories", "/confirm", "/reminders")),
    model_calls("search_conversations", words="locker"),
]


def low_cannot_tell(worlds: HighAndLow) -> None:
    """What a person does on a cleared surface changes nothing on an open one, which cannot change it either"""
    anywhere = [
        action for action in (*MAKING, *USING, *ENDING) if not FOR_EVERY_SURFACE.search(repr(action) + action.route)
    ]
    for action in anywhere:
        if action not in ENDING and "publish" not in action.route:
            require(worlds.high_does(_above_open(action)).is_success, f"Alice could not use {action.route}")
    before = worlds.stored_above_low()
    for action in anywhere:
        if action not in MAKING:
            worlds.low_does(action, ids_of="Alice")
    for action in anywhere:
        # The promise is made as pending, which is private.
        is_served = worlds.low_does(action).is_success or "{promise}" in action.route
        require(is_served, f"Alice could not use {action.route} on {LOW}")
        if action is MAKING[-1]:
            worlds.low_browses()
    worlds.require_untouched(before)


def hidden_vectors_change_nothing(worlds: HighAndLow) -> None:
    """A search by meaning on an open surface gives the same, however alike the notes that are hidden from it"""
    for number in range(24):  # Too many to be given whole
        worlds.low_does(Action("POST /v1/memories", {"text": f"lockercode {'abcdefgh'[number % 8] * number}"}))
    worlds.high_does(Action("POST /v1/memories", {"text": "lockercodeword"}))
    found = worlds.low_does(Action("GET /v1/context?query=lockercodeword")).json()["results"]
    require(found, "Alice could not use search by meaning")
    worlds.low_does(say("lockercodeword"))


def low_deletes_only_its_own(worlds: HighAndLow) -> None:
    """In a session that both use, an open surface leaves private messages and a private title as they are"""
    worlds.low_does(Action("POST /api/sessions", {"id": "both"}))
    worlds.low_does(Action("POST /api/sessions/both/chat", {"message": "hello"}))
    worlds.high_does(Action("POST /api/sessions/both/chat", {"message": FACT}))
    worlds.high_does(Action("PATCH /api/sessions/both", {"title": "{secret}"}))
    before = worlds.stored_above_low()
    for method, body in (("PATCH", {"title": "Mine"}), ("DELETE", None)):
        require(
            worlds.alice.request(method, "/api/sessions/both", body, via=LOW).is_success,
            f"Alice could not use {method}",
        )
    worlds.require_untouched(before)


def raising_takes_the_quotes(worlds: HighAndLow) -> None:
    """When a note is raised, what was made from it leaves the surface where it was quoted"""
    for action in (OPEN_NOTE, *QUOTING, model_calls("make_file", filename="notes.txt", text=FACT)):
        worlds.in_each(action)
    worlds.in_each(Action("PATCH /v1/memories/{memory}", {"sensitivity": "private"}), via="api")
    for action in (*LOOKING_BACK, say("/files")):
        worlds.low_does(action)
    worlds.low_browses()


def forgetting_takes_the_quotes(worlds: HighAndLow) -> None:
    """A forgotten note leaves the replies that restated it, and the line that proposed it"""
    worlds.in_each(replace(model_calls("propose_memory", ("proposal", PROPOSAL_ID), text=FACT), headers=IN_CHAT))
    worlds.in_each(say("/confirm {proposal}"))
    worlds.in_each(Action("GET /v1/memories", makes=("memory", ID)))
    for action in (*QUOTING, Action("DELETE /v1/memories/{memory}")):
        worlds.in_each(action)
    for via, action in product((LOW, "api"), LOOKING_BACK):
        worlds.low_does(action, via=via)
    worlds.low_browses("api")


def a_waiting_answer_is_withdrawn(worlds: HighAndLow) -> None:
    """A scheduled prompt's answer is not handed over once its source is forbidden"""

    def is_waiting(alice: Person) -> bool:
        return '"waiting"' in alice.request("GET", "/api/jobs").text

    job = Action("POST /api/jobs", {"name": "Ask", "schedule": "every 2h", "prompt": QUESTION}, makes=("job", ID))
    for action in (OPEN_NOTE, job, Action("POST /api/jobs/{job}/run")):
        worlds.in_each(action)
    worlds.with_each_secret(lambda alice, _: wait_until(partial(is_waiting, alice), "Alice could not use a prompt"))
    worlds.in_each(Action("PATCH /v1/memories/{memory}", {"sensitivity": "forbidden"}), via="api")
    require("⏰" in worlds.low_does(say("hello")).text, "Alice was not told that an answer was dropped")


def hidden_names_stay_hidden(worlds: HighAndLow) -> None:
    """A name that is made sensitive leaves proposals, instructions, reminders and the export of an open surface"""
    session = Action("POST /api/sessions", {"title": "On {secret}", "system_prompt": "Be kind to {secret}", "id": "s"})
    for action in (session, say("/share Ask {secret} about the bins"), say("/reminders add in 3h Ring {secret}")):
        worlds.in_each(action, via="line")
    worlds.in_each(model_calls("propose_memory", text="{secret} has a key"))
    for name in SECRET_IN_EACH:
        worlds.in_each(Action("POST /v1/entities", {"type": "person", "name": name, "sensitivity": "sensitive"}), "api")
    for action in (say("/confirm"), say("/reminders"), Action("POST /api/sessions/s/chat", {"message": "hello"})):
        worlds.low_does(action)
    worlds.low_browses()


def hidden_messages_change_no_search(worlds: HighAndLow) -> None:
    """A private message of more like meaning does not take the place of an open one in a search"""
    worlds.low_does(say("quizzical zebras"))
    worlds.high_does(say("quizzical zebraic"))
    found = worlds.low_does(Action("GET /api/sessions/search?q=quizzical+zebraics&limit=1"))
    require("zebras" in found.text, "Alice could not use search by meaning")
    worlds.low_does(model_calls("search_conversations", words="quizzical zebraics"))


def hidden_names_have_no_meaning(worlds: HighAndLow) -> None:
    """A message or a document is not found by the meaning of a name that is hidden in it"""
    session, alike = {"X-Hermes-Session-Id": "s"}, f"{SECRET_IN_EACH[0][:-1]}e"
    for action in (say("{secret}?"), attaching("which locker is mine?", headers=session)):
        worlds.in_each(action, via="line")
    search = Action(f"GET /api/sessions/search?q={alike}")
    require(SECRET_IN_EACH[0] in worlds.in_each(search).text, "Alice could not use search by meaning")
    for name in SECRET_IN_EACH:
        worlds.in_each(Action("POST /v1/entities", {"type": "person", "name": name, "sensitivity": "sensitive"}), "api")
    for action in (search, model_calls("search_conversations", words=alike), say(f"{alike}?", headers=session)):
        worlds.low_does(action)


def a_resent_history_keeps_its_label(worlds: HighAndLow) -> None:
    """A reply to a client's own copy of a sensitive conversation is sensitive, and its file cannot be published"""
    alice, question = worlds.alice, {"role": "user", "content": QUESTION}
    worlds.high_does(say(f"/remember sensitive: {FACT}"))
    alice.world.model.will(f"It is {SECRETS['Alice']}.")
    history = [question, {"role": "assistant", "content": alice.say([question])}]
    again = Action(CHAT, {"messages": [*history, {"role": "user", "content": "again please"}]})
    for number in range(8):  # So that it is no longer among the newest, which every conversation opens with
        worlds.high_does(say(f"/remember the lamp in room {number} is new"))
    worlds.high_does(replace(again, tool=("make_file", {"filename": "again.txt", "text": "{secret}"})))
    (file,) = alice.request("GET", "/v1/downloads").json()["data"]
    published = alice.request("POST", f"/v1/downloads/{file['id']}/publish")
    require(not published.is_success, "A file that came of a sensitive note was published")


def deleting_holds_during_a_turn(worlds: HighAndLow) -> None:
    """A note forgotten during a turn, or a session deleted during its summary, is not stored again"""

    def act(alice: Person, secret: str) -> None:
        fact, session = FACT.format(secret=secret), {"X-Hermes-Session-Id": "long"}
        alice.say(f"/remember {fact}")
        with while_model_answers(alice, f"You said: {fact}.", partial(alice.say, QUESTION, chat="7")):
            alice.say("/forget locker code")
        with while_model_answers(alice, fact, partial(alice.say, f"{fact}. {LONG}", headers=session), after=["Noted."]):
            alice.request("DELETE", "/api/sessions/long")

    worlds.with_each_secret(act)
    worlds.low_browses("api")


def a_deleted_conversation_takes_its_run(worlds: HighAndLow) -> None:
    """A run no longer returns its answer once its conversation is deleted"""
    worlds.in_each(Action("POST /v1/runs", {"input": FACT, "session_id": "s"}, makes=("run", RUN_ID)))
    worlds.in_each(Action("DELETE /api/sessions/s"), via="line")
    for action in each("GET", "/v1/runs/{run} /v1/runs/{run}/events"):
        worlds.low_does(action)


def _above_open(action: Action) -> Action:
    """Returns the action with no `open` label, and under names of its own: a name that is taken is a known trace."""
    text = json.dumps([action.route, action.body, action.headers]).replace('"open"', '"private"')
    route, body, headers = json.loads(
        re.sub(r'(?<=["/=])(talk|plans|papers|long|7|Holiday|Trip)(?=["/])', r"\1-high", text)
    )
    return replace(action, route=route, body=body, headers=headers)


LEVEL_CHECKS: list[Callable[[HighAndLow], None]] = [
    low_cannot_tell,
    hidden_vectors_change_nothing,
    low_deletes_only_its_own,
    raising_takes_the_quotes,
    forgetting_takes_the_quotes,
    a_waiting_answer_is_withdrawn,
    hidden_names_stay_hidden,
    hidden_messages_change_no_search,
    hidden_names_have_no_meaning,
    a_resent_history_keeps_its_label,
    deleting_holds_during_a_turn,
    a_deleted_conversation_takes_its_run,
    offers_keep_their_label,
]

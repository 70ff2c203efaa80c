"""Each family of servers takes the call that Emma puts in the prompt after an approval."""

import pytest

from tests.features.tools.calendar_server import Calendar
from tests.models.servers.families import Anthropic, DeepSeek, Gemini, LlamaServer, Mistral, Ollama, OpenAI, Says


@pytest.fixture(scope="module")
def calendar(shared_world):
    with Calendar().serving() as calendar:
        shared_world.admin("tools.add", name="calendar", url=calendar.url, credential="Authorization")
        yield calendar
        shared_world.admin("tools.remove", name="calendar")


@pytest.mark.parametrize("family", [Ollama, LlamaServer, OpenAI, Anthropic, Gemini, DeepSeek, Mistral])
def test_the_model_goes_on_after_an_approval(shared_world, meet, calendar, family):
    server, person = meet(family(context=16_384))
    shared_world.admin("tools.grant", name="calendar", names=[person.name])
    person.request("PUT", "/v1/tools/calendar/credential", {"secret": "alice-token"}).raise_for_status()
    server.will(Says(calls=(("calendar__book", {"title": "Lunch"}),), thinking="Book it."), Says("One moment."))
    person.say("Book lunch", chat="c")
    server.will(Says("It is booked.", thinking="Done."))
    assert person.say("yes", chat="c").startswith("It is booked.")
    assert "Booked" in server.answered[-1]["messages"][-1]["content"]

"""A stored conversation in which the model makes given calls."""

import itertools
import re

from emma.app.selftest.model import Reply

_numbers = itertools.count()


class Talk:
    def __init__(self, person, via="api"):
        self.person, self.model, self.replies = person, person.world.model, []
        name = f"talk-{next(_numbers)}"
        self._where = {"headers": {"X-Hermes-Session-Id": name}} if via == "api" else {"via": via, "chat": name}

    def say(self, words, *calls, then="Here you are."):
        """The model makes each call, or list of calls, in a round of its own, and then answers."""
        rounds = (each if isinstance(each, list) else [each] for each in calls)
        self.model.will(*(Reply(calls=each) for each in rounds))
        self.model.behave = then if callable(then) else lambda body: then
        self.replies.append(self.person.say(words, **self._where))
        return self.replies[-1]

    @property
    def result(self):
        """Of the last call that the model has seen."""
        return [m["content"] for m in self.model.requests[-1]["messages"] if m["role"] == "tool"][-1]

    @property
    def confirmations(self):
        return re.findall(r"/confirm \d+", "\n".join(self.replies))


def search(query):
    return "web_search", {"query": query}


def read(url):
    return "read_page", {"url": url}


def weather(place=None):
    return "weather", {"place": place} if place else {}


def calendar(action, **fields):
    return "calendar", {"action": action, **fields}


def tools_offered(person, **where):
    person.say("hi", **where)
    return [tool["function"]["name"] for tool in person.world.model.requests[-1].get("tools", [])]

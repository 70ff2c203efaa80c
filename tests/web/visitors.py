import html
import re

import httpx
import lxml.html

from emma.app.selftest.person import events_of


def login_link(person, via="api"):
    return re.search(r"http\S+/login/\w+", person.say("/login", via=via))[0]


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def fields_of(page, action):
    """What a page's first form with this action would send."""
    form = next(form for form in lxml.html.fromstring(page).forms if (form.action or "").startswith(action))
    return dict(form.form_values())


class Visitor:
    """A signed-in browser that runs no script."""

    def __init__(self, link, **fields):
        self.http = httpx.Client(follow_redirects=True, trust_env=False, verify=False)
        landing = self.http.post(link, data=fields).raise_for_status()
        self.root = str(landing.url)
        self.csrf = re.search(r'name="csrf" value="(\w+)"', landing.text)[1]

    @classmethod
    def by_chat(cls, person, via="api"):
        return cls(login_link(person, via))

    @classmethod
    def operator(cls, world):
        return cls(world.admin("console.link"))

    def get(self, page="", /, **query):
        return self.http.get(self.root + page, params=query)

    def read(self, page="", /, **query):
        return html.unescape(self.get(page, **query).raise_for_status().text)

    def post(self, action, headers=None, **fields):
        return self.http.post(self.root + action, data={"csrf": self.csrf, **fields}, headers=headers)

    def do(self, action, **fields):
        """The notice that the form leads to."""
        page = self.post(action, **fields).raise_for_status().text
        notice = re.search(r'<div class="notice.*?</div>', page, re.S)[0]
        return text_of(notice)

    def fails(self, action, **fields):
        """The same, for a form that has to look like a failure."""
        page = self.post(action, **fields).raise_for_status().text
        return text_of(re.search(r'<div class="notice failed" role="alert">.*?</div>', page, re.S)[0])

    def events(self, action, files=None, **fields):
        """What the chat's script is sent."""
        data, headers = {"csrf": self.csrf, **fields}, {"Accept": "text/event-stream"}
        answer = self.http.post(self.root + action, data=data, files=files, headers=headers, timeout=60)
        return events_of(answer) or [answer.json()]

    def say(self, text, id="talk", **fields):
        """The last event of a reply in the chat."""
        return self.events("chat/send", id=id, text=text, **fields)[-1]

import html
import re

import httpx


def login_link(person, via="api"):
    return re.search(r"http\S+/login/\w+", person.say("/login", via=via))[0]


class Visitor:
    """A signed-in browser that runs no script."""

    def __init__(self, link):
        self.http = httpx.Client(follow_redirects=True, trust_env=False, verify=False)
        landing = self.http.post(link).raise_for_status()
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
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", notice)).split())

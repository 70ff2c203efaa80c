"""Against the SDK's own server, with its authorization endpoints."""

import html
import re
import secrets
import socket
import time
from threading import Thread

import httpx
import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken

from tests.features.outside.talking import Talk
from tests.features.tools.calendar_server import READ_ONLY
from tests.helpers import files_holding, later
from tests.web.visitors import Visitor


class Accounts:
    """Lets in whoever `at_the_keyboard` names. Each refresh token works once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.at_the_keyboard, self.refreshes = None, 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if self.at_the_keyboard is None:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code, asked = secrets.token_hex(), params.model_dump(exclude={"state", "scopes"})
        own = {"client_id": client.client_id, "subject": self.at_the_keyboard, "scopes": []}
        self.codes[code] = AuthorizationCode(code=code, expires_at=time.time() + 60, **own, **asked)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self._issue(self.codes.pop(code.code))

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        self.refreshes += 1
        return self._issue(self.refresh.pop(token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        for issued in (self.access, self.refresh):
            for key in [key for key, each in issued.items() if each.subject == token.subject]:
                del issued[key]

    def _issue(self, grant):
        own = grant.model_dump(include={"client_id", "scopes", "subject", "resource"})
        access, refresh = (f"{kind}-of-{grant.subject}-{len(self.access)}" for kind in ("access", "refresh"))
        self.access[access] = AccessToken(token=access, expires_at=int(time.time()) + 3600, **own)
        self.refresh[refresh] = RefreshToken(token=refresh, **own)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@pytest.fixture
def accounts(world, run_emma):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        base, accounts = f"http://127.0.0.1:{listener.getsockname()[1]}", Accounts()
        auth = AuthSettings(
            issuer_url=base,
            resource_server_url=f"{base}/mcp",
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        wiki = MCPServer("wiki", log_level="CRITICAL", auth=auth, auth_server_provider=accounts)

        @wiki.tool(annotations=READ_ONLY)
        def whoami() -> str:
            return f"You are {get_access_token().subject}, by {get_access_token().token}"

        config = uvicorn.Config(wiki.streamable_http_app(), log_config=None, ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        (thread := Thread(target=server.run, args=([listener],))).start()
        try:
            run_emma(world.folder, "tools", "add", "wiki", "--url", f"{base}/mcp", "--oauth")
            world.admin("tools.grant", name="wiki", roles=["member"])
            yield accounts
        finally:
            server.should_exit = True
            thread.join()


def begin(person):
    visitor = Visitor.by_chat(person)
    page = visitor.post("tools/sign_in", name="wiki").text
    return visitor, html.unescape(re.search(r'href="([^"]*/authorize[^"]*)"', page)[1])


def sign_in(person, accounts):
    (visitor, link), accounts.at_the_keyboard = begin(person), person.name.lower()
    assert "You are signed in to wiki" in visitor.http.get(link).text
    return visitor


def whoami(person):
    (talk := Talk(person)).say("Who am I there?", ("wiki__whoami", {}))
    return talk.result


def test_each_person_signs_in_as_themselves_and_their_tokens_refresh(world, alice, bob, accounts):
    assert "sign in to it on your own page" in Talk(alice).say("Who am I there?", ("wiki__connect", {}))
    visitor = sign_in(alice, accounts)
    assert "You are alice, by [CREDENTIAL]" in whoami(alice) and "no such tool" in whoami(bob)
    sign_in(bob, accounts)
    assert "You are bob" in whoami(bob)
    assert {path.split("/")[-2] for path in files_holding(world.folder, "refresh-of-alice")} == {alice.id}
    assert "-of-alice" not in visitor.read("tools") + visitor.post("data/export").text + str(world.model.requests)

    world.restart()
    for hours in (2, 4):
        with later(hours=hours):
            assert "You are alice, by [CREDENTIAL]" in whoami(alice)
    assert accounts.refreshes == 2

    visitor.do("tools/disconnect", name="wiki")
    assert not files_holding(world.folder, "refresh-of-alice")
    assert {token.subject for token in accounts.refresh.values()} == {"bob"}


def test_a_withdrawn_sign_in_is_asked_for_again(alice, accounts):
    sign_in(alice, accounts)
    assert "You are alice" in whoami(alice)
    accounts.access.clear()
    assert "You are alice" in whoami(alice)
    accounts.access.clear()
    accounts.refresh.clear()
    assert "sign in again" in whoami(alice)
    sign_in(alice, accounts)
    assert "You are alice" in whoami(alice)


def test_a_sign_in_is_finished_only_by_the_browser_that_began_it(alice, bob, accounts):
    (alices, own_link), (_, bobs_link) = begin(alice), begin(bob)
    accounts.at_the_keyboard = "alice"
    with httpx.Client(follow_redirects=True, trust_env=False) as stranger:
        assert [browser.get(bobs_link).is_success for browser in (alices.http, stranger)] == [False, False]
    accounts.at_the_keyboard = None
    assert "did not go through" in alices.http.get(own_link).text
    assert accounts.access == {}
    sign_in(alice, accounts)

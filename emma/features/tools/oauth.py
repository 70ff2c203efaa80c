"""Signing in to an MCP server through the SDK's OAuth client. Like `connection`, it is imported only when needed."""

import logging
from collections.abc import Callable

from mcp.client.oauth import Challenge, InMemoryOAuthStore, OAuthApp, OAuthError, StoreKey, UserAuth

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.tools.servers import Server
from emma.features.tools.values import ToolFailed
from emma.homes.home import Store
from emma.homes.tables.tools import ToolCredential
from emma.homes.transaction import HomeTransaction

log = logging.getLogger(__name__)


class TokenStore:
    """One person's `OAuthStore` for one server. Tokens are in their home, and a sign-in under way is in memory."""

    def __init__(self, home: Store, server: Server, on_change: Callable[[str | None], None]) -> None:
        self._home, self._server, self._on_change = home, server, on_change
        self._under_way = InMemoryOAuthStore()

    async def get(self, key: StoreKey, /) -> str | None:
        return await (self._home.read(self._tokens) if key.kind == "tokens" else self._under_way.get(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        def replace(tx: HomeTransaction) -> bool:
            if self._tokens(tx) != expected:
                return False
            tx.delete(ToolCredential, server_id=self._server.id)
            if value is not None:
                tx.put(ToolCredential, server_id=self._server.id, secret=value)
            return True

        if key.kind != "tokens":
            return await self._under_way.compare_and_set(key, expected, value, ttl)
        if is_replaced := await self._home.write(replace, scrub=True):
            self._on_change(value)
        return is_replaced

    def _tokens(self, tx: HomeTransaction) -> str | None:
        row = tx.get(ToolCredential, server_id=self._server.id)
        return row.secret if row else None


class OAuthAccount:
    """One person's account on one server."""

    def __init__(self, store: TokenStore, server: Server, principal_id: str, link_base: str) -> None:
        assert server.url
        self._server = server
        self._app = OAuthApp("Emma", store=store, redirect_uri=f"{link_base}/oauth/{{issuer_hash}}/callback")
        self.auth: UserAuth = self._app.auth(server.url, user_id=principal_id)
        self.challenge: Challenge | None = None  # The server's last refusal, which may ask for more scopes

    async def start(self, browser: str) -> str:
        """Returns the address where the person signs in. Only the browser with this secret can finish."""
        try:
            return (await self.auth.start_authorization(self.challenge, session_id=browser)).url
        except OAuthError as error:
            log.warning("Tool server %s begins no sign-in: %s", self._server.name, error.reason)
            sentence = Phrase(
                "{server} did not let me begin a sign-in. Tell whoever runs Emma.", server=self._server.name
            )
            raise ToolFailed(sentence) from None

    async def finish(self, callback_url: str, browser: str) -> None:
        try:
            await self._app.finish_authorization(callback_url, user_id=self.auth.user_id, session_id=browser)
        except OAuthError as error:
            log.info("A sign-in to %s failed: %s", self._server.name, error.reason)
            raise Invalid(Phrase("The sign-in did not go through. Begin it again on your own page.")) from None
        self.challenge = None

    async def sign_out(self) -> None:
        """Asks the server to revoke the tokens. They are deleted whatever it says."""
        try:
            await self.auth.delete_tokens()
        except OAuthError as error:
            log.warning("Tool server %s revoked no tokens: %s", self._server.name, error.reason)
